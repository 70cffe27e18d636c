// Package ledgertest is a game for testing nodes. It counts entries in three
// places: a global, a scene and a guest. Each sender numbers its entries, so any
// that is lost, doubled or reordered shows as a fault.
package ledgertest

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The host's topics.
var (
	Add   = bus.NewCommand[Entry]("ledger", "add")
	Added = bus.NewEvent[int]("ledger", "added")
	Get   = bus.NewQuery[bus.None, Book]("ledger", "get")

	// Die exits the process, Fuse sets a timer that does, and Hang never returns.
	Die  = bus.NewCommand[bus.None]("ledger", "die")
	Fuse = bus.NewCommand[bus.None]("bomb", "fuse")
	Hang = bus.NewCommand[bus.None]("ledger", "hang")
	bang = bus.NewEvent[bus.None]("bomb", "bang")
)

// The guest's topics.
var (
	Noted    = bus.NewEvent[int]("audit", "noted")
	GetAudit = bus.NewQuery[bus.None, Audit]("audit", "get")
	Check    = bus.NewCommand[bus.None]("audit", "check")
	beat     = bus.NewEvent[bus.None]("audit", "beat")
)

// Entry is the N'th from one sender.
type Entry struct {
	By string `json:"by"`
	N  int    `json:"n"`
}

// Book is the global component.
type Book struct {
	Entries int
	Worth   int
	Last    map[string]int
	Noted   int // by the guest
	Faults  int
	OnPage  int // filled in by Get
}

// Page is the one component of every scene.
type Page struct{ Entries int }

type bomb struct{}

// Audit is the guest's global component.
type Audit struct {
	Seen    int
	Faults  int
	Beats   int
	Luck    uint64
	Checked int // the book's entries, as last asked for
	Chores  int
	OnPage  int // filled in by GetAudit
}

// Margin is the guest's component in every scene.
type Margin struct{ Entries int }

// Rules vary the build.
type Rules struct {
	Worth      int  // what an entry adds to the book's worth, less 1
	AuditsEven bool // the guest sees double
	NotesEven  bool // the guest notes double
	Deadline   time.Duration
}

// Game returns the host's game, whose one guest is named "auditor".
func Game(version string, rules Rules) *lifecycle.Game {
	add := func(b *Book, ctx *lifecycle.Context, e Entry) error {
		if e.N <= 0 {
			return errors.New("entries count from 1")
		}
		if e.N != b.Last[e.By]+1 {
			b.Faults++
		}
		b.Entries, b.Worth, b.Last[e.By] = b.Entries+1, b.Worth+1+rules.Worth, e.N
		Added.Raise(ctx, b.Entries)
		return nil
	}
	return &lifecycle.Game{
		Name: "ledger", Version: version, FirstScene: "front", BarrierDeadline: rules.Deadline,
		Types: []lifecycle.Type{
			lifecycle.Define[Book]("book",
				lifecycle.Handle(Add, add), lifecycle.Answer(Get, (*Book).get), lifecycle.On(Noted, (*Book).noted),
				lifecycle.Handle(Die, die[Book]), lifecycle.Handle(Hang, (*Book).hang)),
			lifecycle.Define[Page]("page", lifecycle.On(Added, func(p *Page, _ *lifecycle.Context, _ int) error { p.Entries++; return nil })),
			lifecycle.Define[bomb]("bomb", lifecycle.Handle(Fuse, (*bomb).fuse), lifecycle.On(bang, die[bomb])),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("book"), &Book{Last: map[string]int{}})
			lifecycle.Register(ctx, state.IDFor("bomb"), &bomb{})
			return nil
		},
		Scenes: scenesOf[Page]("page/"),
		Guests: []*lifecycle.Game{auditor(rules)},
	}
}

func scenesOf[T any](key string) lifecycle.Scenes {
	build := func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor(key+ctx.Scene()), new(T))
		return nil
	}
	return lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"front": build, "back": build})
}

func (b *Book) get(ctx *lifecycle.Context, _ bus.None) (Book, error) {
	answer := *b
	if page, ok := lifecycle.First[Page](ctx); ok {
		answer.OnPage = page.Entries
	}
	return answer, nil
}

func (b *Book) noted(_ *lifecycle.Context, n int) error {
	if b.Noted++; n != b.Noted {
		b.Faults++
	}
	return nil
}

func (*Book) hang(*lifecycle.Context, bus.None) error {
	time.Sleep(time.Hour)
	return nil
}

func die[T any](*T, *lifecycle.Context, bus.None) error {
	os.Exit(7)
	return nil
}

func (*bomb) fuse(ctx *lifecycle.Context, _ bus.None) error {
	lifecycle.Schedule(ctx, bang, bus.None{}, lifecycle.Timer{After: 500 * time.Millisecond})
	return nil
}

var chore = lifecycle.NewTask("chore", func(_ context.Context, n int) (int, error) { return n + 1, nil })

func auditor(rules Rules) *lifecycle.Game {
	see := func(a *Audit, ctx *lifecycle.Context, n int) error {
		if a.Seen++; n != a.Seen {
			a.Faults++
		}
		if rules.AuditsEven {
			a.Faults += 2
		}
		if rules.NotesEven {
			n *= 2
		}
		Noted.Raise(ctx, n)
		return nil
	}
	return &lifecycle.Game{
		Name: "auditor",
		Types: []lifecycle.Type{
			lifecycle.Define[Audit]("audit",
				lifecycle.On(Added, see), lifecycle.Raises(Noted), lifecycle.On(beat, (*Audit).beat),
				lifecycle.Answer(GetAudit, (*Audit).get), lifecycle.Handle(Check, (*Audit).check),
				lifecycle.OnAnswer(Get, func(a *Audit, _ *lifecycle.Context, b Book, err error) error { a.Checked = b.Entries; return err }),
				lifecycle.OnDone(chore, func(a *Audit, _ *lifecycle.Context, n int, err error) error { a.Chores = n; return err })),
			lifecycle.Define[Margin]("margin", lifecycle.On(Added, func(m *Margin, _ *lifecycle.Context, _ int) error { m.Entries++; return nil })),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("audit"), &Audit{})
			return nil
		},
		Scenes: scenesOf[Margin]("margin/"),
	}
}

// Start sets the guest's heartbeat going.
func (*Audit) Start(ctx *lifecycle.Context) error {
	if ctx.Fresh() {
		lifecycle.Schedule(ctx, beat, bus.None{}, lifecycle.Timer{Every: 20 * time.Millisecond})
	}
	return nil
}

func (a *Audit) beat(ctx *lifecycle.Context, _ bus.None) error {
	a.Beats, a.Luck = a.Beats+1, ctx.Rand().Uint64()
	return nil
}

func (a *Audit) check(ctx *lifecycle.Context, _ bus.None) error {
	Get.Request(ctx, bus.None{})
	chore.Start(ctx, a.Chores)
	return nil
}

func (a *Audit) get(ctx *lifecycle.Context, _ bus.None) (Audit, error) {
	answer := *a
	if margin, ok := lifecycle.First[Margin](ctx); ok {
		answer.OnPage = margin.Entries
	}
	return answer, nil
}
