package main

import (
	"context"
	"errors"
	"log"

	adapter "github.com/reprise/reprise/adapter/ebiten"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/examples/arena/game"
	"github.com/reprise/reprise/solo"
)

// A page has no command line, so in a browser the program only plays.
func main() {
	engine := adapter.New()
	node, err := solo.Open(game.New(&game.Config{Monsters: game.DefaultMonsters}), solo.Options{Dir: "data", Adapters: []application.Adapter{engine}, EngineTicks: true})
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(play(context.Background(), engine, node), node.Close()); err != nil {
		log.Fatal(err)
	}
}
