package game_test

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/arena/bot"
	"github.com/reprise/reprise/examples/arena/game"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/outlinetest"
	"github.com/reprise/reprise/lifecycle"
)

var (
	none  = bus.None{}
	west  = game.Vec{X: -1}
	east  = game.Vec{X: 1}
	start = game.Vec{X: 150, Y: 300} // the pit's entrance
)

// stagehand puts monsters and items where a test wants them.
type stagehand struct{}

type props struct {
	Monsters []game.Monster
	Items    []game.Item
}

var place = bus.NewCommand[props]("test", "place")

func (*stagehand) place(ctx *lifecycle.Context, p props) (err error) {
	for i := 0; i < len(p.Monsters) && err == nil; i++ {
		err = ctx.Move(lifecycle.Spawn(ctx, new(p.Monsters[i])).SaveID, game.Pit)
	}
	for i := 0; i < len(p.Items) && err == nil; i++ {
		err = ctx.Move(lifecycle.Spawn(ctx, new(p.Items[i])).SaveID, game.Pit)
	}
	return err
}

func arena(monsters int) *lifecycle.Game {
	g := game.New(&game.Config{Monsters: monsters})
	g.Modules = []lifecycle.Module{{
		Name:  "test",
		Types: []lifecycle.Type{lifecycle.Define[stagehand]("stagehand", lifecycle.Handle(place, (*stagehand).place))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, [16]byte{1}, &stagehand{})
			return nil
		},
	}}
	return g
}

func monster(breed game.Breed, distance float64) game.Monster {
	at := start.Plus(east.Times(distance))
	return game.Monster{Breed: breed, At: at, Goal: at, Health: breed.Health()}
}

func look(g *gametest.Game) game.Sight { return gametest.Ask(g, game.Look, none) }

func play(t *testing.T, g *gametest.Game, span time.Duration) {
	for range span / bot.Pace {
		require.NoError(t, bot.Turn(t.Context(), g))
		g.Advance(bot.Pace)
	}
}

func TestHeroWalksAtOneSpeedAndStopsAtTheWall(t *testing.T) {
	g := gametest.Start(t, arena(0))
	gametest.Send(g, game.Steer, game.Vec{X: 300, Y: 400})
	g.Tick(60)
	assert.InDelta(t, 190, look(g).At.Distance(start), 0.001)
	g.Advance(10 * time.Second)
	assert.Equal(t, game.Vec{X: 936, Y: 576}, look(g).At)
}

func TestStrikeHitsWhatIsInReachAndThenCoolsDown(t *testing.T) {
	g := gametest.Start(t, arena(0))
	gametest.Send(g, place, props{Monsters: []game.Monster{monster(game.Rat, 40), monster(game.Ogre, 60), monster(game.Rat, 400)}})
	gametest.Send(g, game.Strike, none)

	gametest.Expect(g, game.Killed, game.Encounter{Breed: game.Rat, At: game.Vec{X: 216, Y: 300}})
	left := gametest.All[game.Monster](g)
	require.Len(t, left, 2)
	assert.Equal(t, []int{50, 10}, []int{left[0].Health, left[1].Health})
	assert.ErrorIs(t, gametest.Try(g, game.Strike, none), bus.ErrRefused)
	g.Tick(game.StrikeTicks)
	gametest.Send(g, game.Strike, none)
}

func TestCrowdLandsOneBiteAtATimeUntilTheHeroFalls(t *testing.T) {
	g := gametest.Start(t, arena(0))
	gametest.Send(g, place, props{
		Monsters: []game.Monster{monster(game.Ogre, 5), monster(game.Ogre, -5)},
		Items:    []game.Item{{Kind: game.Blade, Power: 7, At: start}},
	})
	g.Tick(2)
	assert.Equal(t, []int{80, 17}, []int{look(g).Health, look(g).Damage})

	for look(g).Falls == 0 {
		require.Less(t, g.Now(), time.Minute)
		g.Tick(10)
	}
	gametest.Expect(g, game.Fell, none)
	assert.Equal(t, []int{game.FullHealth, 10}, []int{look(g).Health, look(g).Damage})
	assert.Empty(t, gametest.All[game.Item](g), "the blade is lost")
}

func TestHeldItemsFollowTheHeroAndOthersRot(t *testing.T) {
	g := gametest.Start(t, arena(0))
	gametest.Send(g, place, props{Items: []game.Item{
		{Kind: game.Blade, Power: 3, At: start}, {Kind: game.Blade, Power: 9, At: start}, {Kind: game.Blade, Power: 5, At: start},
		{Kind: game.Potion, Power: 15, At: start},
	}})
	g.Advance(13 * time.Second)
	held := gametest.IDs[game.Item](g)
	require.Len(t, held, 2)

	g.LoadScene(game.Camp)
	g.Restart(arena(0))
	inventory := gametest.Only[game.Hero](g).Inventory
	assert.Equal(t, held[0], inventory.Blade.SaveID)
	assert.Equal(t, []lifecycle.Ref[game.Item]{{SaveID: held[1]}}, inventory.Potions)
	assert.Equal(t, 19, look(g).Damage)
}

func TestPotionHealsOnceAndOnlyTheHurt(t *testing.T) {
	g := gametest.Start(t, arena(0))
	gametest.Send(g, place, props{Items: []game.Item{{Kind: game.Potion, Power: 15, At: start}}})
	g.Tick(1)
	assert.ErrorContains(t, gametest.Try(g, game.Drink, none), "not hurt")

	gametest.Send(g, place, props{Monsters: []game.Monster{monster(game.Ogre, 5)}})
	g.Tick(1)
	gametest.Send(g, game.Drink, none)
	assert.Equal(t, 95, look(g).Health)
	assert.Empty(t, gametest.All[game.Item](g))
	assert.ErrorContains(t, gametest.Try(g, game.Drink, none), "the bag is empty")
}

