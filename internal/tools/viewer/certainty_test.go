package viewer

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// With a capture after every step, the log has every change of a guest too.
func TestWhatARouteCallsExactInASparseLogIsSoInAWholeOne(t *testing.T) {
	for _, reading := range cave.Readings() {
		t.Run(reading.Name, func(t *testing.T) {
			whole, sparse, truth := reading.RecordBoth(t)
			game, reference := reading.Game, serve(t, nil, whole)
			c, exact, slots := serve(t, game, sparse), map[string]int{}, 0
			for i, m := range truth {
				got, want := ask[stateAnswer](c, "state", "seq", m.Input), ask[stateAnswer](reference, "state", "seq", m.Input)
				for _, part := range got.Parts {
					if shown := map[string][2]string{"": {"hero", ".At"}, "market": {"trader", ".Orders"}}[part.Process]; part.Exact {
						exact[part.Process]++
						require.Equal(t, fieldsOf(want.Tree, shown[0])[shown[1]].Value, fieldsOf(got.Tree, shown[0])[shown[1]].Value, "seq %d", m.Input)
					}
				}
				require.Equal(t, got.Exact, !slices.ContainsFunc(got.Parts, func(p partAnswer) bool { return !p.Exact }))
				if game == nil || i%8 != 0 {
					continue
				}
				if response, file := c.fetch(c.route("fork", "seq", m.Input)); response.StatusCode == http.StatusOK && response.Header.Get("Reprise-Doubts") == "" {
					m.RequireIn(t, readSlot(t, fmt.Sprint("seq-", m.Input), file))
					slots++
				}
			}
			assert.True(t, !reading.Faithful || slots > 0, "no slot is exact")

			for id, field := range map[any]string{cave.HeroID: ".At.X", cave.TraderID: ".Orders"} {
				all := map[uint64]change{}
				for _, e := range ask[historyAnswer](reference, "history", "id", id, "field", field).Edits {
					all[e.Seq] = e.change
				}
				history := ask[historyAnswer](c, "history", "id", id, "field", field)
				for _, e := range history.Edits {
					if e.Exact {
						require.Equal(t, all[e.Seq], e.change, "seq %d", e.Seq)
					}
				}
				var value string
				for _, m := range truth { // a solid line is at the true value
					if now, changed := all[m.Input]; changed {
						value = now.To
					}
					after := sort.Search(len(history.Points), func(i int) bool { return history.Points[i].Seq > m.Input })
					if p := history.Points[max(after-1, 0)]; after > 0 && p.Sure && p.Value != nil {
						exact[field]++
						require.Equal(t, value, fmt.Sprint(*p.Value), "%s at seq %d", field, m.Input)
					}
				}
			}
			assert.Len(t, exact, 4)
		})
	}
}

func readSlot(t *testing.T, name string, file []byte) *state.Slot {
	t.Helper()
	store := savestore.New(t.TempDir())
	require.NoError(t, os.MkdirAll(filepath.Dir(store.Path(name)), 0o700))
	require.NoError(t, os.WriteFile(store.Path(name), file, 0o600))
	slot, err := store.Read(name)
	require.NoError(t, err)
	return slot
}

func TestADownloadSaysWhatIsNotExactInIt(t *testing.T) {
	dir, truth := cave.Trade{Seed: 6, Sparse: true}.Record(t)
	p := openTab(t, fmt.Sprint(serve(t, cave.Rules{}.Game(), dir).url, "#seq=", truth[len(truth)/2].Input))
	p.downloadTo(t.TempDir())
	p.click("#fork", "")
	p.sees("#notice", `The slot is not exact: the guest "market" cannot be replayed`)
}

func TestPageSaysThatAReportHasStandIns(t *testing.T) {
	dir, report := cave.SecretReport(t)
	p := openTab(t, serve(t, nil, report).url)
	p.resize(800, 720)
	p.has("safe", ".Code", "1")
	p.sees("#redacted", "secrets replaced")
	assert.Equal(t, 1, openTab(t, serve(t, nil, dir).url).count("#redacted[hidden]"))
}

