package main

import (
	"context"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

// bare is a game with no node around it: no log, no server and no clock.
type bare struct {
	*machine.Host
	store *savestore.Store
}

func bootMachine(dir string, game *lifecycle.Game) bare {
	m := bare{must(machine.NewHost(game, machine.Options{})), savestore.New(dir)}
	m.settle(machine.BootInput(machine.BootOptions{}))
	expect("the machine is ready", m.Ready(), true)
	return m
}

// settle steps an input, and then the results of the tasks that follow from it.
func (m bare) settle(in bus.Message) {
	for inputs := []bus.Message{in}; len(inputs) > 0; inputs = inputs[1:] {
		for _, work := range must(m.Step(0, &inputs[0])).Start {
			inputs = append(inputs, work.Run(context.Background(), m.store, func(bus.Message) {}))
		}
	}
}
