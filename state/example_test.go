package state_test

import (
	"fmt"
	"math"

	"github.com/reprise/reprise/state"
)

func Example() {
	type Point struct{ X, Y int }
	type Player struct {
		At    Point
		Range float64
	}
	before, _ := state.Encode(Player{At: Point{1, 2}, Range: 4})
	after, _ := state.Encode(Player{At: Point{1, 3}, Range: math.Inf(1)})

	text, _ := state.ToJSON(before)
	fmt.Printf("%s\n", text)
	diffs, _ := state.DiffRecords([]state.Record{{State: before}}, []state.Record{{State: after}})
	for _, c := range diffs[0].Changes {
		fmt.Printf("%s: %s to %s\n", c.Field, c.From, c.To)
	}
	// Output:
	// {"At":{"X":1,"Y":2},"Range":4.0}
	// .At.Y: 2 to 3
	// .Range: 4.0 to {"$float":"Inf"}
}
