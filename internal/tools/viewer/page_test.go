package viewer

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

func TestPageShowsMarkupAsText(t *testing.T) {
	const markup = `<img src=x onerror=document.title=1><b id=planted>bold</b>`
	r := record(t)
	refused, seq := r.deposit(0, markup), r.deposit(1, markup+"\u202e")
	r.send(lifecycle.WriteSave.Topic(), map[string]any{"slot": markup, "custom": map[string]string{markup: markup}})
	p := openTab(t, fmt.Sprintf("%s#seq=%d", serve(t, bank(0), r.seal()).url, seq))
	harmless := func() {
		assert.Zero(t, p.count(`#planted, img[src="x"]`))
		assert.Equal(t, "bank · Reprise", eval[string](p, "document.title"))
	}

	for _, pane := range []string{"#rows", "#detail", "#picture", "#changes", "#components"} {
		p.shows(pane, markup+`\u202e`)
	}
	p.click(valueOf("account", ".Note"), "")
	p.shows("#history-rows", markup)
	harmless()
	p.press(kb.ArrowLeft)
	p.at(refused)
	p.shows("#detail .strip", "409 nothing to deposit: "+markup)
	p.click("nav button", "Saves")
	p.shows("#slots", markup)
	p.shows("#slot dt", markup)
	harmless()
}

func TestPageShowsAnSVGPictureOnlyAsAnImage(t *testing.T) {
	r := record(t)
	seq := r.deposit(1, `<svg width="40" height="30" onload="top.document.title=1"><script>top.document.title=2</script><rect id="planted" width="9" height="9"/></svg>`)
	r.deposit(1, "<svg><unclosed>")
	p := openTab(t, fmt.Sprintf("%s#seq=%d", serve(t, bank(0), r.seal()).url, seq))

	assert.True(t, p.await(func() bool { return eval[int](p, `document.querySelector("#picture img")?.naturalWidth ?? 0`) == 40 }))
	assert.Zero(t, p.count("#planted"))
	assert.Equal(t, "bank · Reprise", eval[string](p, "document.title"))
	p.press(kb.ArrowRight)
	p.shows("#picture pre", "<svg><unclosed>")
}

func TestPageKeepsTheDigitsOf64BitNumbers(t *testing.T) {
	r := record(t)
	seq := r.deposit(1<<53+1, "")
	p := openTab(t, fmt.Sprintf("%s#seq=%d", serve(t, nil, r.seal()).url, seq))

	p.shows("#detail pre", `"amount": 9007199254740993`)
	p.has("account", ".Balance", "9007199254740993")
	p.has("account", ".Key", "18446744073709551615")
	assert.Contains(t, eval[string](p, `document.getElementById("facts").title`), "Seed 18446744073709551615")
}

func TestPageSearchesAndPagesTheList(t *testing.T) {
	r := record(t)
	first := r.deposit(1, "needle")
	for range 500 {
		r.deposit(1, "hay")
	}
	second := r.deposit(1, "needle")
	p := openTab(t, serve(t, nil, r.seal()).url+"#seq=1")

	p.at(1)
	assert.True(t, p.await(func() bool {
		eval[int](p, `document.getElementById("rows").scrollTop = 1e6`)
		return p.count(fmt.Sprintf(`.row[data-seq="%d"]`, second+1)) == 1
	}))
	seqs := p.texts(".row .seq")
	assert.Less(t, len(seqs), 500, "rows that are far away are dropped")
	assert.Equal(t, fmt.Sprint(int(second)+2-len(seqs)), seqs[0], "the rows have no gap")

	p.press("/NEEDLE" + kb.Enter)
	assert.True(t, p.await(func() bool { return p.count(".row") == 4 }))
	p.press("j")
	p.at(first)
	p.press("jj")
	p.at(second)
	p.press("/thimble")
	p.click("#rows .link", "Clear the filters")
	p.at(second)
}

