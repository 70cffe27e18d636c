package explore_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The forge is a small game, into which one bug can be switched. A smith buys ore, lights a
// fire, and smelts the ore into bars, which take a second to cool and can then be sold.
var (
	buy    = bus.NewCommand[order]("forge", "buy")
	light  = bus.NewCommand[bus.None]("forge", "light")
	smelt  = bus.NewCommand[bus.None]("forge", "smelt")
	sell   = bus.NewCommand[bus.None]("forge", "sell")
	hum    = bus.NewCommand[tune]("forge", "hum")
	greet  = bus.NewCommand[bus.None]("forge", "greet", bus.ForPlayers)
	retire = bus.NewCommand[bus.None]("forge", "retire")
	count  = bus.NewQuery[bus.None, int]("forge", "count")
	cooled = bus.NewEvent[bus.None]("forge", "cooled")
	sold   = bus.NewEvent[bus.None]("forge", "sold")
	owed   = bus.NewEvent[bus.None]("forge", "owed")
)

type order struct {
	Metal string `json:"metal"`
	Sacks int    `json:"sacks"`
	Note  string `json:"note"`
}

type tune struct {
	Notes []int `json:"notes"`
}

type smith struct {
	Gold, Ore, Hot, Bars, Hummed int
	Lit, Away                    bool
	Stock                        map[string]int
	Last                         string
	haste                        int `reprise:"transient"`
}

type chest struct{ Bars int }

func (s *smith) Rebuild() {
	if s.Lit && os.Getenv(bugVariable) == "rebuild" {
		time.Sleep(time.Hour)
	}
}

var (
	theSmith = lifecycle.RefTo[smith](state.IDFor("smith"))
	// posted counts the runs of the task that stands for the outside world.
	posted atomic.Int64
	post   = lifecycle.NewTask("post", postLetter)
)

// postLetter gives a receipt. With a file for a stamp, it does so only once, whichever process asks.
func postLetter(context.Context, int) (int, error) {
	if path := os.Getenv(stampVariable); path != "" {
		first, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return 0, nil
		}
		first.Close()
	}
	return int(posted.Add(1)), nil
}

// bug is the one that a forge has.
type bug string

func (b bug) game() *lifecycle.Game {
	enter := func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor(ctx.Scene()+"/chest"), &chest{})
		return nil
	}
	return &lifecycle.Game{
		Name: "forge",
		Types: []lifecycle.Type{
			lifecycle.Define[smith]("smith",
				lifecycle.Handle(buy, b.buy), lifecycle.Handle(light, b.light), lifecycle.Handle(smelt, b.smelt), lifecycle.Handle(sell, b.sell),
				lifecycle.Handle(hum, b.hum), lifecycle.Handle(greet, b.greet), lifecycle.Answer(count, b.count),
				lifecycle.Handle(retire, func(*smith, *lifecycle.Context, bus.None) error { return errors.New("never") }),
				lifecycle.On(cooled, b.cooled), lifecycle.OnDone(post, b.posted), lifecycle.Raises(owed, sold),
				lifecycle.On(lifecycle.SceneLeft, b.left), lifecycle.On(lifecycle.SaveLoaded, b.loaded), lifecycle.On(lifecycle.Recovered, b.recovered),
				lifecycle.On(application.Changed, b.focus),
			),
			lifecycle.Define[chest]("chest"),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, theSmith.SaveID, &smith{Gold: 10, Stock: map[string]int{}})
			return nil
		},
		Scenes:     lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"shop": enter, "yard": enter}),
		FirstScene: "shop",
		Invariants: map[string]func(*lifecycle.Context) error{
			"nothing is negative": func(ctx *lifecycle.Context) error {
				if s, _ := theSmith.Peek(ctx); min(s.Gold, s.Ore, s.Hot, s.Bars) < 0 {
					return fmt.Errorf("gold %d, ore %d, hot %d, bars %d", s.Gold, s.Ore, s.Hot, s.Bars)
				}
				return nil
			},
			"the fire is tended": func(ctx *lifecycle.Context) error {
				switch s, _ := theSmith.Peek(ctx); {
				case s.Lit && b == "meddling check":
					meddle(ctx)
				case s.Lit && b == "endless check":
					time.Sleep(time.Hour)
				case s.Lit && b == "fatal check":
					os.Exit(7)
				}
				return nil
			},
		},
	}
}

