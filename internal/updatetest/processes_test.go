package updatetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

func logger(t *testing.T) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// running is a node, and its guest if it has one.
type running struct {
	*reprise.Node
	t   *testing.T
	ctx context.Context
	dir string

	mu     sync.Mutex
	absent []string
}

func run(t *testing.T, dir string, host, guest *lifecycle.Game) *running {
	ctx, cancel := context.WithTimeout(t.Context(), processtest.Patience)
	t.Cleanup(cancel)
	host.BarrierDeadline = processtest.Patience
	node, err := reprise.Open(host, reprise.Options{Dir: dir, Logger: logger(t)})
	require.NoError(t, err)
	r := &running{Node: node, t: t, ctx: ctx, dir: dir}
	node.Observe(r.observe)
	var joined *reprise.Guest
	t.Cleanup(func() {
		if _ = node.Close(); joined != nil {
			assert.NoError(t, joined.Wait())
		}
	})
	if guest != nil {
		joined, err = reprise.Join(guest, reprise.GuestOptions{Dir: dir, Logger: logger(t)})
		require.NoError(t, err)
	}
	return r
}

func (r *running) observe(step *bus.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range step.Messages {
		switch m.Topic {
		case lifecycle.Absent.Topic():
			absent, _ := lifecycle.Absent.Payload(m)
			for _, l := range absent.Others {
				r.absent = append(r.absent, l.What+" "+l.Name)
			}
			for _, record := range absent.Records {
				r.absent = append(r.absent, "record "+record.Type)
			}
		case lifecycle.Unapplied.Topic(), lifecycle.Failed.Topic():
			r.absent = append(r.absent, string(m.Data))
		}
	}
}

func (r *running) troubles() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.absent)
}

func send[P any](r *running, command bus.Command[P], payload P) {
	r.t.Helper()
	require.NoError(r.t, command.Call(r.ctx, r, payload))
}

func (r *running) get(name string) int {
	r.t.Helper()
	n, err := getter(name).Call(r.ctx, r, bus.None{})
	require.NoError(r.t, err)
	return n
}

func (r *running) await(what string, done func() bool) {
	r.t.Helper()
	for !done() {
		require.NoError(r.t, r.ctx.Err(), "still waiting until %s", what)
		time.Sleep(2 * time.Millisecond)
	}
}

func (r *running) awaitNumber(name string, want int) {
	r.t.Helper()
	r.await(fmt.Sprint(name, " is ", want), func() bool { return r.get(name) >= want })
	require.Equal(r.t, want, r.get(name), name)
}

// crashCopy returns the data folder as a crash of both processes would leave it.
func (r *running) crashCopy() string {
	dir := r.t.TempDir()
	var err error
	require.NoError(r.t, r.View(func(*lifecycle.Context) { err = errors.Join(r.Sync(), os.CopyFS(dir, os.DirFS(r.dir))) }))
	require.NoError(r.t, errors.Join(err, os.Remove(filepath.Join(dir, "node.json"))))
	return dir
}

// house is a host for the game as a guest. It has only the scenes.
func house(b Build) *lifecycle.Game {
	empty := func(*lifecycle.Context) error { return nil }
	game := &lifecycle.Game{Name: "house", FirstScene: "hall", Guests: []*lifecycle.Game{b.Game()},
		Scenes: lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"hall": empty, b.Bedroom(): empty, "cellar": empty})}
	if b.has(SceneRenamed) {
		game.Changes = []lifecycle.Change{lifecycle.RenamedScene("room1", "bedroom")}
	}
	return game
}

