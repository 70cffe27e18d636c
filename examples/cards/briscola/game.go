// Package briscola is a trick-taking card game for two players, who see
// neither each other's hand nor the deck.
//
// Each holds three cards and may play any. The higher card of the suit that was
// led takes the trick, unless the other is a trump. Both then draw, the taker
// first. Whoever takes more than 60 of the deck's 120 points wins.
package briscola

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Users are the user names of the two seats.
var Users = [2]string{"south", "north"}

// What players may send. Who sends it is never in the payload: the handler asks its context.
var (
	Play  = bus.NewCommand[Move]("table", "play", bus.ForPlayers)
	Ready = bus.NewCommand[bus.None]("table", "ready", bus.ForPlayers) // for another deal
	Get   = bus.NewQuery[bus.None, View]("table", "get", bus.ForPlayers)
)

// What players hear, if they subscribe. The page has no need to, since it watches [Get].
var (
	// Changed goes to both players.
	Changed = bus.NewEvent[Public]("table", "changed", bus.ForPlayers)
	// Holding goes only to the player whose hand it is.
	Holding = bus.NewEvent[Hand]("table", "holding", bus.ForOnePlayer)
)

// Sit is not open to players. The lobby sends it, and then hands out the seat's password.
var Sit = bus.NewCommand[Sitting]("table", "sit")

var houseMoves = bus.NewEvent[bus.None]("table", "house-moves")

// Vacancy is the lobby's too. It is refused if [Sit] would find the table full.
var Vacancy = bus.NewQuery[Sitting, Invitation]("table", "vacancy")

// Move is the payload of [Play].
type Move struct {
	Card Card `json:"card"`
	// Moment is that of the [Public] in which the player chose the card, so a move that
	// comes late is refused. With none, the move is for whichever turn it meets.
	Moment int `json:"moment"`
}

// Sitting is the payload of [Sit].
type Sitting struct {
	Seat  int    `json:"seat"`
	Name  string `json:"name"`
	House bool   `json:"house"` // the game plays this seat itself
	// Claim stands for who sits. The same claim may sit again, as it will if a reply is lost.
	Claim string `json:"claim"`
}

// Invitation is the answer to [Vacancy].
type Invitation struct {
	From   string `json:"from"`   // the name in the other seat
	Seated bool   `json:"seated"` // the claim has the seat already
}

// Public is all that both players may know.
type Public struct {
	Seats  [2]PublicSeat `json:"seats"`
	Trump  Card          `json:"trump"` // empty until both seats are taken
	Stock  int           `json:"stock"` // cards left to draw, the trump among them
	Trick  [2]Card       `json:"trick"` // by seat; a whole trick lies there until the next is led
	Turn   int           `json:"turn"`  // the seat that plays next, which is the taker of a whole trick
	Over   bool          `json:"over"`
	Moment int           `json:"moment"` // grows with each deal and each card played
}

// PublicSeat is a seat as the other player sees it.
type PublicSeat struct {
	Name   string `json:"name"` // empty while the seat is free
	Cards  int    `json:"cards"`
	Points int    `json:"points"`
	Wins   int    `json:"wins"`
	Ready  bool   `json:"ready"` // has asked for another deal
}

// Hand is what only one player may know.
type Hand struct {
	Cards []Card `json:"cards"`
}

// View is the table from one seat.
type View struct {
	Table Public `json:"table"`
	Seat  int    `json:"seat"`
	Hand  Hand   `json:"hand"`
	Alone bool   `json:"alone"` // the opponent has a seat, and no connection
}

// Game is one table.
var Game = &lifecycle.Game{
	Name:    "cards",
	Version: "1.1.0",
	Types: []lifecycle.Type{lifecycle.Define[Table]("table",
		lifecycle.Handle(Sit, (*Table).sit),
		lifecycle.Handle(Play, (*Table).play),
		lifecycle.Handle(Ready, (*Table).ready),
		lifecycle.Handle(again, (*Table).dealAtOnce),
		lifecycle.Answer(Vacancy, (*Table).vacancy),
		lifecycle.Answer(Get, (*Table).view),
		lifecycle.On(houseMoves, (*Table).moveForHouse),
		lifecycle.Raises(Changed, Holding),
	)},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("table"), &Table{})
		return nil
	},
	Invariants: invariants,
}
