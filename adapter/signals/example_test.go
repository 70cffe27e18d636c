//go:build unix

package signals_test

import (
	"fmt"
	"os"
	"syscall"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/adapter/signals"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/lifecycle"
)

func Example() {
	dir, _ := os.MkdirTemp("", "signals")
	defer os.RemoveAll(dir)

	listener := signals.Listen()
	defer listener.Stop()
	node, err := reprise.Open(&lifecycle.Game{Name: "example"}, reprise.Options{Dir: dir, Adapters: []application.Adapter{listener}})
	if err != nil {
		panic(err)
	}

	_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	fmt.Println("the game has quit, with error", node.Wait())
	// Output: the game has quit, with error <nil>
}