func TestPageLinksKeepThePlace(t *testing.T) {
	r := record(t)
	r.deposit(1, "")
	seq := r.deposit(2, "")
	r.deposit(3, "")
	p := openTab(t, serve(t, nil, r.seal()).url)
	p.press("g0:02" + kb.Enter)
	p.at(seq + 1)
	p.click(valueOf("account", ".Balance"), "")
	p.click("[data-set=lanes]", "Domain")
	p.click(".lane", "bank")
	p.press("+t")
	var link string
	p.await(func() bool {
		link = eval[string](p, "location.href")
		return strings.Contains(link, "to=")
	})
	ruler := p.texts("#ticks span")

	again := openTab(t, link)
	again.at(seq + 1)
	again.shows("#history-field", ".Balance")
	again.shows("#lane-names", "bank")
	assert.Equal(t, 6, again.count(".row"))
	assert.Equal(t, ruler, again.texts("#ticks span"))
	assert.Equal(t, "dark", eval[string](again, "getComputedStyle(document.documentElement).colorScheme"))

	again.press("c")
	again.at(seq)
	eval[int](again, "history.back(), 0")
	again.at(seq + 1)
}

func TestPageFindsADistantEffect(t *testing.T) {
	r := record(t)
	asked := r.deposit(1, "")
	for range nearby {
		r.deposit(1, "")
	}
	distant := r.step(bus.Message{Topic: explode.Topic(), Source: bus.ClientPrefix + "thief", Cause: asked})
	p := openTab(t, fmt.Sprintf("%s#seq=%d", serve(t, nil, r.seal()).url, asked))
	p.click(".node", "vault.explode")
	p.at(distant)
}

func TestPageMarksSparseCaptures(t *testing.T) {
	r := record(t)
	captured := r.deposit(1, "")
	r.sparse = true
	seq := r.deposit(10, "")
	r.deposit(100, "")
	dir := r.seal()

	p := openTab(t, fmt.Sprintf("%s#seq=%d", serve(t, nil, dir).url, seq))
	p.shows("#exactness", fmt.Sprintf("as of %d", captured+1))
	p.do(chromedp.Navigate(fmt.Sprintf("%s#seq=%d", serve(t, bank(0), dir).url, seq)))
	p.shows("#exactness", "exact")
	p.has("account", ".Balance", "11")
}

func TestPageShowsTheRecordedStateWhileAReplayIsSlow(t *testing.T) {
	r := record(t)
	r.deposit(1, "")
	r.sparse = true
	seq := r.deposit(10, "done")
	r.deposit(100, "")
	slow, gate := bank(0), make(chan struct{})
	release, picture := sync.OnceFunc(func() { close(gate) }), slow.Picture
	defer release()
	slow.Picture = func(ctx *lifecycle.Context) string {
		<-gate
		return picture(ctx)
	}
	url := fmt.Sprintf("%s#seq=%d", serve(t, slow, r.seal()).url, seq)
	p := openBusyTab(t, url)

	require.True(t, eventually(func() bool { return strings.HasSuffix(p.texts("#exactness")[0], "replaying…") }))
	assert.Equal(t, []string{"1"}, p.texts(valueOf("account", ".Balance")))
	release()
	p.shows("#picture", "done")
	p.has("account", ".Balance", "11")
	assert.Equal(t, []string{"exact: replayed"}, p.texts("#exactness"))
}

func TestPageJumpsToTheFirstDivergence(t *testing.T) {
	r := record(t)
	r.deposit(5, "")
	seq := r.deposit(200, "")
	r.deposit(300, "")
	p := openTab(t, serve(t, bank(3), r.seal()).url)

	p.click("#verify", "")
	p.at(seq)
	assert.Equal(t, []string{"205", "202"}, p.texts("#verdict .recorded, #verdict .replayed"))
}

func TestPageFollowsARunningGameIntoItsNextSession(t *testing.T) {
	r := recordNothing(t)
	p := openTab(t, serve(t, bank(0), r.sync()).url)
	p.shows("#rows", "No messages yet")
	p.shows("#ending", "live")

	r.step(machine.BootInput(machine.BootOptions{New: true}))
	seq := r.deposit(5, "")
	r.sync()
	p.at(seq + 1)
	p.has("account", ".Balance", "5")

	p.press(kb.ArrowUp)
	p.at(seq)
	later := r.deposit(5, "")
	r.sync()
	p.shows(fmt.Sprintf(`.row[data-seq="%d"]`, later), "deposit")
	p.at(seq)

	p.press("f")
	r.carryOn()
	seq = r.deposit(5, "")
	r.sync()
	p.at(seq + 1)
	p.has("account", ".Balance", "15")
}
