package main

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/outlinetest"
	"github.com/reprise/reprise/lifecycle"
)

// Each of these tests is replayed when it ends, with components that are made
// anew from their saved state. So each also shows that the path cache does not affect play.

func start(t *testing.T) *gametest.Game {
	return gametest.Start(t, newGame(new(defaultSide)), gametest.Seed(1))
}

// besideTheMeadow returns a rock that can be reached in a new game.
func besideTheMeadow(t *testing.T, g *gametest.Game) Point {
	land := gametest.Only[Land](g)
	edge := []Point{{land.camp().X + 5, land.camp().Y}, {land.camp().X - 5, land.camp().Y}}
	i := slices.IndexFunc(edge, func(p Point) bool { return land.at(p).Ground == Rock })
	require.GreaterOrEqual(t, i, 0)
	return edge[i]
}

func TestAMarkedRockIsDug(t *testing.T) {
	g := start(t)
	rock := besideTheMeadow(t, g)
	gametest.Send(g, Dig, rock)
	assert.ErrorContains(t, gametest.Try(g, Dig, rock), "marked already")
	assert.ErrorContains(t, gametest.Try(g, Dig, Point{-1, 0}), "no rock")

	g.Advance(2 * time.Second)
	assert.Contains(t, gametest.Heard(g, Dug), rock)
	land := gametest.Only[Land](g)
	assert.Equal(t, Floor, land.at(rock).Ground)
}

func TestACrewStillSharesItsJobAfterALoad(t *testing.T) {
	g := start(t)
	gametest.Send(g, Dig, besideTheMeadow(t, g))
	g.Tick(1)
	g.Save("crew")
	g.Load("crew")
	g.View(func(ctx *lifecycle.Context) {
		c, _ := lifecycle.First[Colony](ctx)
		require.Len(t, c.Jobs[0].Crew, crewSize)
		for i, member := range c.Jobs[0].Crew {
			assert.Same(t, c.Colonists[i], member)
			assert.Same(t, c.Jobs[0], member.Job)
		}
	})
}

func TestALoadedGamePlaysOnAsTheSavedOneDid(t *testing.T) {
	g := start(t)
	g.Advance(10 * time.Second)
	g.Save("early")
	g.Tick(300)
	want, picture := gametest.Only[Colony](g), g.Picture()

	g.Load("early")
	g.Tick(300)
	assert.Equal(t, want, gametest.Only[Colony](g))
	assert.Equal(t, picture, g.Picture())
}

func TestItemsKeepTheirKinds(t *testing.T) {
	g := start(t)
	g.Restart(newGame(new(defaultSide)))
	assert.Equal(t, []Item{&Pick{Strokes: 200}, Bread{Filling: 0.5}}, gametest.Only[Colony](g).Colonists[0].Items)

	g.Advance(time.Minute)
	var items []Item
	for _, colonist := range gametest.Only[Colony](g).Colonists {
		items = append(items, colonist.Items...)
	}
	assert.NotContains(t, items, Bread{Filling: 0.5}, "all the bread is eaten")
	assert.True(t, slices.ContainsFunc(items, func(item Item) bool { _, ok := item.(Gems); return ok }), "gems are found")
}

func TestLookGivesItemsWithTheirKinds(t *testing.T) {
	assert.Equal(t, []Item{&Pick{Strokes: 200}, Bread{Filling: 0.5}}, gametest.Ask(start(t), Look, bus.None{})[0].Items)
}

func TestDigNeedsAPlace(t *testing.T) {
	assert.ErrorIs(t, start(t).Submit(bus.Message{Topic: Dig.Topic()}).Err(), bus.ErrBadPayload)
}

func TestThePictureShowsEachColonist(t *testing.T) {
	picture := start(t).Picture()
	require.NoError(t, xml.Unmarshal([]byte(picture), new(struct{})))
	assert.Equal(t, 6, strings.Count(picture, `fill="#fff"`))
}

func TestTheDescriptionFitsTheLog(t *testing.T) {
	g := start(t)
	g.Advance(10 * time.Second)
	gametest.Ask(g, Look, bus.None{})
	g.Quit()
	outlinetest.Check(t, newGame(new(defaultSide)), g.Dir())
}
