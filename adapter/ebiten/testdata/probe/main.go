// Probe opens a window with options, and prints what its optional methods are given.
// Its argument is a data folder.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/hajimehoshi/ebiten/v2"

	adapter "github.com/reprise/reprise/adapter/ebiten"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/solo"
)

type window struct{}

func (window) Update() error                               { return nil }
func (window) Draw(*ebiten.Image)                          {}
func (window) Layout(int, int) (int, int)                  { return 1, 1 }
func (window) LayoutF(float64, float64) (float64, float64) { return 80.5, 40.5 }

func (window) DrawFinalScreen(_ ebiten.FinalScreen, offscreen *ebiten.Image, _ ebiten.GeoM) {
	fmt.Printf("final screen of %dx%d\n", offscreen.Bounds().Dx(), offscreen.Bounds().Dy())
}

func main() {
	engine := adapter.New()
	node, err := solo.Open(&lifecycle.Game{Name: "probe"}, solo.Options{Dir: os.Args[1], Adapters: []application.Adapter{engine}, EngineTicks: true})
	if err == nil {
		ebiten.SetWindowTitle("Probe")
		err = errors.Join(engine.RunWithOptions(node, window{}, &ebiten.RunGameOptions{X11ClassName: "from-the-options"}), node.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}
