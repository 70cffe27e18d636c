package main

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

var (
	Walk    = bus.NewCommand[Place]("hero", "walk")
	Look    = bus.NewQuery[bus.None, Hero]("hero", "look")
	Arrived = bus.NewEvent[Place]("hero", "arrived")
)

type Place struct{ X int }

type Hero struct {
	At   Place
	Gold int
}

var heroType = lifecycle.Define[Hero]("hero",
	lifecycle.Handle(Walk, (*Hero).walk),
	lifecycle.Answer(Look, (*Hero).look),
	lifecycle.On(Found, (*Hero).pocket),
	lifecycle.On(Robbed, (*Hero).pay),
)

func (h *Hero) walk(ctx *lifecycle.Context, to Place) error {
	h.At = to
	Arrived.Raise(ctx, to)
	return nil
}

func (h *Hero) look(*lifecycle.Context, bus.None) (Hero, error) { return *h, nil }

func (h *Hero) pocket(_ *lifecycle.Context, loot Loot) error {
	h.Gold += loot.Gold
	return nil
}

func (h *Hero) pay(_ *lifecycle.Context, loot Loot) error {
	h.Gold -= min(loot.Gold, h.Gold)
	return nil
}