func TestPageSaysHowSureAGuestIs(t *testing.T) {
	dir, truth := cave.Trade{Seed: 6, Sparse: true}.Record(t)
	toolbox, game := serve(t, nil, dir), serve(t, cave.Rules{}.WithMarket(0), dir)
	i := slices.IndexFunc(truth, func(m cave.Moment) bool {
		recorded, replayed := ask[stateAnswer](toolbox, "state", "seq", m.Input), ask[stateAnswer](game, "state", "seq", m.Input)
		orders := fieldsOf(replayed.Tree, "trader")[".Orders"]
		return recorded.Parts[0].Exact && !recorded.Exact && orders.Changed && orders.Was != ""
	})
	require.Positive(t, i)
	at := fmt.Sprint("#seq=", truth[i].Input)

	p := openTab(t, toolbox.url+at)
	p.sees("#exactness .warn", "market: as of")
	p.sees(`[data-type="trader"] .badge.warn`, "as of")
	assert.Regexp(t, `Not known for .*market\.`, p.texts("#changes")[0])
	p = openTab(t, game.url+at)
	p.sees("#exactness .good", "exact")
	p.shows("#changes", ".Orders")
	assert.Equal(t, 1, p.count("#changes h3"))

	changed := serve(t, cave.Rules{Stride: 1}.WithMarket(0), dir)
	i = slices.IndexFunc(truth, func(m cave.Moment) bool {
		s := ask[stateAnswer](changed, "state", "seq", m.Input)
		return s.Parts[0].Diverges && s.Basis == replay.Checked
	})
	require.Positive(t, i)
	p = openTab(t, fmt.Sprint(changed.url, "#seq=", truth[i].Input))
	p.sees("#state-note", "the state of the host is shown as it was recorded")
	p.sees("#exactness .good", "exact: recorded")
}

func TestAChangedBuildShowsNoValuesOfItsOwnInASparseLog(t *testing.T) {
	r := record(t)
	r.deposit(5, "")
	r.sparse = true
	seq := r.deposit(200, "")
	r.deposit(1, "")
	r.sparse = false
	seen := r.deposit(1, "")
	require.NoError(t, r.log.Keyframe(r.keyframe()))
	later := r.deposit(200, "")
	changed := bank(3)
	changed.Version = "1.0"
	c := serve(t, changed, r.seal())

	response, body := c.fetch(c.route("fork", "seq", seq))
	assert.Equal(t, http.StatusBadRequest, response.StatusCode)
	assert.Contains(t, string(body), "does not reproduce")
	p := openTab(t, fmt.Sprintf("%s#seq=%d", c.url, seq))
	p.sees("#exactness .warn", "as of")
	p.has("account", ".Balance", "5")

	// Past the keyframe it diverges again, but only the first place has a name.
	p.press(fmt.Sprintf("g%d\r", later))
	p.at(later)
	p.sees("#state-note", "does not reproduce")
	assert.NotRegexp(t, `\d`, p.texts("#state-note")[0])
	p.click("#state-note .link", "first divergence")
	p.sees("#verdict strong", fmt.Sprint("seq ", seen))
	p.at(seen)
}

func (p tab) path(class string) string {
	return eval[string](p, `document.querySelector(%s).getAttribute("d")`, "#plot ."+class)
}

func TestAHistoryClaimsNothingOfStepsThatTheLogLacks(t *testing.T) {
	r := record(t)
	r.deposit(1, "same")
	from := r.deposit(1, "same")
	r.sparse = true
	r.deposit(10, "other")
	r.deposit(10, "same")
	r.sparse = false
	to := r.deposit(1, "same")
	r.carryOn()
	r.sparse = true
	r.deposit(1, "other")
	r.deposit(1, "same")
	dir := r.seal()
	toolbox := serve(t, nil, dir)

	p := openTab(t, fmt.Sprintf("%s#id=%s&field=.Note", toolbox.url, accountID))
	p.shows("#history-rows", "No change is known")
	p.sees("#history-note", "Changes may be missing")
	p = openTab(t, fmt.Sprintf("%s#id=%s&field=.Key", serve(t, bank(0), dir).url, accountID))
	p.shows("#history-rows", "It never changes")

	first := ask[sessionAnswer](toolbox, "session").Sessions[0]
	points := ask[historyAnswer](toolbox, "history", "session", first, "id", accountID, "field", ".Balance").Points
	assert.Equal(t, []point{{from, 2, new(2.0), true}, {from + 2, 3, new(2.0), false}, {to, 5, new(23.0), true}}, points[len(points)-3:])
	p = openTab(t, fmt.Sprintf("%s#session=%s&id=%s&field=.Balance", toolbox.url, first, accountID))
	p.shows("#history-rows .warn", "since")
	assert.Equal(t, 1, strings.Count(p.path("guess"), "L"))
}

