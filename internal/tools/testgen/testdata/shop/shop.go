// Package shop is a game with bugs, for the tests of package testgen. Its till keeps a hash of all
// that it has seen, and Audit panics on one hash alone. So only an exact copy of a log meets that bug.
package shop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

const domain = "shop"

// Ware is something for sale.
type Ware interface{ price() int }

// The wares.
type (
	Sword struct{ Edge float32 }
	Coins uint8
)

func (Sword) price() int   { return 30 }
func (c Coins) price() int { return int(c) }

// Order is a payload with one of everything.
type Order struct {
	Note   string
	Wares  []Ware
	Counts map[string][2]int
	Tip    *int64
	Gift   *Order
	Wait   time.Duration
	For    state.SaveID
	Wrap   []byte
}

// The game's messages.
var (
	Buy   = bus.NewCommand[Order](domain, "buy", bus.ForPlayers)
	Pay   = bus.NewCommand[int](domain, "pay")
	Stock = bus.NewCommand[string](domain, "stock")
	Book  = bus.NewCommand[time.Time](domain, "book")
	Quote = bus.NewCommand[int](domain, "quote")
	Wind  = bus.NewCommand[bus.None](domain, "wind")
	Mark  = bus.NewCommand[bus.None](domain, "mark")
	Fall  = bus.NewCommand[bus.None](domain, "fall")
	Stamp = bus.NewCommand[bus.None](domain, "stamp")
	Audit = bus.NewCommand[uint32](domain, "audit")
	Dial  = bus.NewCommand[int](domain, "dial")
	Sort  = bus.NewCommand[bus.None](domain, "sort")
	Trail = bus.NewQuery[bus.None, uint32](domain, "trail")
	rang  = bus.NewEvent[bus.None](domain, "rang")
)

// World is what the tasks and the scenes' loader read. A test that runs one without it exits.
var World *string

func outside() string {
	if World == nil {
		fmt.Println("a task has run")
		os.Exit(3)
	}
	return *World
}

type offer struct {
	Text  string
	Until *time.Time
}

var quote = lifecycle.NewTask("quote", func(ctx context.Context, n int) (offer, error) {
	lifecycle.Progress(ctx, 0.25)
	if n == 0 {
		return offer{Until: new(time.Unix(1e9, 0).UTC())}, nil
	}
	return offer{Text: fmt.Sprint(outside(), n)}, nil
})

type till struct {
	Trail  uint32
	Gold   int
	Marked bool
	Stamp  int64
	Top    string
	Dialed int // digits of the combination
}

type (
	shelf struct{}
	clock struct{}
)

func see(ctx *lifecycle.Context, things ...any) error {
	t, _ := lifecycle.First[till](ctx)
	text, err := json.Marshal(append(things, t.Trail, ctx.Self(), ctx.Sender(), ctx.Now(), ctx.GameTime(), ctx.Date(), ctx.Rand().Uint32()))
	t.Trail = crc32.ChecksumIEEE(text)
	return err
}

func hear[T, P any](_ *T, ctx *lifecycle.Context, payload P) error { return see(ctx, payload) }

func (*clock) Tick(ctx *lifecycle.Context, _ time.Duration) error { return see(ctx) }

func (t *till) Start(*lifecycle.Context) error {
	if t.Marked && !fixed {
		t.Gold++
	}
	return nil
}

func (t *till) pay(_ *lifecycle.Context, n int) error {
	if n < 0 && fixed {
		return errors.New("that is no payment")
	}
	t.Gold += n
	return nil
}

func (t *till) audit(_ *lifecycle.Context, trail uint32) error {
	if fixed {
		return errors.New("there are no audits")
	} else if trail == t.Trail {
		panic("the books are cooked\n*/ \ufeff\u202e")
	}
	return nil
}

func (t *till) sort(*lifecycle.Context, bus.None) error {
	for ware := range map[string]bool{"hats": true, "boots": true} {
		if !fixed || ware > t.Top {
			t.Top = ware
		}
	}
	return nil
}

// Combination opens the safe. Other digits may come between its own.
var Combination = []int{3, 1, 4, 1, 5}

