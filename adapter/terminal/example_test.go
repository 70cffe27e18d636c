package terminal_test

import (
	"context"
	"fmt"
	"os"

	"github.com/gdamore/tcell/v2"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/adapter/terminal"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/lifecycle"
)

func Example() {
	dir, _ := os.MkdirTemp("", "terminal")
	defer os.RemoveAll(dir)

	term := terminal.New()
	node, err := reprise.Open(&lifecycle.Game{Name: "example"}, reprise.Options{Dir: dir, Adapters: []application.Adapter{term}})
	if err != nil {
		panic(err)
	}
	defer node.Close()

	// A game calls term.Start, and a person does the rest.
	screen := tcell.NewSimulationScreen("")
	_ = term.StartOn(screen)
	defer term.Close()
	_ = screen.PostEvent(tcell.NewEventFocus(false))
	_ = screen.PostEvent(tcell.NewEventKey(tcell.KeyEnter, 0, 0))

	fmt.Println("key:", (<-term.Events()).(*tcell.EventKey).Name())
	focus, _ := application.CallFocus(context.Background(), node)
	fmt.Println("has focus:", focus.HasFocus)
	// Output:
	// key: Enter
	// has focus: false
}
