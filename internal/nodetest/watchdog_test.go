package nodetest

import (
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

var jam = bus.NewCommand[bus.None]("works", "jam")

type works struct{}

// blockage has two handlers that wait until it is closed.
type blockage chan struct{}

func (b blockage) jamLift(*works, *lifecycle.Context, bus.None) error   { <-b; return nil }
func (b blockage) jamSluice(*works, *lifecycle.Context, bus.None) error { <-b; return nil }

func TestTheWatchdogNamesTheStuckHandlerOfItsOwnGame(t *testing.T) {
	t.Parallel()
	block := make(blockage)
	var calls sync.WaitGroup
	defer calls.Wait()
	defer close(block)

	games := []*struct {
		name, other string
		handler     lifecycle.Option
		node        *reprise.Node
		logged      processtest.Output
	}{
		{name: "Lift", other: "Sluice", handler: lifecycle.Handle(jam, block.jamLift)},
		{name: "Sluice", other: "Lift", handler: lifecycle.Handle(jam, block.jamSluice)},
	}
	for _, g := range games {
		game := &lifecycle.Game{Name: "works", Modules: []lifecycle.Module{single[works](pit, strings.ToLower(g.name), g.handler)}}
		g.node = open(t, game, reprise.Options{Dir: t.TempDir(), Offline: true, Logger: g.logged.Logger()})
		calls.Go(func() { assert.NoError(t, jam.Call(patient(t), g.node, bus.None{})) })
	}
	for _, g := range games {
		eventually(t, "the watchdog has spoken", func() bool { return strings.Contains(g.logged.String(), "a handler is stuck") })
		assert.Regexp(t, regexp.MustCompile(`handler=\S*jam`+g.name+`\S* component=`+pit.id(strings.ToLower(g.name)).String()), g.logged.String())
		assert.Regexp(t, `stack=.*jam`+g.name, g.logged.String())
		assert.NotContains(t, g.logged.String(), "jam"+g.other)
		assert.Contains(t, g.node.Status().Stuck, "jam"+g.name)
	}
}
