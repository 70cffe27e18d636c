package ebiten_test

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/ebitenutil"

	"github.com/reprise/reprise"
	adapter "github.com/reprise/reprise/adapter/ebiten"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Countdown is the game. It quits when its ticks have run out.
type Countdown struct{ Left int }

func (c *Countdown) Tick(ctx *lifecycle.Context, _ time.Duration) error {
	if c.Left > 0 {
		c.Left--
	} else {
		application.RaiseQuit(ctx)
	}
	return nil
}

var countdown = &lifecycle.Game{
	Name:  "countdown",
	Types: []lifecycle.Type{lifecycle.Define[Countdown]("countdown")},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("countdown"), &Countdown{Left: 60})
		return nil
	},
}

// window is an [ebiten.Game] that draws a copy of the game's state.
type window struct {
	node *reprise.Node
	left int
}

func (w *window) Update() error {
	return w.node.View(func(ctx *lifecycle.Context) {
		if c, ok := lifecycle.First[Countdown](ctx); ok {
			w.left = c.Left
		}
	})
}

func (w *window) Draw(screen *ebiten.Image) { ebitenutil.DebugPrint(screen, fmt.Sprint(w.left)) }

func (*window) Layout(int, int) (width, height int) { return 160, 120 }

// A window counts down for a second, and then the game quits and closes it.
func Example() {
	dir, _ := os.MkdirTemp("", "countdown")
	defer os.RemoveAll(dir)

	engine := adapter.New()
	node, err := reprise.Open(countdown, reprise.Options{
		Dir:         dir,
		Adapters:    []application.Adapter{engine},
		EngineTicks: true,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	w := &window{node: node, left: -1}
	err = errors.Join(engine.Run(node, w), node.Close())
	fmt.Println("ticks left:", w.left, "error:", err)
	// Output: ticks left: 0 error: <nil>
}
