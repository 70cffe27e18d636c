package game

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reprise/reprise/lifecycle"
)

// tryMoves tells the explorer which inputs make sense.
func tryMoves(_ *lifecycle.Context, try lifecycle.Sender) {
	for _, dir := range []string{"l", "u", "r", "d"} {
		Move.Send(try, Heading{dir})
	}
}

// position is what tells two states apart: where the boxes are, in any order, and then the player.
func position(ctx *lifecycle.Context) any {
	cells := boxCells(ctx)
	for _, player := range lifecycle.PeekAll[Player](ctx) {
		cells = append(cells, player.At)
	}
	return cells
}

func boxCells(ctx *lifecycle.Context) []Point {
	cells := make([]Point, 0, lifecycle.Count[Box](ctx)+1)
	for _, box := range lifecycle.PeekAll[Box](ctx) {
		cells = append(cells, box.At)
	}
	slices.SortFunc(cells, func(a, b Point) int { return cmp.Or(a.Y-b.Y, a.X-b.X) })
	return cells
}

var invariants = map[string]func(*lifecycle.Context) error{
	"no two boxes share a cell": func(ctx *lifecycle.Context) error {
		if cells := boxCells(ctx); len(ctx.Scenes()) == 1 && len(slices.Compact(cells)) < len(cells) {
			return fmt.Errorf("%d boxes stand on fewer cells", len(cells))
		}
		return nil
	},
}
