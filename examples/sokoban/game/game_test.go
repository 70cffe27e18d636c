package game_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/sokoban/game"
	"github.com/reprise/reprise/examples/sokoban/level"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/outlinetest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

var levels = []level.Level{
	{Name: "hall", Rows: []string{"#######", "# @$. #", "#######"}},
	{Name: "<pair> & co", Rows: []string{" #######", " #+$$. #", "##     #", "########"}},
}

func walk(g *gametest.Game, moves string) {
	for _, dir := range moves {
		gametest.Send(g, game.Move, game.Heading{Dir: string(dir)})
	}
}

func get(g *gametest.Game) game.Status { return gametest.Ask(g, game.Get, bus.None{}) }

func TestPushingTheLastBoxHomeSolvesTheLevel(t *testing.T) {
	g := gametest.Start(t, game.New(levels))
	walk(g, "lrR")
	gametest.Expect(g, game.Moved,
		game.Stride{Dir: "l", At: game.Point{X: 1, Y: 1}},
		game.Stride{Dir: "r", At: game.Point{X: 2, Y: 1}},
		game.Stride{Dir: "r", Pushed: true, At: game.Point{X: 3, Y: 1}})
	score := game.Score{Moves: 3, Pushes: 1}
	gametest.Expect(g, game.Solved, game.Solution{Level: "hall", Score: score})
	assert.Equal(t, game.Status{
		Level: "hall", Board: []string{"#######", "#  @* #", "#######"}, Score: score, Solved: true, TotalMoves: 3,
	}, get(g))

	walk(g, "lrr")
	gametest.Expect(g, game.Solved)
	assert.Equal(t, "#   +$#", get(g).Board[1])
	assert.False(t, get(g).Solved)
}

func TestRefusedMovesChangeNothing(t *testing.T) {
	g := gametest.Start(t, game.New(levels))
	g.LoadScene(levels[1].Name)
	for dir, want := range map[string]error{"l": bus.ErrRefused, "r": bus.ErrRefused, "left": bus.ErrBadPayload, "": bus.ErrBadPayload} {
		assert.ErrorIs(t, gametest.Try(g, game.Move, game.Heading{Dir: dir}), want, dir)
	}
	assert.ErrorIs(t, gametest.Try(g, game.Undo, bus.None{}), bus.ErrRefused)
	assert.Equal(t, game.Status{Level: levels[1].Name, Board: levels[1].Rows}, get(g))
}

func TestUndoRetracesARandomWalk(t *testing.T) {
	g := gametest.Start(t, game.New(level.Builtin()[5:]))
	random := rand.New(rand.NewPCG(1, 2))
	var before []game.Status
	for range 300 {
		status := get(g)
		if gametest.Try(g, game.Move, game.Heading{Dir: string("lurd"[random.IntN(4)])}) == nil {
			before = append(before, status)
		}
	}
	require.Positive(t, get(g).Pushes)
	for i := len(before) - 1; i >= 0; i-- {
		gametest.Send(g, game.Undo, bus.None{})
		before[i].TotalMoves = len(before)
		require.Equal(t, before[i], get(g))
	}
}

func TestUndoReachesBackAThousandMoves(t *testing.T) {
	g := gametest.Start(t, game.New(levels))
	walk(g, strings.Repeat("lr", 505))
	for !errors.Is(gametest.Try(g, game.Undo, bus.None{}), bus.ErrRefused) {
		continue
	}
	assert.Equal(t, 10, get(g).Moves)
}

func TestALevelKeepsItsStateUntilRestarted(t *testing.T) {
	g := gametest.Start(t, game.New(levels))
	walk(g, "lrr")
	g.LoadScene(levels[1].Name)
	walk(g, "d")
	g.LoadScene("hall")
	assert.Equal(t, 3, get(g).Moves)

	gametest.Send(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "hall", Fresh: true})
	assert.Equal(t, game.Status{Level: "hall", Board: levels[0].Rows, TotalMoves: 4}, get(g))
}

func TestOnlyTheBestScoreIsKept(t *testing.T) {
	g := gametest.Start(t, game.New(levels))
	for _, moves := range []string{"lrr", "r", "lrlrr"} {
		gametest.Send(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "hall", Fresh: true})
		walk(g, moves)
	}
	assert.Equal(t, map[string]game.Score{"hall": {Moves: 1, Pushes: 1}}, gametest.Ask(g, game.Best, bus.None{}))
}

func TestASaveOutlivesItsLevels(t *testing.T) {
	g := gametest.Start(t, game.New(levels))
	walk(g, "r")
	solved := get(g)
	g.Restart(game.New(level.Builtin()))
	assert.Equal(t, solved, get(g))
	gametest.Send(g, game.Undo, bus.None{})
	assert.Equal(t, levels[0].Rows, get(g).Board)

	err := gametest.Try(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: levels[1].Name})
	assert.ErrorContains(t, err, `the levels run from "warehouse/1" to "warehouse/10"`)
}

func TestEveryBuiltinLevelPlaysToItsEnd(t *testing.T) {
	g := gametest.Start(t, game.New(level.Builtin()))
	for _, l := range level.Builtin() {
		g.LoadScene(l.Name)
		moves, _ := level.Solve(l.Rows)
		walk(g, moves)
		assert.Len(t, gametest.Heard(g, game.Solved), 1, l.Name)
	}
}

func TestPlayTimeStopsOutOfFocus(t *testing.T) {
	g := gametest.Start(t, game.New(levels))
	for _, hasFocus := range []bool{true, false, false, true} {
		gametest.Publish(g, application.Changed, application.Change{HasFocus: hasFocus})
		g.Advance(time.Second)
	}
	assert.InDelta(t, 2, gametest.Ask(g, lifecycle.GetStatus, bus.None{}).GameTime, 0)
}

func TestPictureAndThumbnailShowTheBoard(t *testing.T) {
	g := gametest.Start(t, game.New(levels[1:]))
	var svg struct {
		Title string `xml:"title"`
		Rects []struct {
			Fill string `xml:"fill,attr"`
		} `xml:"rect"`
	}
	require.NoError(t, xml.Unmarshal([]byte(g.Picture()), &svg))
	assert.Contains(t, svg.Title, "<pair> & co")
	const floor, walls, boxes, goals, player = 1, 20, 2, 2, 1
	assert.Len(t, svg.Rects, floor+walls+boxes+goals+player)

	g.Save("picture")
	slot, err := savestore.New(g.Dir()).Read("picture")
	require.NoError(t, err)
	thumbnail, err := png.Decode(bytes.NewReader(slot.Meta.Thumbnail))
	require.NoError(t, err)
	cell := thumbnail.Bounds().Dx() / 8
	at := func(x, y int) any { return thumbnail.At(x*cell+cell/2, y*cell+cell/2) }
	assert.Equal(t, at(3, 1), at(4, 1), "two boxes")
	assert.NotEqual(t, at(3, 1), at(3, 2), "a box and the floor")
}

func TestTheDescriptionFitsTheLog(t *testing.T) {
	g := gametest.Start(t, game.New(level.Builtin()))
	moves, _ := level.Solve(level.Builtin()[0].Rows)
	walk(g, moves)
	gametest.Ask(g, game.Get, bus.None{})
	g.Quit()
	outlinetest.Check(t, game.New(level.Builtin()), g.Dir())
}
