package viewer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

func TestALinkKeepsAZoomThatTheCursorIsOutsideOf(t *testing.T) {
	r := record(t)
	var seq uint64
	for range 100 {
		seq = r.deposit(1, "")
	}
	p := openTab(t, fmt.Sprintf("%s#seq=%d&from=10&to=20", serve(t, nil, r.seal()).url, seq+1))
	zoomed := func() {
		t.Helper()
		p.at(seq + 1)
		p.shows("#clock", "1:40")
		p.shows("#ticks", "0:15")
	}
	zoomed()
	p.press("c")
	p.at(seq)
	p.shows("#ticks", "1:35")
	eval[int](p, "history.back(), 0")
	zoomed()
}

func TestALinkOpensARenamedCopyAndTheOriginal(t *testing.T) {
	r := record(t)
	seq := r.deposit(1, "")
	r.deposit(1, "")
	data, err := os.ReadFile(filepath.Join(r.seal(), "sessions", r.log.Session()+".rlog"))
	require.NoError(t, err)
	copied := filepath.Join(t.TempDir(), "from a player.rlog")
	require.NoError(t, os.WriteFile(copied, data, 0o600))

	_, place, _ := strings.Cut(openTab(t, fmt.Sprintf("%s#seq=%d", serve(t, nil, copied).url, seq)).link("session="), "#")
	for _, path := range []string{copied, filepath.Dir(copied), r.dir} {
		p := openTab(t, serve(t, nil, path).url+"#"+place)
		p.at(seq)
		assert.Equal(t, []string{""}, p.texts("#notice"))
	}
}

func TestASeqOfAnotherSessionLeadsThereOrIsRefused(t *testing.T) {
	r := record(t)
	early, parent := r.deposit(1, ""), r.log.Session()
	r.carryOn()
	late := r.deposit(1, "")
	r.deposit(1, "")
	url := serve(t, nil, r.seal()).url

	p := openTab(t, fmt.Sprintf("%s#seq=%d", url, early))
	p.at(early)
	p.press(fmt.Sprintf("g%d\r", late))
	p.at(late)
	eval[int](p, "history.back(), 0")
	p.at(early)
	eval[int](p, "history.forward(), 0")
	p.at(late)
	p.press("g90s\r")
	p.sees("#notice", "outside the log")
	p.at(late)
	openTab(t, fmt.Sprintf("%s#session=%s&seq=9999", url, parent)).sees("#notice", "outside the log")
}

