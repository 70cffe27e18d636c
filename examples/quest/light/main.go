// Light is Quest as a player gets it. It takes one step, and saves when it is interrupted.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise/reprise/adapter/signals"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/quest"
	"github.com/reprise/reprise/solo"
)

func main() {
	interrupts := signals.Listen()
	defer interrupts.Stop()
	node, err := solo.Open(quest.Game(), solo.Options{Dir: "data", Adapters: []application.Adapter{interrupts}})
	check(err)
	hero, err := quest.Look.Call(context.Background(), node, bus.None{})
	check(err)
	check(quest.Walk.Call(context.Background(), node, quest.Place{X: hero.At.X + 1}))
	check(node.Sync())
	fmt.Printf("The hero has walked to %d. Ctrl-C quits.\n", hero.At.X+1)
	check(node.Wait())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
