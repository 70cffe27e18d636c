// Package gametest runs a game inside a unit test, with a fake clock and no ports.
//
//	func TestWalk(t *testing.T) {
//		g := gametest.Start(t, game)
//		gametest.Send(g, Move, Point{X: 1})
//		g.Advance(time.Second)
//		gametest.Expect(g, Moved, Point{X: 1})
//	}
//
// Each call returns once the game has nothing left to do: tasks, saves and
// scene changes run to their end on the way, unless the test holds them. Saves
// and the log are real files in a temporary folder.
//
// The game runs in strict mode, in which any failure of a component, and any
// refusal or query that changes state, fails the test. So does a step that breaks
// one of the game's invariants. When the test ends its log is replayed, which
// fails it if the game depends on anything unsaved. It also
// fails if the value of a field tagged reprise:"secret" has turned up anywhere unmarked.
package gametest

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/ration"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
)

// TB is the part of [testing.TB] that the package uses.
type TB interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// Game is a game under test, as one sender sees it. It is a [bus.Caller]. Use
// it from the test's own goroutine.
type Game struct {
	*run
	source string
}

// run is a data folder, and the sessions that one test plays in it.
type run struct {
	t    TB
	dir  string
	date time.Time // when the present session began

	*life
	played   []played
	sessions []string
	marked   bool // one of the builds has secrets
}

// played is a log that is to be verified, and the build that wrote it.
type played struct {
	game    *lifecycle.Game
	path    string
	replays int
}

// Option changes how one session starts.
type Option func(*options)

type options struct {
	boot     machine.BootOptions
	dir      string
	hold     []string
	mayStop  bool
	noReplay bool
	replays  int
	scripted bool
	date     time.Time
	moment   *records.Keyframe // from which it goes on, if it does not boot
}

// Seed sets the seed of a new game. The default is 1.
func Seed(seed uint64) Option { return func(o *options) { o.boot.Seed = seed } }

// Date sets the date at which a session begins.
func Date(date time.Time) Option { return func(o *options) { o.date = date } }

// NewGame begins a new game, even if there is an autosave.
func NewGame() Option { return func(o *options) { o.boot.New = true } }

// Load begins with a slot other than "auto".
func Load(slot string) Option { return func(o *options) { o.boot.Load = slot } }

// Dir gives [Start] a data folder in place of a temporary one.
func Dir(dir string) Option { return func(o *options) { o.dir = dir } }

// Hold calls [Game.Hold] before boot, which then stands still at those tasks.
func Hold(tasks ...string) Option { return func(o *options) { o.hold = append(o.hold, tasks...) } }

// Lenient turns strict mode off. As on a node, a failure then raises
// [lifecycle.Failed] and the game goes on.
func Lenient() Option { return func(o *options) { o.boot.Strict = false } }

// MayStop lets the game stop with an error without failing the test. [Game.Err] has the error.
func MayStop() Option { return func(o *options) { o.mayStop = true } }

// NoReplay skips the replay at the end of the test.
func NoReplay() Option { return func(o *options) { o.noReplay = true } }

// Replays has the log replayed n times at the end of the test. A range over a small map
// mostly goes in the same order, so it takes about 200 to be sure that play does not depend on one.
func Replays(n int) Option { return func(o *options) { o.replays, o.noReplay = n, n < 1 } }

func gather(given []Option) options {
	o := options{boot: machine.BootOptions{Seed: 1, Strict: true}}
	for _, option := range given {
		option(&o)
	}
	return o
}

// Start boots a game, and returns when its first scene is ready. The date is
// 2000-01-01 00:00 UTC, unless [Date] gives another.
func Start(t TB, game *lifecycle.Game, options ...Option) *Game {
	t.Helper()
	return start(t, game, gather(options))
}

func start(t TB, game *lifecycle.Game, o options) *Game {
	t.Helper()
	if o.dir == "" {
		o.dir = t.TempDir()
	}
	r := &run{t: t, dir: o.dir, date: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	t.Cleanup(r.finish)
	r.begin(machine.WithApplication(game), o)
	return &Game{r, bus.SourceOwner}
}

// Restart quits, and starts a build of the game in the same folder: from the
// autosave, unless an option says otherwise. Options, holds and what was heard
// do not carry over. A game that has crashed, or stopped with an error, is
// recovered instead, whatever the options say of seeds and slots.
func (g *Game) Restart(build *lifecycle.Game, options ...Option) {
	g.t.Helper()
	o := gather(options)
	if o.dir != "" {
		g.t.Fatalf("Restart stays in the same folder: give Dir to Start")
	}
	if !g.ended && !g.machine.Done() {
		g.Quit()
	}
	if g.end(); !g.machine.Done() || g.machine.Ready() && g.Err() != nil {
		o.boot.New, o.boot.Load = false, ""
	}
	g.date = g.date.Add(g.now - g.began)
	g.begin(machine.WithApplication(build), o)
}

// Quit releases every task and quits as a player would: the quit event, a save
// to "auto", and the teardown.
func (g *Game) Quit() {
	g.t.Helper()
	g.Release()
	Publish(&Game{g.run, bus.SourceAdapter}, application.Quit, application.About{Subject: "application"})
}

// Crash ends the session where it stands, as if its process had died.
// [Game.Restart] then recovers the game from the log, as a node would.
func (g *Game) Crash() {
	g.t.Helper()
	if !g.ended {
		g.ended = true
		g.must(g.session.Close())
	}
}

// AsPlayer returns the same game as an untrusted player has it: only what is
// declared with [bus.ForPlayers] can be sent or heard.
func (g *Game) AsPlayer(user string) *Game {
	g.t.Helper()
	g.accepted("AsPlayer", bus.CheckName("the user", user))
	return &Game{g.run, bus.PlayerPrefix + user}
}

// As returns the same game as another sender has it, such as [bus.SourceAdapter] or "client:editor".
func (g *Game) As(source string) *Game {
	g.t.Helper()
	if user, isPlayer := strings.CutPrefix(source, bus.PlayerPrefix); isPlayer {
		return g.AsPlayer(user)
	}
	if source != bus.SourceOwner && source != bus.SourceAdapter && !strings.HasPrefix(source, bus.ClientPrefix) {
		g.t.Fatalf("a test cannot send as %q: give the owner, the adapter, a client or a player", source)
	}
	return &Game{g.run, source}
}

// Dir returns the data folder.
func (g *Game) Dir() string { return g.dir }

// Err returns why the game could not go on, or nil. See [MayStop].
func (g *Game) Err() error { return g.machine.Err() }

// Stopped reports whether the game has quit or cannot go on.
func (g *Game) Stopped() bool { return g.machine.Done() }

func (r *run) logs() string { return filepath.Join(r.dir, layout.SessionsDir) }

// finish ends the last session where it stands, and replays them all.
func (r *run) finish() {
	r.t.Helper()
	r.end()
	r.checkSecrets()
	for _, p := range r.played {
		if !r.t.Failed() {
			verifyLog(ration.ByCaptures(context.Background()), r.t, p.game, p.path, p.replays)
		}
	}
}

func (r *run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}