func TestFollowKeepsOutOfTheUsersWay(t *testing.T) {
	r := record(t)
	needle := r.deposit(1, "needle")
	for range 100 {
		r.deposit(1, "hay")
	}
	p := openTab(t, serve(t, nil, r.sync()).url)
	grow := func() (seq uint64) {
		seq = r.deposit(1, "hay") + 1
		r.sync()
		return seq
	}
	following := func() bool { return p.count(`#follow[aria-pressed="true"]`) == 1 }
	seq := grow()
	p.at(seq)
	link := p.link(fmt.Sprint("seq=", seq))

	t.Log("the rows stay while more are added, so a click is not lost")
	eval[int](p, `document.querySelector('.row[aria-selected="true"]').kept = 1`)
	p.at(grow())
	assert.Equal(t, 1, eval[int](p, `[...document.querySelectorAll(".row")].filter((row) => row.kept).length`))
	row := p.find(fmt.Sprintf(`.row[data-seq="%d"]`, seq), "")
	p.do(chromedp.MouseEvent(chromedp.MousePressed, row.X+50, row.Y+5, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	assert.False(t, following())
	grow()
	p.do(chromedp.MouseEvent(chromedp.MouseReleased, row.X+50, row.Y+5, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	p.at(seq)

	t.Log("scrolling stops it")
	p.press("f")
	p.at(grow())
	_, err := chromedp.Call(p.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseWheel", X: row.X + 50, Y: row.Y - 50, DeltaX: 1, DeltaY: -300})
	require.NoError(t, err)
	require.True(t, p.await(func() bool { return !following() }))

	t.Log("a search goes on, and does not start over")
	p.press("f/needle\r")
	p.shows("#matches", "2 matches")
	p.shows(fmt.Sprintf(`.row[data-seq="%d"]`, needle), "needle")
	eval[int](p, `performance.clearResourceTimings(), 0`)
	r.deposit(1, "needle")
	grow()
	p.shows("#matches", "4 matches")
	assert.True(t, p.await(func() bool { return p.count(".row") == 4 }))
	assert.False(t, eval[bool](p, `performance.getEntriesByType("resource").some((r) => r.name.includes("back=true"))`))

	t.Log("a reload follows on, and a link stays at its moment")
	require.True(t, following())
	p.link("needle") // the address is written a moment after a change
	p.do(chromedp.Reload())
	assert.True(t, p.await(following))
	openTab(t, link).at(seq)
}

// Follow moves the cursor as the key does here.
func TestAClickOnAFieldOutlastsAMoveOfTheCursor(t *testing.T) {
	r := record(t)
	r.deposit(1, "")
	seq := r.deposit(1, "")
	r.deposit(1, "")
	p := openTab(t, fmt.Sprintf("%s#seq=%d", serve(t, nil, r.seal()).url, seq))
	field := p.find(valueOf("account", ".Key"), "")
	p.do(chromedp.MouseEvent(chromedp.MousePressed, field.X+2, field.Y+5, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	eval[int](p, `performance.clearResourceTimings(), 0`)
	p.press(kb.ArrowRight)
	require.True(t, eventually(func() bool {
		return eval[bool](p, `performance.getEntriesByType("resource").some((r) => r.name.includes("/state?"))`)
	}))
	eval[float64](p, `new Promise(requestAnimationFrame)`)
	p.do(chromedp.MouseEvent(chromedp.MouseReleased, field.X+2, field.Y+5, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	p.sees("#history-field", ".Key")
	p.has("account", ".Balance", "3")
}

func TestSearchFindsTextAsItIsShown(t *testing.T) {
	r := record(t)
	refused := r.deposit(0, "wolf")
	r.deposit(1, "wolf")
	seq := r.deposit(2, "a gold key")
	url := serve(t, nil, r.seal()).url
	p := openTab(t, fmt.Sprintf("%s#seq=%d", url, seq))
	label := "account " + accountID.String()[:8]
	for text, want := range map[string]string{`"amount": 1, "note": "wolf"`: "2 matches", "409": "1 match", label: "2 matches"} {
		p.press("/" + text + "\r")
		p.shows("#matches", want)
	}
	p.press("/409 nothing\r")
	p.sees(fmt.Sprintf(`.row[data-seq="%d"]`, refused), "409")

	c := client{t, url}
	for _, text := range []string{label, "GOLD key", `Note "a gold`, `"Balance": 3`} {
		tree := ask[stateAnswer](c, "state", "seq", seq, "find", text).Tree
		assert.NotEmpty(t, fieldsOf(tree, "account"), text)
		assert.Empty(t, fieldsOf(tree, "vault"), text)
	}
	p.click("#find", "")
	p.press("gold")
	p.sees(".field.found", "a gold key")
	assert.Equal(t, 1, p.count(".field.found"))
}

func TestFiltersAreLenientAndSayWhatTheyFound(t *testing.T) {
	r := record(t)
	r.deposit(1, "")
	r.deposit(1, "")
	url := serve(t, nil, r.seal()).url

	p := openTab(t, url+"#subject=app.bank&source=guest:ai,+Host")
	p.sees("#matches", "2 matches")
	p.sees(".row .time", "0:01")
	p = openTab(t, url+"#subject=bnak&source=onwer")
	p.sees("#rows .empty p", "Sources in this session: host, owner")
	p.shows("#rows", ", bank")
}

func TestTheViewerKeepsUpWithItsFolder(t *testing.T) {
	r := record(t)
	r.save("one")
	first, early := r.log.Session(), r.deposit(1, "")
	c := serve(t, nil, r.seal())
	p := openTab(t, c.url)
	saves := openTab(t, c.url+"#tab=saves")
	saves.shows("#slot-name", "one")

	r.create(first)
	r.save("two")
	late := r.deposit(1, "")
	r.deposit(1, "")
	require.NoError(t, os.Remove(filepath.Join(r.seal(), "saves", "one.db")))
	saves.shows("#slot-name", "two")
	assert.Equal(t, 1, saves.count(".slot"))
	assert.Equal(t, r.log.Session(), ask[sessionAnswer](c, "session").Name)

	p.click("#newer", "")
	p.at(late + 1)
	p.press(fmt.Sprintf("g%d\r", early))
	p.at(early)
	if err := os.Remove(filepath.Join(r.dir, "sessions", first+".rlog")); err != nil {
		t.Skip("this system deletes no file that is open")
	}
	p.sees("#notice", "has been deleted")
	p.at(late + 1)
}

func TestTheKeyboardReachesEverything(t *testing.T) {
	r := record(t)
	r.deposit(1, "")
	r.carryOn()
	first, second := r.deposit(1, ""), r.deposit(2, "")
	p := openTab(t, fmt.Sprintf("%s#seq=%d", serve(t, nil, r.seal()).url, second))
	focus := func(selector, text string) {
		t.Helper()
		p.shows(selector, text)
		require.True(t, eval[bool](p, `{
			const e = [...document.querySelectorAll(%s)].find((e) => e.textContent.includes(%s));
			e.focus();
			e.tabIndex === 0 && document.activeElement === e
		}`, selector, text), selector)
	}
	focus(".change", ".Balance")
	p.press(kb.Enter)
	focus("#history tbody tr", "1 → 2")
	p.press(kb.Enter)
	p.at(first)
	p.press(kb.Escape)
	assert.Equal(t, "Balance", eval[string](p, "document.activeElement.textContent"))
	focus(".node", "deposited")
	p.press(" ")
	p.at(first + 1)
	assert.Contains(t, eval[string](p, "document.activeElement.className"), "node", "the focus outlasts a redraw")

	focus("#session", "")
	p.press(kb.ArrowDown)
	p.at(first - 3)
	p.press(kb.ArrowUp)
	p.at(first - 4)
}

func TestMarksAreReachedPastTheZoomAndByAClick(t *testing.T) {
	r := record(t)
	start := r.deposit(1, "")
	for range 30 {
		r.deposit(1, "")
	}
	r.send(lifecycle.LoadScene.Topic(), lifecycle.SceneRequest{Scene: "street"})
	for range 30 {
		r.deposit(1, "")
	}
	url := serve(t, nil, r.seal()).url
	marks := client{t, url}.timeline().Marks
	street := marks[1]
	require.Equal(t, "street", street.Label)

	p := openTab(t, fmt.Sprintf("%s#seq=%d&from=0.5&to=5", url, start))
	p.at(start)
	p.press("]")
	p.shows("#clock", "0:32")
	eval[int](p, "history.back(), 0")
	p.at(start)
	p.press("0")
	p.click(".mark.scene", "street")
	p.at(street.Seq)
}

func TestTheTimelineShowsPlayersAndSpeed(t *testing.T) {
	r := record(t)
	r.deposit(1, "")
	r.step(machine.PresenceInput("bo", true))
	r.send(lifecycle.SetSpeed.Topic(), lifecycle.Speed{Factor: 0.5})
	r.step(machine.PresenceInput("ada", true))
	r.deposit(1, "")
	r.carryOn()
	r.deposit(1, "")
	r.step(machine.PresenceInput("bo", false))
	r.send(lifecycle.SetSpeed.Topic(), lifecycle.Speed{Factor: 1})
	r.deposit(1, "")
	c := serve(t, nil, r.seal())

	assert.Subset(t, spans(c.timeline("session", ask[sessionAnswer](c, "session").Sessions[0])), []string{"players 1-2 bo", "players 2-3 ada, ", "speed 2-3 0.5×"})
	assert.Equal(t, []string{"scene 3-6 hall", "players 3-4 ada, ", "players 4-6 ada", "speed 3-5 0.5×"}, spans(c.timeline()))
	p := openTab(t, c.url)
	p.sees("#lane-names div", "Players")
	p.sees(".mark.speed", "0.5×")
}
