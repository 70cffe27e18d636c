// Package game is Arena, a small real-time game. A hero fights monsters in the
// pit, picks up what they drop, and rests in the camp. A warlord, who runs in a
// process of its own if at all, learns how to lead the monsters.
//
// The package holds the rules and nothing else: a terminal, a window, a bot and
// a test all play it through the messages in messages.go.
package game

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The scenes.
const (
	Pit  = "pit"
	Camp = "camp"
)

const (
	// DefaultMonsters makes a fair fight.
	DefaultMonsters = 24
	// MaxMonsters is the most that the pit holds.
	MaxMonsters = 200_000
)

// Config is what the person who starts the game chooses.
type Config struct {
	// Monsters is how many monsters the pit keeps alive.
	Monsters int
}

// Check reports what is wrong with the choices.
func (c *Config) Check() error {
	if c.Monsters < 0 || c.Monsters > MaxMonsters {
		return fmt.Errorf("the pit cannot hold %d monsters: give 0 to %d", c.Monsters, MaxMonsters)
	}
	return nil
}

// New returns the game. It reads config only as it loads a scene. A scene's data
// is logged, so a replay has the recorded choices whatever config says.
func New(config *Config) *lifecycle.Game {
	return &lifecycle.Game{
		Name:    "arena",
		Version: "1.1.0",
		Types:   []lifecycle.Type{settingsType, heroType, groundsType, hordeType, monsterType, itemType},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("arena/settings"), &settings{})
			lifecycle.Register(ctx, TheHero.SaveID, &Hero{Health: FullHealth})
			return nil
		},
		Scenes:     lifecycle.LoadedScenes(config.loadScene, buildScene),
		FirstScene: Pit,
		TickRate:   60,
		Describe:   describe,
		Picture:    picture,
		Invariants: invariants,
		Explore:    lifecycle.Explore{ChangedByLoad: []string{"hero.Leaving"}}, // a save does not hold the scene change
		Guests:     []*lifecycle.Game{warlordGuest},
	}
}

func (c *Config) loadScene(_ context.Context, scene string) (Grounds, error) {
	switch scene {
	case Pit:
		return Grounds{Gate: Vec{GateRadius, Height / 2}, Entrance: Vec{150, Height / 2}, Beyond: Camp, Monsters: c.Monsters}, c.Check()
	case Camp:
		return Grounds{Gate: Vec{Width - GateRadius, Height / 2}, Entrance: Vec{Width - 150, Height / 2}, Beyond: Pit, Safe: true}, nil
	}
	return Grounds{}, fmt.Errorf("%w; the game has %s, %s", fs.ErrNotExist, Camp, Pit)
}

func buildScene(ctx *lifecycle.Context, scene string, grounds Grounds) error {
	lifecycle.Register(ctx, groundsOf(scene).SaveID, &grounds)
	if !grounds.Safe {
		lifecycle.Register(ctx, state.IDFor("arena/"+scene+"/horde"), &horde{})
	}
	return nil
}

// GateRadius is how near the hero must come to a gate to pass through it.
const GateRadius = 34

// Grounds is a scene's data. It is not saved, so a saved game follows the
// choices of whoever loads it.
type Grounds struct {
	Gate     Vec
	Beyond   string // the scene that the gate leads to
	Entrance Vec    // where the hero arrives
	Safe     bool   // the hero heals here
	Monsters int
}

var groundsType = lifecycle.Define[Grounds]("grounds", lifecycle.Unsaved())

func groundsOf(scene string) lifecycle.Ref[Grounds] {
	return lifecycle.RefTo[Grounds](state.IDFor("arena/" + scene + "/grounds"))
}
