package ebiten_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/ebitenutil"

	"github.com/reprise/reprise"
	adapter "github.com/reprise/reprise/adapter/ebiten"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/lifecycle"
)

// stopwatch is a window that shows the game's time.
type stopwatch struct {
	node *reprise.Node
	text string
}

func (s *stopwatch) Update() error {
	return s.node.View(func(ctx *lifecycle.Context) { s.text = fmt.Sprint(ctx.GameTime()) })
}

func (s *stopwatch) Draw(screen *ebiten.Image) { ebitenutil.DebugPrint(screen, s.text) }

func (*stopwatch) Layout(int, int) (width, height int) { return 160, 120 }

func Example() {
	engine := adapter.New()
	node, err := reprise.Open(&lifecycle.Game{Name: "stopwatch"}, reprise.Options{
		Dir:         "data",
		Adapters:    []application.Adapter{engine},
		EngineTicks: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(engine.Run(node, &stopwatch{node: node}), node.Close()); err != nil {
		log.Fatal(err)
	}
}
