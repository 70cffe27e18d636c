package game

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// Point is a cell, counted from the top left.
type Point struct{ X, Y int }

func (p Point) plus(d Point) Point  { return Point{p.X + d.X, p.Y + d.Y} }
func (p Point) minus(d Point) Point { return Point{p.X - d.X, p.Y - d.Y} }

// Player is the warehouse keeper.
type Player struct{ At Point }

// Box is one box.
type Box struct{ At Point }

// Room is the part of a level that never changes.
type Room struct {
	Title  string
	Rows   []string // as they are before the first move
	Player lifecycle.Ref[Player]
	Boxes  []lifecycle.Ref[Box]
}

// emptied takes the player and the boxes off a row.
var emptied = strings.NewReplacer("@", " ", "$", " ", "+", ".", "*", ".")

// board is a room with its references resolved. It lasts for one call.
type board struct {
	rows   []string
	player *Player
	boxes  []*Box
}

var errIncomplete = bus.ErrFailed.Withf(`a piece of this level did not load: enter it again with "fresh": true`)

func boardOf(ctx *lifecycle.Context, ref lifecycle.Ref[Room]) (*board, error) {
	room, ok := ref.Peek(ctx)
	if !ok {
		return nil, errIncomplete
	}
	b := &board{rows: room.Rows, boxes: make([]*Box, len(room.Boxes))}
	if b.player, ok = room.Player.Get(ctx); !ok || b.isWall(b.player.At) {
		return nil, errIncomplete
	}
	for i, box := range room.Boxes {
		if b.boxes[i], ok = box.Get(ctx); !ok || b.isWall(b.boxes[i].At) {
			return nil, errIncomplete
		}
	}
	return b, nil
}

// isWall counts what is off the board as wall: a save can be edited.
func (b *board) isWall(p Point) bool {
	return p.Y < 0 || p.Y >= len(b.rows) || p.X < 0 || p.X >= len(b.rows[p.Y]) || b.rows[p.Y][p.X] == '#'
}

func (b *board) isGoal(p Point) bool { return strings.IndexByte(".*+", b.rows[p.Y][p.X]) >= 0 }

// boxAt returns nil for a cell without a box.
func (b *board) boxAt(p Point) *Box {
	if i := slices.IndexFunc(b.boxes, func(box *Box) bool { return box.At == p }); i >= 0 {
		return b.boxes[i]
	}
	return nil
}

func (b *board) solved() bool {
	return !slices.ContainsFunc(b.boxes, func(box *Box) bool { return !b.isGoal(box.At) })
}

// text writes the board as a level file does.
func (b *board) text() []string {
	cells := make([][]byte, len(b.rows))
	for y, row := range b.rows {
		cells[y] = []byte(emptied.Replace(row))
	}
	put := func(p Point, onFloor, onGoal byte) {
		if cells[p.Y][p.X] = onFloor; b.isGoal(p) {
			cells[p.Y][p.X] = onGoal
		}
	}
	put(b.player.At, '@', '+')
	for _, box := range b.boxes {
		put(box.At, '$', '*')
	}
	rows := make([]string, len(cells))
	for y, row := range cells {
		rows[y] = string(row)
	}
	return rows
}
