package savestore_test

import (
	"fmt"
	"log"
	"os"

	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

func Example() {
	dir, _ := os.MkdirTemp("", "game")
	defer os.RemoveAll(dir)
	store := savestore.New(dir)

	player, _ := state.Encode(struct{ Gold int }{12})
	err := store.Write(&state.Slot{
		Meta:    state.Meta{Slot: "Before the boss"},
		Records: []state.Record{{ID: state.IDFor("player"), Type: "player", Version: 1, State: player}},
	}, 0)
	if err != nil {
		log.Print(err)
		return
	}

	slot, _ := store.Read("Before the boss")
	text, _ := state.ToJSON(slot.Records[0].State)
	fmt.Printf("%s: %s %s\n", slot.Meta.Slot, slot.Records[0].Type, text)
	// Output: Before the boss: player {"Gold":12}
}