func TestGateLeadsToTheCampAndThePitWaits(t *testing.T) {
	g := gametest.Start(t, arena(5))
	monsters := gametest.IDs[game.Monster](g)
	gametest.Send(g, game.Steer, west)
	g.Advance(time.Second)
	assert.Equal(t, game.Camp, look(g).Scene)
	assert.Zero(t, look(g).Monsters)

	gametest.Send(g, game.Steer, east)
	g.Advance(2 * time.Second)
	assert.Equal(t, game.Pit, look(g).Scene)
	assert.Equal(t, monsters, gametest.IDs[game.Monster](g))
	assert.ErrorContains(t, gametest.Try(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "moon"}), "the game has camp, pit")
}

func TestLosingFocusPausesEvenThroughALoad(t *testing.T) {
	g := gametest.Start(t, arena(5))
	g.Save("first")
	require.NoError(t, application.PublishFocus(t.Context(), g, false))
	g.Load("first")
	before := gametest.All[game.Monster](g)
	g.Advance(time.Minute)
	assert.Equal(t, before, gametest.All[game.Monster](g))
	assert.ErrorContains(t, gametest.Try(g, game.Strike, none), "paused")

	require.NoError(t, application.PublishFocus(t.Context(), g, true))
	g.Tick(5)
	assert.NotEqual(t, before, gametest.All[game.Monster](g))
}

func TestVolumeOutlivesLoadsAndRestarts(t *testing.T) {
	g := gametest.Start(t, arena(0))
	g.Save("loud")
	gametest.Send(g, game.SetVolume, game.Volume{Level: new(0.25)})
	assert.ErrorIs(t, gametest.Try(g, game.SetVolume, game.Volume{Level: new(2.0)}), bus.ErrBadPayload)
	assert.ErrorIs(t, gametest.Try(g, game.SetVolume, game.Volume{}), bus.ErrBadPayload)
	g.Restart(arena(0), gametest.Load("loud"))
	assert.Equal(t, 0.25, look(g).Volume)
}

func TestRallyMovesOneBreed(t *testing.T) {
	g := gametest.Start(t, arena(0))
	gametest.Send(g, place, props{Monsters: []game.Monster{monster(game.Rat, 400), monster(game.Wolf, 400)}})
	corner := game.Vec{X: 900, Y: 50}
	gametest.Send(g, game.Rally, game.Order{Breed: game.Wolf, To: corner})
	monsters := gametest.All[game.Monster](g)
	assert.Equal(t, []game.Vec{monsters[0].At, corner}, []game.Vec{monsters[0].Goal, monsters[1].Goal})
	assert.ErrorIs(t, gametest.Try(g, game.Rally, game.Order{Breed: "cat"}), bus.ErrBadPayload)
}

func TestBotKillsLootsAndNeverEmptiesThePit(t *testing.T) {
	g := gametest.Start(t, arena(game.DefaultMonsters))
	play(t, g, 12*time.Second)
	assert.Greater(t, look(g).Kills, 10)
	assert.NotEmpty(t, gametest.Heard(g, game.Taken))
	assert.NotZero(t, look(g).Monsters)
}

func TestLoadedGamePlaysOutAsTheSavedOneDid(t *testing.T) {
	g := gametest.Start(t, arena(game.DefaultMonsters))
	play(t, g, 3*time.Second)
	g.Save("middle")
	play(t, g, 3*time.Second)
	hero, monsters, items := gametest.Only[game.Hero](g), gametest.All[game.Monster](g), gametest.All[game.Item](g)

	g.Restart(arena(game.DefaultMonsters), gametest.Load("middle"))
	play(t, g, 3*time.Second)
	assert.Equal(t, hero, gametest.Only[game.Hero](g))
	assert.Equal(t, monsters, gametest.All[game.Monster](g))
	assert.Equal(t, items, gametest.All[game.Item](g))
}

func TestNumberOfMonstersComesFromTheLog(t *testing.T) {
	g := gametest.Start(t, arena(30))
	g.Tick(10)
	assert.Equal(t, 30, look(g).Monsters)
	g.Restart(arena(32))
	g.Advance(1500 * time.Millisecond)
	assert.Equal(t, 32, look(g).Monsters, "a saved pit fills up to the new number")
	g.Quit()
	gametest.VerifyLogs(t, arena(1), g.Dir())
}

func TestPictureAndThumbnailShowTheScene(t *testing.T) {
	g := gametest.Start(t, arena(7))
	var picture struct {
		Circles []struct{} `xml:"circle"`
	}
	require.NoError(t, xml.NewDecoder(strings.NewReader(g.Picture())).Decode(&picture))
	assert.Len(t, picture.Circles, 7+2, "the monsters, the gate and the hero")

	g.Save("slot")
	for _, meta := range gametest.Ask(g, lifecycle.ListSaves, lifecycle.ListRequest{Thumbnails: true}) {
		thumbnail, err := png.Decode(bytes.NewReader(meta.Thumbnail))
		require.NoError(t, err)
		assert.Equal(t, game.HeroColor, thumbnail.At(int(start.X)/8, int(start.Y)/8))
		assert.JSONEq(t, "0", string(meta.Custom["kills"]))
		return
	}
	t.Error("no slot is listed")
}

func TestTheDescriptionFitsTheLog(t *testing.T) {
	g := gametest.Start(t, arena(game.DefaultMonsters))
	play(t, g, 3*time.Second)
	g.Quit()
	outlinetest.Check(t, arena(game.DefaultMonsters), g.Dir())
}
