package codec_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
)

func TestPointersToOneValueComeBackAsOne(t *testing.T) {
	sword := &Sword{Edge: 1}
	hero := Hero{Bag: []Thing{sword, Quiver{sword}}, Held: sword, ByName: map[string]Thing{"b": sword, "a": Quiver{sword}}}
	assert.Contains(t, toJSON(t, encode(t, &hero)), `"Held":{"sword":{"$ref":".Bag[0].sword"}}`)
	back := roundTrip(t, hero)
	for _, same := range []Thing{back.Held, back.Bag[1].(Quiver).Best, back.ByName["b"], back.ByName["a"].(Quiver).Best} {
		assert.Same(t, back.Bag[0], same)
	}
}

func TestPointersToFieldsAndItemsComeBackThere(t *testing.T) {
	type World struct {
		At       *Tile
		Height   *int16
		Tiles    []Tile
		Home     Point
		Target   *Point
		Stock    map[string]int
		SameMap  map[string]int
		ByCorner map[Point]*Tile
	}
	w := &World{Tiles: tiles(100), Stock: map[string]int{}}
	w.At, w.Height, w.Target, w.SameMap, w.ByCorner = &w.Tiles[42], &w.Tiles[7].Height, &w.Home, w.Stock, map[Point]*Tile{{}: &w.Tiles[0]}
	back := roundTrip(t, w)
	assert.Same(t, &back.Tiles[42], back.At)
	assert.Same(t, &back.Tiles[7].Height, back.Height)
	assert.Same(t, &back.Tiles[0], back.ByCorner[Point{}])
	assert.Same(t, &back.Home, back.Target)
	back.Stock["wood"] = 1
	assert.Equal(t, 1, back.SameMap["wood"])

	assert.True(t, planOf(w).PointsIntoItself(w))
	w.Target = &Point{}
	assert.False(t, planOf(w).PointsIntoItself(w))
}

func TestChainsAndCyclesMayHaveAnyLength(t *testing.T) {
	type Link struct {
		N          int
		Next, Back *Link
	}
	const length = 20_000
	first := &Link{}
	last := first
	for n := 1; n < length; n++ {
		last.Next = &Link{N: n, Back: last}
		last = last.Next
	}
	last.Next, first.Back = first, last
	assert.Less(t, len(encode(t, first)), 100*length)
	back := roundTrip(t, first)
	at := back
	for n := range length {
		require.True(t, at.N == n && at.Next.Back == at, n)
		at = at.Next
	}
	assert.Same(t, back, at)
	roundTrip(t, chain(5000))
}

func TestANetworkIsStoredWhereItsListIs(t *testing.T) {
	type Room struct{ Doors []*Room }
	rooms := make([]*Room, 3000)
	for i := range rooms {
		rooms[i] = &Room{}
	}
	for i, r := range rooms {
		r.Doors = []*Room{rooms[(i+1)%len(rooms)]}
	}
	text, _, err := codec.Field(encode(t, &struct{ Rooms []*Room }{rooms}), ".Rooms[2000].Doors[0]")
	require.NoError(t, err)
	assert.JSONEq(t, `{"$ref":".Rooms[2001]"}`, string(text))
}

func TestAPointerToNilIsNotNil(t *testing.T) {
	value := struct {
		List  *[]int
		Twice **Point
	}{new([]int), new(*Point)}
	assert.JSONEq(t, `{"List":{"$pointer":null},"Twice":{"$pointer":null}}`, toJSON(t, encode(t, value)))
	assert.Equal(t, value, roundTrip(t, value))
}

func TestSharingThatCannotBeStoredIsAnError(t *testing.T) {
	point := &Point{}
	_, err := types.Encode(map[float64]*Point{math.NaN(): point, -math.NaN(): point})
	require.ErrorContains(t, err, "no path could tell them apart")
	_, err = types.Encode([]*Node{chain(5000)})
	assert.ErrorContains(t, err, "keep all of it in a struct")
}

func TestAValueThatOnlyItsOwnPartsLeadToIsKept(t *testing.T) {
	type Plot struct {
		Next *Plot
		In   *struct{ Plots []Plot }
	}
	field := &struct{ Plots []Plot }{make([]Plot, 3)}
	field.Plots[1].Next, field.Plots[2].In = &field.Plots[2], field
	back := roundTrip(t, struct{ Selected *Plot }{&field.Plots[1]})
	assert.Same(t, &back.Selected.Next.In.Plots[1], back.Selected)
	assert.Same(t, &back.Selected.Next.In.Plots[2], back.Selected.Next)
}

func TestAPointerToAnEmbeddedStructComesBackThere(t *testing.T) {
	type Unit struct {
		HP int
		Point
	}
	type Stock map[string]int
	type World struct {
		Places []*Point
		Unit   *Unit
		Named  Stock
		Plain  map[string]int
	}
	w := World{Unit: &Unit{}, Named: Stock{}}
	w.Places, w.Plain = []*Point{&w.Unit.Point}, w.Named
	back := roundTrip(t, w)
	assert.Same(t, &back.Unit.Point, back.Places[0])
	back.Named["wood"] = 1
	assert.Equal(t, 1, back.Plain["wood"])
}

func TestAPathThatLeadsNowhereIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		`{"Key":{"$ref":".Things[0]"}}`:          "has a pointer to .Things[0], where no codec_test.Point is stored",
		`{"Key":{"$ref":"."}}`:                   "has a pointer to ., where no",
		`{"Key":{"$ref":".Key"}}`:                "has a pointer to .Key, where no",
		`{"Key":{"$ref":".$far[1]"},"$far":[0]}`: "has a pointer to .$far[1], where no",
		`{"Lid":{"$ref":".Key"},"Key":{}}`:       `.Lid holds {"$ref":".Key"}, which is no codec_test.Point`,
	} {
		assert.ErrorContains(t, types.Decode(fromJSON(t, text), new(Chest)), want)
	}
}

func TestMemoryThatTwoValuesShareIsFound(t *testing.T) {
	find := func(values ...any) ([2]codec.Holder, bool) {
		return codec.FindShared(func(yield func(*codec.Plan, any) bool) {
			for _, value := range values {
				if !yield(planOf(value), value) {
					return
				}
			}
		})
	}
	sword, things := &Sword{}, []Thing{Bread{}}
	hero, chest := &Hero{Bag: things, Held: sword, ByName: map[string]Thing{"a": sword}}, &Chest{Things: things}
	_, found := find(hero, chest, &Point{})
	require.False(t, found, "a slice that is only read may be shared")

	for _, c := range []struct {
		other any
		want  [2]codec.Holder
	}{
		{&Chest{Things: []Thing{nil, Quiver{sword}}}, [2]codec.Holder{{0, ".Held.sword"}, {2, ".Things[1].quiver.Best"}}},
		{&Hero{ByName: hero.ByName}, [2]codec.Holder{{0, ".ByName"}, {2, ".ByName"}}},
		{&Chest{Key: &chest.Lid}, [2]codec.Holder{{1, "."}, {2, ".Key"}}},
	} {
		pair, found := find(hero, chest, c.other)
		assert.True(t, found)
		assert.Equal(t, c.want, pair)
	}
}