func TestAGuestGoesThroughEveryChange(t *testing.T) {
	first, last := Build{}, Build{Release: Releases - 1}
	old := run(t, t.TempDir(), house(first), first.Game())
	send(old, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "room1"})
	send(old, lifecycle.AddScene, lifecycle.SceneRequest{Scene: "cellar"})
	send(old, lifecycle.Pause, lifecycle.PauseRequest{By: "test", Paused: true}) // so the timers stay pending
	send(old, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "auto"})
	for _, command := range []bus.Command[bus.None]{hurt, study, forge, sendOut, unlock, stash, sell, charge, putAway} {
		send(old, command, bus.None{})
	}
	_, err := old.Call(old.ctx, first.Deposit())
	require.NoError(t, err)
	old.awaitNumber("scout", 40)
	old.awaitNumber("gate", 1)
	crashed := old.crashCopy()
	require.NoError(t, old.Close())

	// A host that is recovered while its guest is away saves an excerpt of the log for it.
	alone, unheard := gametest.Start(t, house(first), gametest.Dir(copyOf(t, crashed)), gametest.Lenient(), gametest.NoReplay()), t.TempDir()
	alone.Crash()
	require.NoError(t, os.CopyFS(filepath.Join(unheard, "saves"), os.DirFS(filepath.Join(alone.Dir(), "saves"))))

	for name, dir := range map[string]string{"a save": old.dir, "a crash": crashed, "a save that it was away for": unheard} {
		t.Run(name, func(t *testing.T) {
			r := run(t, dir, house(last), last.Game())
			send(r, lifecycle.Pause, lifecycle.PauseRequest{By: "test"})
			for name, want := range map[string]int{"hero": 90, "wizard": 1, "armoury": 7, "scout": 40, "chest": 1, "bank": 50, "shop": 9, "takings": 3, "safe": 4} {
				r.awaitNumber(name, want)
			}
			_, err := r.Call(r.ctx, first.Deposit()) // only the guest knows of this subject and this payload
			require.NoError(t, err)
			r.awaitNumber("bank", 100)
			send(r, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "again"})
			send(r, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "again"})
			assert.Equal(t, 3, r.get("takings"))
			assert.Empty(t, r.troubles())
		})
	}
}

// post is a host that counts what its guest sends. Once armed, the guest sends in its
// next save hook, so that save has a command and an event on their way.
func post(command, event string, changes ...lifecycle.Change) (host, guest *lifecycle.Game) {
	deliver, notice := bus.NewCommand[int]("post", command), bus.NewEvent[int]("post", event)
	host = gameOf("office", changes, counting("office", counts(notice), lifecycle.Handle(deliver, func(c *counter, _ *lifecycle.Context, n int) error { c.N += n; return nil })))
	guest = gameOf("postman", changes, define("postman", "", postman{}, func(*postman) int { return 0 }, lifecycle.Raises(notice),
		does(begin, func(p *postman, _ *lifecycle.Context) { p.Command, p.Event = command, event })))
	return host, guest
}

type postman struct{ Command, Event string }

func (p *postman) BeforeSave(ctx *lifecycle.Context) error {
	if p.Command != "" {
		bus.NewCommand[int]("post", p.Command).Send(ctx, 1)
		bus.NewEvent[int]("post", p.Event).Raise(ctx, 10)
	}
	*p = postman{}
	return nil
}

func TestMessagesOnTheirWayAreUpdatedOrKept(t *testing.T) {
	oldHost, oldGuest := post("bring", "rang")
	old := run(t, t.TempDir(), oldHost, oldGuest)
	send(old, begin, bus.None{})
	send(old, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "amid"})
	require.NoError(t, old.Close())
	host, guest := post("deliver", "knocked",
		lifecycle.RenamedTopic("post.bring", bus.NewCommand[int]("post", "deliver")), lifecycle.RenamedTopic("post.rang", bus.NewEvent[int]("post", "knocked")))
	load := func(dir string, host, guest *lifecycle.Game) *running {
		r := run(t, dir, host, guest)
		send(r, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "amid"})
		return r
	}

	for _, guest := range []*lifecycle.Game{guest, oldGuest} {
		r := load(copyOf(t, old.dir), host, guest)
		r.awaitNumber("office", 11)
		assert.Empty(t, r.troubles())
	}

	carelessHost, carelessGuest := post("deliver", "knocked")
	for range 2 {
		r := load(old.dir, carelessHost, carelessGuest)
		r.await("both are reported", func() bool {
			troubles := r.troubles()
			return slices.Contains(troubles, "message post.bring") && slices.Contains(troubles, "message post.rang")
		})
		send(r, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "amid"})
		assert.Zero(t, r.get("office"))
		require.NoError(t, r.Close())
	}
	load(old.dir, host, guest).awaitNumber("office", 11)
}