func (b bug) buy(s *smith, _ *lifecycle.Context, o order) error {
	switch {
	case o.Metal != "tin" && o.Metal != "iron":
		return fmt.Errorf("there is no %q: buy tin or iron", o.Metal)
	case o.Sacks < 1 || o.Sacks > s.Gold && b != "overflow" || o.Sacks*2 > s.Gold:
		return errors.New("the smith cannot pay for that")
	}
	s.Gold, s.Ore, s.Stock[o.Metal] = s.Gold-o.Sacks*2, s.Ore+o.Sacks, 1
	for metal := range s.Stock {
		if b == "map order" {
			s.Last = metal
		}
	}
	return nil
}

func (b bug) light(s *smith, ctx *lifecycle.Context, _ bus.None) error {
	if s.Lit = true; b == "transient" {
		s.haste = 1
	}
	if c, ok := lifecycle.RefTo[chest](state.IDFor("shop/chest")).Peek(ctx); ok && b == "peek" {
		c.Bars++
	}
	return nil
}

func (b bug) smelt(s *smith, ctx *lifecycle.Context, _ bus.None) error {
	if !s.Lit || s.Ore == 0 {
		return errors.New("that takes fire and ore")
	}
	s.Ore, s.Hot = s.Ore-1, s.Hot+1+s.haste
	lifecycle.Schedule(ctx, cooled, bus.None{}, lifecycle.Timer{After: time.Second})
	return nil
}

func (bug) cooled(s *smith, _ *lifecycle.Context, _ bus.None) error {
	s.Bars, s.Hot = s.Bars+s.Hot, 0
	return nil
}

func (b bug) sell(s *smith, ctx *lifecycle.Context, _ bus.None) error {
	if s.Bars == 0 {
		return errors.New("there is no bar")
	}
	switch s.Bars, s.Gold = s.Bars-1, s.Gold+3; b {
	case "panic":
		_ = []int{}[s.Gold]
	case "exit":
		os.Exit(7)
	case "recursion":
		debug.SetMaxStack(1 << 20) // so that it does not take long
		s.Gold = recurse(0)
	case "hang":
		time.Sleep(time.Hour)
	}
	sold.Raise(ctx, bus.None{})
	post.Start(ctx, s.Gold)
	return nil
}

func recurse(depth int) int {
	if depth < 0 {
		return 0
	}
	return recurse(depth+1) + 1
}

func (b bug) posted(s *smith, _ *lifecycle.Context, receipt int, err error) error {
	if err != nil && b == "failed task" || err == nil && b == "receipt" && receipt > 0 {
		s.Gold -= 1000
	}
	return err
}

func (bug) hum(s *smith, _ *lifecycle.Context, t tune) error {
	s.Hummed += len(t.Notes)
	return nil
}

// greet must learn the name of the one player from whom it can go wrong.
func (b bug) greet(s *smith, ctx *lifecycle.Context, _ bus.None) error {
	owed.For("creditor").Raise(ctx, bus.None{})
	if player, _ := ctx.Player(); player == "creditor" && b == "player" {
		s.Gold -= 11
	}
	return nil
}

func (b bug) count(s *smith, _ *lifecycle.Context, _ bus.None) (int, error) {
	if b == "query" && s.Lit {
		panic("too hot to count")
	}
	return s.Bars, nil
}

func (b bug) left(s *smith, _ *lifecycle.Context, change lifecycle.SceneChange) error {
	if b == "scene" && change.Scene == "yard" && s.Hot > 0 {
		s.Ore = -1
	}
	return nil
}

func (b bug) loaded(s *smith, _ *lifecycle.Context, _ lifecycle.SlotRequest) error {
	if b == "load" {
		s.Lit = false
	}
	return nil
}

func (b bug) recovered(s *smith, _ *lifecycle.Context, _ lifecycle.Recovery) error {
	if b == "crash" && s.Lit {
		s.Ore--
	}
	return nil
}

func (b bug) focus(s *smith, _ *lifecycle.Context, c application.Change) error {
	if b == "focus" && s.Away && !c.HasFocus {
		s.Bars--
	}
	s.Away = !c.HasFocus
	return nil
}

const bugVariable, stampVariable = "FORGE_BUG", "FORGE_STAMP"

// With that variable set, the test binary is the forge's program.
func TestMain(m *testing.M) {
	if b, ok := os.LookupEnv(bugVariable); ok {
		game := bug(b).game()
		if b == "hoard" {
			game = watchfulGame()
		}
		if os.Getenv(stampVariable) != "" {
			game.Explore.Tasks = []string{"post"}
		}
		cli.Main(game)
	}
	os.Exit(m.Run())
}

func (b bug) program(t *testing.T) processtest.Binary {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return processtest.Binary{Path: self, Env: []string{bugVariable + "=" + string(b)}}
}
