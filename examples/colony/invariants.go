package main

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/lifecycle"
)

// invariants hold after every step. Tests, `colony replay verify` and `colony explore` check them.
var invariants = map[string]func(*lifecycle.Context) error{
	"colonists stand on open ground": everyColonist(func(_ *Colony, land *Land, c *Colonist) bool {
		return land.open(c.At)
	}),
	"a colonist's job is the colony's, and has it in its crew": everyColonist(func(colony *Colony, _ *Land, c *Colonist) bool {
		return c.Job == nil || slices.Contains(colony.Jobs, c.Job) && slices.Contains(c.Job.Crew, c)
	}),
}

func everyColonist(holds func(*Colony, *Land, *Colonist) bool) func(*lifecycle.Context) error {
	return func(ctx *lifecycle.Context) error {
		land, _ := theLand.Peek(ctx)
		for _, colony := range lifecycle.PeekAll[Colony](ctx) {
			for _, c := range colony.Colonists {
				if !holds(colony, land, c) {
					return fmt.Errorf("that is not so of %s, at %d,%d", c.Name, c.At.X, c.At.Y)
				}
			}
		}
		return nil
	}
}
