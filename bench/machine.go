package main

import (
	"context"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

// machine is a game with no node around it: no log, no server and no clock.
type machine struct {
	*lifecycle.Machine
	store *savestore.Store
}

func bootMachine(dir string, game *lifecycle.Game) machine {
	m := machine{must(lifecycle.NewMachine(game)), savestore.New(dir)}
	m.settle(lifecycle.BootInput(lifecycle.BootOptions{}))
	expect("the machine is ready", m.Ready(), true)
	return m
}

// settle steps an input, and then the results of the tasks that follow from it.
func (m machine) settle(in bus.Message) {
	for inputs := []bus.Message{in}; len(inputs) > 0; inputs = inputs[1:] {
		must(m.Step(0, &inputs[0]))
		started, _ := m.Work()
		for _, work := range started {
			inputs = append(inputs, work.Run(context.Background(), m.store, func(bus.Message) {}))
		}
	}
}
