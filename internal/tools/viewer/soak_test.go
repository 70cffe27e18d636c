package viewer

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/lifecycle"
)

// whenDrawn is a function in the page. It resolves at the first frame in which
// the message list, the causes and the state are all up to date.
const whenDrawn = `(() => new Promise((done) => {
	const behind = ":is(#track, #messages, #message, #picture)[aria-busy=true]";
	const drawn = () => [".row", ".node", ".field"].every((s) => document.querySelector(s)) && !document.querySelector(behind);
	const look = () => requestAnimationFrame(() => drawn() ? done(performance.now()) : look());
	look();
}))`

// TestALogOfTenMillionMessages checks the state at random points of a long log,
// and reports how long the page takes to open and to get to each.
func TestALogOfTenMillionMessages(t *testing.T) {
	if os.Getenv("REPRISE_SOAK") == "" {
		t.Skip("set REPRISE_SOAK=1 to run it")
	}
	needBrowser(t)
	r := record(t)
	first := r.deposit(1, "")
	for range 5_000_000 { // each is a command and an event
		r.deposit(1, "")
	}
	dir := r.seal()

	for _, game := range []*lifecycle.Game{nil, bank(0)} {
		t.Run(fmt.Sprint("replayed=", game != nil), func(t *testing.T) {
			p := openBusyTab(t, "about:blank")
			started := time.Now()
			c := serve(t, game, dir)
			p.do(chromedp.Navigate(c.url))
			eval[float64](p, whenDrawn+"()")
			opened := time.Since(started)
			c.timeline()
			t.Logf("open after %v, timeline full after %v", opened.Round(time.Millisecond), time.Since(started).Round(time.Millisecond))

			eval[int](p, `addEventListener("pointerdown", (e) => window.wait = `+whenDrawn+`().then((at) => at - e.timeStamp)), 0`)
			lanes, random := p.find("#lanes", ""), rand.New(rand.NewPCG(1, 2))
			waits := make([]float64, 50)
			for i := range waits {
				p.do(chromedp.MouseClickXY(lanes.X+1+random.Float64()*(lanes.Width-2), lanes.Y+5))
				waits[i] = eval[float64](p, "window.wait")
				seq, err := strconv.ParseUint(p.texts(`.row[aria-selected="true"] .seq`)[0], 10, 64)
				require.NoError(t, err)
				p.has("account", ".Balance", fmt.Sprint((seq-first)/2+1))
			}
			slices.Sort(waits)
			t.Logf("from a click on the timeline to its frame: median %.0f ms, worst %.0f ms", waits[len(waits)/2], waits[len(waits)-1])
		})
	}
}
