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
	data, _ := state.Encode(Player{At: Point{1, 2}, Range: math.Inf(1)})
	text, _ := state.ToJSON(data)
	fmt.Printf("%s\n", text)
	// Output: {"At":{"X":1,"Y":2},"Range":{"$float":"Inf"}}
}
