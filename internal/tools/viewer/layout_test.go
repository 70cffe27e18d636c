package viewer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/testkit/browsertest"
)

func TestALongDivergenceCanBeReadFromItsHeadline(t *testing.T) {
	r := record(t)
	r.send(fill.Topic(), payment{})
	p := openTab(t, serve(t, bank(3), r.seal()).url)
	p.resize(1280, 720)
	p.press("d")
	p.sees("#verdict strong", "Diverged at")
	p.sees("#verdict th", "Recorded")
	p.sees("#verdict td", ".Shelves[0]")
	p.find("#verdict td", ".Shelves[249]")
	p.sees("#verdict td", ".Shelves[249]")
	p.sees("#verdict > button", "")
}

func TestBannersLeaveRoomForThePanes(t *testing.T) {
	r := record(t)
	r.find = &eventlog.Find{Kind: "panic", What: strings.Repeat("a line of the stack\n", 30)}
	r.carryOn()
	r.deposit(1, "")
	r.deposit(1, "")
	seq := r.send(fill.Topic(), payment{})
	p := openTab(t, serve(t, bank(3), r.seal()).url+"#from=0.5&to=2.5")
	p.resize(1280, 720)
	p.press("p")
	p.shows("#timings", "steps took")
	p.press("d")
	p.at(seq)
	for selector, text := range map[string]string{
		"#crash .link": "seq", "#timings strong": "took", "#verdict strong": "Diverged",
		`.row[aria-selected="true"] .seq`: "", "#detail pre": "", "#state-note": "", "#components summary": "",
	} {
		p.sees(selector, text)
	}

	p.click(".change", "")
	p.resize(800, 720)
	for _, selector := range []string{"#verdict strong", `.row[aria-selected="true"] .seq`, "#history-count", "#history-close", "#history tr[aria-current] td"} {
		p.sees(selector, "")
	}
}

func TestTheCursorOfAFilteredListLiesAboveTheNextMatch(t *testing.T) {
	r := record(t)
	r.deposit(1, "needle")
	seq, next := r.deposit(1, "hay"), r.deposit(1, "needle")
	p := openTab(t, fmt.Sprintf("%s#seq=%d&text=needle", serve(t, nil, r.seal()).url, seq))
	p.sees(".nearest .seq", fmt.Sprint(next))
	assert.Contains(t, eval[string](p, `getComputedStyle(document.querySelector(".nearest")).boxShadow`), " 0px 2px 0px 0px inset")
}

func TestEveryPaneIsInASmallWindow(t *testing.T) {
	r := record(t)
	seq := r.deposit(7, "a picture")
	r.save("one")
	p := openTab(t, fmt.Sprintf("%s#seq=%d&id=%s&field=.Balance", serve(t, bank(0), r.seal()).url, seq, accountID))
	for _, width := range []int64{1280, 800} {
		p.resize(width, 720)
		for selector, text := range map[string]string{
			"#picture pre": "a picture", "#detail pre": `"note"`, ".node": "bank.deposited", `.row[aria-selected="true"] .time`: "0:01",
			"#exactness .badge": "exact", "#fork": "", ".change": ".Balance", ".field": "Balance", "#plot": "", "#history td": "0 → 7",
			"#zoom-in": "", "#help": "",
		} {
			p.sees(selector, text)
		}
	}
}

func TestPanesCanBeResized(t *testing.T) {
	r := record(t)
	seq := r.deposit(7, "a picture")
	p := openTab(t, fmt.Sprintf("%s#seq=%d&id=%s&field=.Balance", serve(t, bank(0), r.seal()).url, seq, accountID))
	p.shows("#picture", "a picture")
	p.shows("#history-count", "changes")
	for pane, outwards := range map[string]box{
		"messages": {X: 40}, "state": {X: -40}, "history": {Y: -40}, "picture": {Y: 40}, "chain": {Y: -40}, "changes": {Y: 40},
	} {
		before, edge := p.find("#"+pane, ""), p.find(fmt.Sprintf("[data-resizes=%s]", pane), "")
		x, y := edge.X+edge.Width/2, edge.Y+edge.Height/2
		p.do(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft),
			chromedp.MouseEvent(chromedp.MouseMoved, x+outwards.X, y+outwards.Y, chromedp.ButtonLeft),
			chromedp.MouseEvent(chromedp.MouseReleased, x+outwards.X, y+outwards.Y, chromedp.ButtonLeft))
		after := p.find("#"+pane, "")
		assert.InDelta(t, 40, after.Width+after.Height-before.Width-before.Height, 1, pane)
	}
}

