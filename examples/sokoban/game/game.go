// Package game is the rules of Sokoban, as a Reprise game.
//
// A level is a scene, made of a [Room], a [Player] and a [Box] for each box.
// The totals and the best scores are global.
package game

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/sokoban/level"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var (
	// Move walks one cell, and pushes a box that is in the way. A blocked move is refused.
	Move = bus.NewCommand[Heading]("sokoban", "move")
	// Undo takes back the last move. It is refused if there is none.
	Undo = bus.NewCommand[bus.None]("sokoban", "undo")

	// Moved follows each move.
	Moved = bus.NewEvent[Stride]("sokoban", "moved")
	// Undone follows each undo, with the move that was taken back.
	Undone = bus.NewEvent[Stride]("sokoban", "undone")
	// Solved follows the push that puts the last box on a goal.
	Solved = bus.NewEvent[Solution]("sokoban", "solved")

	// Get asks for the board and the counts.
	Get = bus.NewQuery[bus.None, Status]("sokoban", "get")
	// Best asks for the best score in each level that has been solved.
	Best = bus.NewQuery[bus.None, map[string]Score]("sokoban", "best")
)

// Heading is the payload of [Move].
type Heading struct {
	Dir string `json:"dir"` // "l", "u", "r" or "d"
}

// Stride is the payload of [Moved] and [Undone].
type Stride struct {
	Dir    string `json:"dir"`
	Pushed bool   `json:"pushed"`
	At     Point  `json:"at"` // where the player stands afterwards
}

// Score counts what an attempt at a level has taken. A push is also a move.
type Score struct {
	Moves  int `json:"moves"`
	Pushes int `json:"pushes"`
}

// Solution is the payload of [Solved].
type Solution struct {
	Level string `json:"level"`
	Score
}

// Status is the answer to [Get].
type Status struct {
	Level string   `json:"level"`
	Board []string `json:"board"`
	Score
	Solved     bool `json:"solved"`
	TotalMoves int  `json:"total_moves"` // in the whole game, undone ones included
}

// New returns the game with the given levels, of which there must be at least
// one. A level that has been visited is part of the log and of the saves, so
// any set of levels replays any log.
func New(levels []level.Level) *lifecycle.Game {
	return &lifecycle.Game{
		Name:    "sokoban",
		Version: "1.0.0",
		Types: []lifecycle.Type{
			lifecycle.Define[Room]("room"),
			lifecycle.Define[Box]("box"),
			lifecycle.Define[Player]("player"),
			lifecycle.Define[Attempt]("attempt",
				lifecycle.Handle(Move, (*Attempt).move),
				lifecycle.Handle(Undo, (*Attempt).undo),
				lifecycle.Answer(Get, (*Attempt).get),
				lifecycle.Raises(Moved, Undone, Solved),
			),
			lifecycle.Define[Totals]("totals", lifecycle.On(Moved, (*Totals).count)),
			lifecycle.Define[Scores]("scores", lifecycle.On(Solved, (*Scores).note), lifecycle.Answer(Best, (*Scores).best)),
			lifecycle.Define[breaks]("breaks", lifecycle.Unsaved(), lifecycle.On(application.Changed, (*breaks).focus)),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, totals.SaveID, &Totals{})
			lifecycle.Register(ctx, state.IDFor("scores"), &Scores{Best: map[string]Score{}})
			lifecycle.Register(ctx, state.IDFor("breaks"), &breaks{})
			return nil
		},
		Scenes:     lifecycle.LoadedScenes(lookUpIn(levels), build).Remembered(),
		FirstScene: levels[0].Name,
		Picture:    picture,
		Describe:   describe,
		Invariants: invariants,
		Explore:    lifecycle.Explore{Inputs: tryMoves, State: position},
	}
}

func lookUpIn(levels []level.Level) func(context.Context, string) (level.Level, error) {
	return func(_ context.Context, name string) (level.Level, error) {
		i := slices.IndexFunc(levels, func(l level.Level) bool { return l.Name == name })
		if i < 0 {
			return level.Level{}, fmt.Errorf("there is no such level: the levels run from %q to %q", levels[0].Name, levels[len(levels)-1].Name)
		}
		return levels[i], nil
	}
}

// build registers the components of a level, as they are before the first move.
func build(ctx *lifecycle.Context, scene string, l level.Level) error {
	room := &Room{Title: l.Title, Rows: l.Rows}
	for y, row := range l.Rows {
		for x, cell := range row {
			switch cell {
			case '@', '+':
				room.Player = lifecycle.Register(ctx, state.IDFor(scene+"/player"), &Player{Point{x, y}})
			case '$', '*':
				id := state.IDFor(fmt.Sprintf("%s/box/%d", scene, len(room.Boxes)+1))
				room.Boxes = append(room.Boxes, lifecycle.Register(ctx, id, &Box{Point{x, y}}))
			}
		}
	}
	lifecycle.Register(ctx, state.IDFor(scene+"/attempt"), &Attempt{Room: lifecycle.Register(ctx, state.IDFor(scene+"/room"), room)})
	return nil
}
