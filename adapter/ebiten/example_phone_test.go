package ebiten_test

import (
	"context"
	"sync"
	"time"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/mobile"

	adapter "github.com/reprise/reprise/adapter/ebiten"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/solo"
)

// On a phone, export these two functions from the package that ebitenmobile binds.
func ExampleAdapter_Game() {
	var (
		engine = adapter.New()
		screen ebiten.Game // yours
		once   sync.Once   // Android may make an activity twice in one process
	)

	// The app calls start when it is created, with a folder of its own.
	start := func(dir string) (err error) {
		once.Do(func() {
			var node *solo.Node
			node, err = solo.Open(countdown, solo.Options{Dir: dir, Adapters: []application.Adapter{engine}, EngineTicks: true})
			if err == nil {
				mobile.SetGame(engine.Game(node, screen))
			}
		})
		return err
	}

	// It calls suspend after the view's suspendGame. The system waits about five seconds.
	suspend := func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 4*time.Second)
		defer cancel()
		return engine.Suspend(ctx)
	}

	_, _ = start, suspend
}