func TestWhatIsCutShortCanBeSeenWhole(t *testing.T) {
	r := record(t)
	long := strings.Repeat("word ", 2000)
	r.deposit(1, long+"before")
	r.save("one")
	noted, filled := r.deposit(1, long+"after"), r.send(fill.Topic(), payment{Amount: 40})
	r.save("two")
	url := serve(t, nil, r.seal()).url

	p := openTab(t, fmt.Sprintf("%s#seq=%d&id=%s&field=.Note", url, noted, accountID))
	p.shows("#changes", `before" → …`)
	p.shows("#history-rows", `before" → …`)
	p.click(`[data-path=".Note"] .twist`, "")
	p.has("account", ".Note", `"`+long+`after"`)

	p.press(fmt.Sprintf("g%d\r", filled))
	p.shows("#changes", "30 of 41 components")
	p.click("#changes .link", "Show more")
	p.shows("#changes", "50 of 250 fields")
	p.click("#changes .link", "Show more")
	p.shows("#changes", ".Shelves[149]")

	p = openTab(t, url+"#tab=saves&slot=one&against=two")
	p.shows(".diff", `word after"`)
	p.click(".diff .link", "Show more")
	p.shows(".diff", ".Shelves[149]")
}

func TestTheSidesOfAChangeLookDifferentInANarrowPane(t *testing.T) {
	r := record(t)
	same := strings.Repeat("word ", 30)
	r.deposit(1, same+"before")
	seq := r.deposit(1, same+"after")
	p := openTab(t, fmt.Sprintf("%s#seq=%d&id=%s&field=.Note", serve(t, nil, r.seal()).url, seq, accountID))
	p.resize(800, 720)
	for _, row := range []string{"#changes", "#history tr[aria-current]"} {
		for _, end := range []string{`before"`, `after"`} {
			p.find(row+" .json", end)
			p.sees(row+" .json", end)
			assert.True(t, eval[bool](p, `[...document.querySelectorAll(%s)].every((e) => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight)`, row+" .json"))
		}
	}
}

func TestTheMainPathInEachBrowser(t *testing.T) {
	r := record(t)
	r.deposit(5, "first")
	r.save("one")
	seq := r.deposit(7, "needle")
	diverges := r.deposit(200, "last")
	r.save("two")
	changed := bank(3)
	changed.Version = "1.0"
	url := serve(t, changed, r.seal()).url

	browsertest.Each(t, func(t *testing.T, b *browsertest.Browser) {
		tab := b.Open(url)
		sees := func(selector, text string) {
			t.Helper()
			tab.Await(fmt.Sprintf(`!document.querySelector('[aria-busy="true"]') && (%s)([...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q)))`, inWindow, selector, text))
		}
		sees("#facts, #ending", "sealed")
		sees(`.row[aria-selected="true"]`, "")
		tab.Click("#filters input")
		for _, letter := range "needle" {
			tab.Press(browsertest.Letter(letter))
		}
		tab.Press(browsertest.Enter)
		sees("#matches", "2 matches")
		sees(".row", "needle")
		tab.Click(fmt.Sprintf(`.row[data-seq="%d"]`, seq))
		sees("#detail pre", `"amount": 7`)
		sees("#picture pre", "needle")
		sees("#exactness .good", "exact")
		sees(".change", "5 → 12")
		tab.Click(valueOf("account", ".Balance"))
		sees("#history tr[aria-current]", "5 → 12")
		sees("#plot svg", "")
		tab.Click("#fork")
		require.FileExists(t, b.Downloaded(fmt.Sprintf("seq-%d.db", seq)))

		tab.Press(browsertest.Letter('d'))
		sees("#verdict strong", fmt.Sprint("seq ", diverges))
		sees("#verdict .replayed", "209")
		sees("#detail pre", `"amount": 200`)
		sees("#picture", "No picture")
		tab.Screenshot("viewer")
		tab.Eval("history.back()", nil)
		sees("#detail pre", `"amount": 7`)

		tab.Click(`nav [value="saves"]`)
		sees(".slot", "one")
		tab.Click(`.slot[value="one"]`)
		sees("#slot .field", "Balance5")
	})
}
