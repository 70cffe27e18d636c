package viewer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

// viewWith runs a program's view command, and returns the page's URL.
func viewWith(t *testing.T, program processtest.Binary, log string) string {
	t.Helper()
	p := program.Start(t, "view", log, "--listen", "127.0.0.1:0", "--json")
	p.Await("its URL", func() bool { return strings.Contains(p.Stdout(), "\n") })
	url, _, _ := strings.Cut(p.Stdout(), "\n")
	return url
}

// player sends requests to a running game, and returns the seq and the body of each reply.
func player(t *testing.T, game *processtest.Process) func(subject, payload string) (uint64, string) {
	t.Helper()
	conn, err := nats.Connect(game.URL)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return func(subject, payload string) (uint64, string) {
		t.Helper()
		reply, err := conn.Request(subject, []byte(payload), patience)
		require.NoError(t, err)
		require.Empty(t, reply.Header.Get("Nats-Service-Error"), subject)
		seq, err := decode[uint64](reply.Header.Get("Reprise-Seq"))
		require.NoError(t, err)
		return seq, string(reply.Data)
	}
}

func TestSokoban(t *testing.T) {
	needBrowser(t)
	sokoban, dir := processtest.Build(t, "examples/sokoban"), t.TempDir()
	game := sokoban.StartNode(t, dir, "--seed", "1")
	send := player(t, game)
	send("app.save.write", `{"slot":"start"}`)
	var moves []uint64
	for _, dir := range "rrurd" {
		seq, _ := send("app.sokoban.move", fmt.Sprintf(`{"dir":"%c"}`, dir))
		moves = append(moves, seq)
	}
	send("app.save.write", `{"slot":"solved"}`)
	game.Quit()
	url := viewWith(t, sokoban, dir)

	t.Run("scrubbing shows each move", func(t *testing.T) {
		p := openTab(t, url+"#axis=seq")
		last := ask[sessionAnswer](client{t, url}, "session").LastSeq
		var pictures []string
		for _, i := range []int{3, 0, 4, 1} {
			p.drag(0.95, (float64(moves[i])-0.5)/float64(last))
			p.at(moves[i])
			p.has("attempt", ".Moves", fmt.Sprint(i+1))
			p.shows(`[data-type="attempt"] .field.changed`, fmt.Sprint("was ", i))
			pictures = append(pictures, eval[string](p, `document.querySelector("#picture img").src`))
		}
		slices.Sort(pictures)
		assert.Len(t, slices.Compact(pictures), 4)

		p.press(kb.ArrowRight + kb.ArrowRight)
		p.at(moves[3])
		p.click("[data-set=axis]", "Time")
		p.drag(0.5, -0.01)
		p.shows("#detail h2", "app.lifecycle.")
		p.click(".mark.save", "")
		p.shows("#detail h2", "app.save.written")
	})

	t.Run("a field is blamed on the moves that changed it", func(t *testing.T) {
		p := openTab(t, url)
		p.click(`[data-type="box"] .twist`, "")
		p.click(valueOf("box", ".At.X"), "")
		p.shows("#history-count", "3 changes")
		assert.Equal(t, []string{"absent → 3", "3 → 4", "4 → 5"}, p.texts("#history td:last-child"))
		assert.Equal(t, 3, strings.Count(eval[string](p, `document.querySelector("#plot .curve").getAttribute("d")`), "H"))
		p.click("#history tbody tr", "3 → 4")
		p.at(moves[0])
		p.shows(`#history [aria-current="true"]`, "sokoban.move")
	})

	t.Run("two saves are compared, in a report and without the game", func(t *testing.T) {
		toolbox, report := processtest.Build(t, "cmd/reprise"), filepath.Join(t.TempDir(), "bug.zip")
		toolbox.Succeed(t, "report", dir, "--output", report)
		p := openTab(t, viewWith(t, toolbox, report))
		p.click("nav button", "Saves")
		p.click(".slot", "start")
		p.has("totals", ".Moves", "0")
		assert.Positive(t, eval[int](p, `document.querySelector(".about img").naturalWidth`))

		other := p.find(".slot", "solved")
		p.do(chromedp.MouseClickXY(other.X+5, other.Y+5, chromedp.ButtonModifiers(chromedp.ModifierShift)))
		p.shows(".diff thead", "startsolved")
		assert.Subset(t, p.texts(".diff tr"), []string{".Moves05", ".Pushes03", ".At.X35", `.Trail"""RRurD"`})
	})

	t.Run("a downloaded moment plays on", func(t *testing.T) {
		p, other := openTab(t, fmt.Sprintf("%s#seq=%d", url, moves[1])), t.TempDir()
		p.downloadTo(filepath.Join(other, "saves"))
		p.click("#fork", "")
		slot := fmt.Sprintf("seq-%d", moves[1])
		require.True(t, p.await(func() bool {
			_, err := os.Stat(filepath.Join(other, "saves", slot+".db"))
			return err == nil
		}))
		_, status := player(t, sokoban.StartNode(t, other, "--load", slot))("app.sokoban.get", "")
		assert.Contains(t, status, `"moves":2`)
	})
}

func TestACauseIsFollowedAcrossTheProcessesOfArena(t *testing.T) {
	needBrowser(t)
	arena, dir := processtest.Build(t, "examples/arena"), t.TempDir()
	trio := arena.Start(t, "trio", "--dir", dir, "--seed", "1")
	trio.AwaitNode(dir)
	for _, filter := range [][]string{{"--subject", "app.arena.rally"}, {"--source", "client:bot"}} {
		trio.Await("a message with "+filter[1], func() bool { return arena.Succeed(t, "replay", "cat", dir, "--json", filter[0], filter[1]) != "" })
	}
	trio.Quit()
	p := openTab(t, viewWith(t, arena, dir))
	p.shows("#lane-names", "guest:ai")
	assert.Subset(t, p.texts(".lane .clip"), []string{"host", "guest:ai", "client:bot"})

	p.click("#filters [name=subject]", "")
	p.press("arena.rally" + kb.Enter)
	p.click(".row", "arena.rally")
	p.shows("#detail h2", "app.arena.rally")
	assert.Contains(t, strings.Join(p.texts(".node :is(.kind, .subject, .source)"), " "),
		"E warlord.plan guest:ai Q arena.look guest:ai A arena.look host C arena.rally guest:ai")

	p.press("c")
	p.shows("#detail .bar", "app.arena.lookanswer")
	p.shows("#detail .source", "host")
	p.click(".node", "warlord.plan")
	p.shows("#detail h2", "app.warlord.plan")
	p.click("#detail .mono .link", "")
	p.shows(`[data-type="warlord"] summary .badge`, "ai")
	p.shows("#exactness", "exact")
}
