package game

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// What a player sends.
var (
	// Steer sets the hero walking in a direction. A zero one stops the hero.
	Steer = bus.NewCommand[Vec]("arena", "steer")
	// Strike hits every monster within [StrikeRadius].
	Strike = bus.NewCommand[bus.None]("arena", "strike")
	// Drink uses up a potion from the bag.
	Drink = bus.NewCommand[bus.None]("arena", "drink")
	// SetVolume sets the volume, which no load or new game resets.
	SetVolume = bus.NewCommand[Volume]("arena", "volume")
	// Look asks what the hero sees.
	Look = bus.NewQuery[bus.None, Sight]("arena", "look")
)

// What happens.
var (
	// Killed says that the hero has killed a monster.
	Killed = bus.NewEvent[Encounter]("arena", "killed")
	// Bitten says that a monster has hurt the hero.
	Bitten = bus.NewEvent[Encounter]("arena", "bitten")
	// Fell says that the hero has run out of health, and starts again at the entrance.
	Fell = bus.NewEvent[bus.None]("arena", "fell")
	// Dropped says that a monster has left an item.
	Dropped = bus.NewEvent[Loot]("arena", "dropped")
	// Taken says that the hero has picked an item up.
	Taken = bus.NewEvent[Loot]("arena", "taken")
)

// What passes between the game and the warlord.
var (
	// Rally sends every monster of one breed to a place.
	Rally = bus.NewCommand[Order]("arena", "rally")
	// Recall asks the warlord what it has learnt.
	Recall = bus.NewQuery[bus.None, Warlord]("warlord", "recall")
)

// Volume is the payload of [SetVolume].
type Volume struct {
	Level *float64 `json:"level"` // from 0 to 1
}

// Encounter is the payload of [Killed] and [Bitten].
type Encounter struct {
	Breed Breed `json:"breed"`
	At    Vec   `json:"at"`
}

// Loot is the payload of [Dropped] and [Taken].
type Loot struct {
	ID   state.SaveID `json:"id"`
	Kind ItemKind     `json:"kind"`
	At   Vec          `json:"at"`
}

// Order is the payload of [Rally].
type Order struct {
	Breed  Breed   `json:"breed"`
	To     Vec     `json:"to"`
	Spread float64 `json:"spread"` // how far from To each monster may stop
}

// Sight is the answer to [Look]. Its size does not depend on the number of monsters.
type Sight struct {
	Scene  string  `json:"scene"`
	Paused bool    `json:"paused"`
	Volume float64 `json:"volume"`

	At        Vec  `json:"at"`
	Health    int  `json:"health"`
	Damage    int  `json:"damage"`
	CanStrike bool `json:"can_strike"`
	Potions   int  `json:"potions"`
	Kills     int  `json:"kills"`
	Falls     int  `json:"falls"`

	Gate     Vec  `json:"gate"`
	Monsters int  `json:"monsters"`
	Monster  *Vec `json:"monster,omitempty"` // the nearest
	Item     *Vec `json:"item,omitempty"`    // the nearest that the hero would take
}