func (t *till) dial(_ *lifecycle.Context, digit int) error {
	if digit == Combination[t.Dialed] {
		t.Dialed++
	}
	if t.Dialed == len(Combination) {
		if t.Dialed = 0; !fixed {
			panic("the safe falls open")
		}
	}
	return nil
}

// Branch returns the game under another version.
func Branch(version string) *lifecycle.Game {
	game := *Game
	game.Version = version
	return &game
}

// Game is the game.
var Game = &lifecycle.Game{
	Name:  domain,
	Cases: []state.Cases{state.CasesOf(map[string]Ware{"sword": Sword{}, "coins": Coins(0)})},
	Types: []lifecycle.Type{
		lifecycle.Define[till]("till",
			lifecycle.Handle(Buy, hear[till, Order]), lifecycle.Handle(Book, hear[till, time.Time]),
			lifecycle.Handle(Pay, (*till).pay), lifecycle.Handle(Audit, (*till).audit), lifecycle.Handle(Dial, (*till).dial),
			lifecycle.Handle(Sort, (*till).sort),
			lifecycle.Handle(Quote, func(_ *till, ctx *lifecycle.Context, n int) error { quote.Start(ctx, n); return nil }),
			lifecycle.Handle(Mark, func(t *till, _ *lifecycle.Context, _ bus.None) error { t.Marked = true; return nil }),
			lifecycle.Handle(Wind, func(_ *till, ctx *lifecycle.Context, _ bus.None) error {
				lifecycle.Spawn(ctx, &clock{})
				lifecycle.Schedule(ctx, rang, bus.None{}, lifecycle.Timer{After: 70 * time.Millisecond})
				return nil
			}),
			lifecycle.Handle(Fall, func(*till, *lifecycle.Context, bus.None) error {
				if !fixed {
					fmt.Println("the floor gives way")
					os.Exit(4)
				}
				return nil
			}),
			lifecycle.Handle(Stamp, func(t *till, _ *lifecycle.Context, _ bus.None) error {
				if !fixed {
					t.Stamp = time.Now().UnixNano()
				}
				return nil
			}),
			lifecycle.Answer(Trail, func(t *till, _ *lifecycle.Context, _ bus.None) (uint32, error) { return t.Trail, nil }),
			lifecycle.OnDone(quote, func(_ *till, ctx *lifecycle.Context, o offer, err error) error { return see(ctx, o, bus.AsError(err)) }),
			lifecycle.On(rang, hear[till, bus.None]), lifecycle.On(application.Changed, hear[till, application.Change]),
			lifecycle.On(lifecycle.PlayerArrived, hear[till, lifecycle.Presence]), lifecycle.On(lifecycle.PlayerLeft, hear[till, lifecycle.Presence]),
			lifecycle.On(lifecycle.TaskProgress, hear[till, lifecycle.TaskReport]), lifecycle.On(lifecycle.Recovered, hear[till, lifecycle.Recovery]),
			lifecycle.On(lifecycle.SaveWritten, hear[till, lifecycle.SlotRequest]), lifecycle.On(lifecycle.SaveFailed, hear[till, lifecycle.SaveFailure])),
		lifecycle.Define[shelf]("shelf", lifecycle.Handle(Stock, hear[shelf, string])),
		lifecycle.Define[clock]("clock"),
	},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("till"), &till{})
		return nil
	},
	Scenes: lifecycle.LoadedScenes(
		func(_ context.Context, scene string) ([]string, error) { return []string{scene, outside()}, nil },
		func(ctx *lifecycle.Context, scene string, shelves []string) error {
			for _, name := range shelves {
				lifecycle.Register(ctx, state.IDFor(scene+name), &shelf{})
			}
			return nil
		}),
	FirstScene: "front",
	Invariants: map[string]func(*lifecycle.Context) error{"no debt": func(ctx *lifecycle.Context) error {
		if t, ok := lifecycle.First[till](ctx); ok && t.Gold < 0 {
			return fmt.Errorf("the till has %d", t.Gold)
		}
		return nil
	}},
}
