package application_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// A game shows a splash screen before it starts, and pauses while it has no focus.
func Example() {
	game := &lifecycle.Game{Name: "splash", Modules: []lifecycle.Module{application.Module(application.Hooks{
		Deadline: 10 * time.Second,
		Present: func(context.Context) error {
			fmt.Println("splash screen")
			return nil
		},
		Focus: func(ctx *lifecycle.Context, hasFocus bool) error {
			if hasFocus {
				ctx.Resume()
			} else {
				ctx.Pause()
			}
			return nil
		},
	})}}

	dir, _ := os.MkdirTemp("", "splash")
	defer os.RemoveAll(dir)
	node, err := reprise.Open(game, reprise.Options{Dir: dir, Offline: true})
	if err != nil {
		log.Print(err)
		return
	}
	defer node.Close()

	ctx := context.Background()
	_ = application.PublishFocus(ctx, node, false)
	focus, _ := application.CallFocus(ctx, node)
	status, _ := lifecycle.GetStatus.Call(ctx, node, bus.None{})
	fmt.Println("focus:", focus.HasFocus, "paused:", status.Paused)
	// Output:
	// splash screen
	// focus: false paused: true
}