func TestAPlotHasAGapWhereThereIsNoNumber(t *testing.T) {
	r := record(t)
	for _, level := range []string{"1000000", "NaN", "1000018", ""} {
		r.send(turn.Topic(), setting{level})
	}
	r.deposit(1, "")
	p := openTab(t, fmt.Sprintf("%s#id=%s&field=.Level", serve(t, nil, r.seal()).url, dialID))
	p.shows("#history-count", "4 changes")

	var from, until, next, last, y float64
	_, err := fmt.Sscanf(p.path("curve"), "M%g %gH%gV%gM%g %gH%gV%g", &from, &y, &until, &y, &next, &y, &last, &y)
	require.NoError(t, err)
	second := until - from
	assert.InDelta(t, second, next-until, 1, "NaN lasts a second")
	assert.InDelta(t, second, last-next, 1, "and the line ends with the component")
	assert.Equal(t, 2, strings.Count(p.path("curve"), "M"))
	p.sees("#plot text", "1,000,000")
	p.sees("#plot text", "1,000,020")
}

// fallVariable makes the test binary a game that dies in a step, in the folder that it names.
const fallVariable = "VIEWER_TEST_FALL"

func TestPageShowsTheCrash(t *testing.T) {
	game := cave.Rules{Fatal: true}.Game()
	if dir := os.Getenv(fallVariable); dir != "" {
		node, err := reprise.Open(game, reprise.Options{Dir: dir, Offline: true})
		require.NoError(t, err)
		require.NoError(t, cave.Walk.Call(t.Context(), node, cave.Amount{N: 3}))
		require.NoError(t, cave.Fall.Call(t.Context(), node, bus.None{}))
	}
	needBrowser(t)
	dir, child := t.TempDir(), exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), fallVariable+"="+dir)
	require.Error(t, child.Run())
	require.Equal(t, cave.FatalStatus, child.ProcessState.ExitCode())

	p := openTab(t, serve(t, game, dir).url)
	p.sees("#crash strong", "The game died in app.cave.fall")
	p.sees("#crash .link", "hero ")
	assert.Equal(t, 1, p.count(".mark.failure"))
	p.press("d")
	p.sees("#verdict.warn", "app.cave.fall, was not run")
	last := cave.Open(t, dir).Info().LastSeq

	cave.Record(t, cave.Rules{}.Game(), dir)
	p = openTab(t, serve(t, game, dir).url)
	p.sees("#crash strong", "The session before this one died in app.cave.fall")
	p.press("d")
	p.sees("#verdict.warn strong", "after the crash")
	p.click("#crash .link", "seq")
	p.at(last)
	p.sees("#crash strong", "The game died")
}

func TestPageGoesToABrokenInvariant(t *testing.T) {
	r := record(t)
	r.deposit(5, "")
	seq := r.deposit(-6, "")
	r.deposit(7, "")
	game := bank(0)
	game.Invariants = map[string]func(*lifecycle.Context) error{"no debt": func(ctx *lifecycle.Context) error {
		if a, ok := lifecycle.First[account](ctx); ok && a.Balance < 0 {
			return fmt.Errorf("the balance is %d", a.Balance)
		}
		return nil
	}}
	p := openTab(t, serve(t, game, r.seal()).url)
	p.press("d")
	p.sees("#verdict.bad strong", `“no debt” is first broken`)
	p.sees("#verdict p", "the balance is -1")
	p.at(seq)
}

func TestPageSaysWhatTheExplorerFound(t *testing.T) {
	r := record(t)
	r.find = &eventlog.Find{Kind: "panic", What: "the vault has exploded"}
	r.carryOn()
	r.deposit(1, "")
	seq := r.deposit(1, "")
	require.NoError(t, r.log.Close())
	p := openTab(t, serve(t, nil, r.dir).url)
	p.sees("#crash strong", "the vault has exploded")
	p.at(seq + 1)
}

func TestPageTimesTheSteps(t *testing.T) {
	r := record(t)
	seq := r.deposit(200, "")
	r.deposit(2, "")
	dir := r.seal()
	c := serve(t, bank(0), dir)

	answer := ask[profileAnswer](c, "profile", "from", 0.5, "to", 9)
	require.Len(t, answer.Points, 2)
	assert.Equal(t, seq, answer.Points[0].Seq)
	assert.Len(t, answer.Slowest, 2)

	p := openTab(t, c.url+"#from=0.5&to=2")
	p.click("#profile", "")
	p.sees("#timings strong", "2 steps took")
	p.sees("#timing-lane", "")
	assert.Equal(t, 2, strings.Count(eval[string](p, `document.querySelector("#timing-lane path").getAttribute("d")`), "M"))
	p.click("#timings .link", fmt.Sprint(seq))
	p.at(seq)
}
