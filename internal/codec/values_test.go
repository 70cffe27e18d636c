package codec_test

import (
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strconv"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
)

func TestACaseIsStoredByItsName(t *testing.T) {
	hero := Hero{Bag: []Thing{&Sword{Edge: 2}, Bread{3}, nil, (*Sword)(nil)}, Held: Count(7)}
	assert.JSONEq(t, `{"Bag":[{"sword":{"Edge":2,"Wear":0}},{"bread":{"Slices":3}},null,{"sword":null}],"Held":{"count":7},"ByName":null}`, toJSON(t, encode(t, &hero)))
	assert.Equal(t, hero, roundTrip(t, hero))
}

func TestACaseThatIsNotListedIsNamed(t *testing.T) {
	_, err := types.Encode(&Hero{ByName: map[string]Thing{"lunch": &Chest{Things: []Thing{nil, &Bread{}}}}})
	require.EqualError(t, err, "the field .ByName.lunch.chest.Things[1] holds a *codec_test.Bread, which is no case of codec_test.Thing: use a codec_test.Bread, which is one, or add this to the game's Cases")

	err = types.Decode(fromJSON(t, `{"Bag":[{"wand":{"Charges":2}}]}`), new(Hero))
	var unknown *codec.UnknownCase
	require.ErrorAs(t, err, &unknown)
	assert.Equal(t, "wand", unknown.Name)
	assert.ErrorContains(t, err, `.Bag[0] holds the case "wand", which this build does not list for codec_test.Thing: it has bread, chest, count, quiver, sword`)
}

func TestASpellingOutlivesItsNumber(t *testing.T) {
	type Land struct {
		One    Kind
		Few    []Kind
		Many   []Kind
		Tiles  []Tile
		Counts map[Kind]int
		Fixed  [2]Kind
	}
	land := func(water, rock Kind) Land {
		l := Land{One: water, Few: []Kind{rock, 200}, Many: make([]Kind, 20), Tiles: make([]Tile, 20), Counts: map[Kind]int{rock: 4}, Fixed: [2]Kind{1: water}}
		l.Many[3], l.Many[4], l.Tiles[19].Kind = water, 200, rock
		return l
	}
	before := encode(t, land(1, 2))
	assert.Contains(t, toJSON(t, before), `"Few":["rock",200]`, "a number with no name stays a number")
	old, err := types.EncodeFormat1(land(1, 2))
	require.NoError(t, err)
	var fromNumbers Land
	require.NoError(t, types.Decode(old, &fromNumbers))
	assert.Equal(t, land(1, 2), fromNumbers)

	defer func(was []string) { kinds = was }(kinds)
	kinds = []string{"grass", "lava", "rock", "ice", "water"}
	var back Land
	require.NoError(t, types.Decode(before, &back))
	assert.Equal(t, land(4, 2), back)
	assert.Equal(t, before, encode(t, back))

	kinds = []string{"grass", "rock"}
	assert.ErrorContains(t, types.Decode(encodeWith(t, []string{"grass", "water"}, Land{Tiles: append(make([]Tile, 20), Tile{Kind: 1})}), new(Land)),
		`.Tiles[20].Kind holds "water", which is no codec_test.Kind: no such kind`)
}

func encodeWith(t *testing.T, names []string, value any) []byte {
	defer func(was []string) { kinds = was }(kinds)
	kinds = names
	return encode(t, value)
}

func TestASpellingThatLosesSomethingIsNotUsed(t *testing.T) {
	value := struct {
		Versions []Version
		Address  netip.Addr
	}{[]Version{{1, 2}, {1, 12}}, netip.MustParseAddr("192.0.2.1")}
	assert.JSONEq(t, `{"Versions":["1.2",{"Major":1,"Minor":12}],"Address":"192.0.2.1"}`, toJSON(t, encode(t, value)))
	assert.Equal(t, value, roundTrip(t, value))
}

func TestAnyTimeComesBack(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	cet, err := time.LoadLocation("CET")
	require.NoError(t, err)
	for _, when := range []time.Time{
		{}, time.Time{}.In(paris), time.Now().UTC(), time.Date(12000, 1, 2, 3, 4, 5, 6, time.UTC), time.Date(-44, 3, 15, 0, 0, 0, 0, paris),
		time.Date(2026, 1, 1, 0, 0, 0, 0, paris), time.Date(2026, 1, 1, 0, 0, 0, 0, cet), time.Date(2026, 1, 1, 0, 0, 0, 0, time.FixedZone("CET", 3600)),
		time.Date(2026, 1, 1, 0, 0, 0, 0, time.FixedZone("far", 100*3600+1)), time.Unix(1<<60, 0).UTC(),
	} {
		back := *roundTrip(t, &when)
		assert.Equal(t, when.Round(0).String(), back.String())
		assert.Equal(t, when.Round(0).AddDate(0, 6, 0).String(), back.AddDate(0, 6, 0).String(), "it keeps its summer time")
	}
}

func TestALocalTimeIsStoredByItsOffset(t *testing.T) {
	when := time.Unix(1e9, 0)
	assert.JSONEq(t, strconv.Quote(when.Format(time.RFC3339)), toJSON(t, encode(t, when)))
	assert.True(t, when.Equal(roundTrip(t, when)))
}

// tech and spell are spelled by their names, and hold more than that.
type (
	tech struct {
		Name  string
		Needs *tech
	}
	spell struct {
		Name string
		Cast func()
	}
)

func (t tech) MarshalText() ([]byte, error)      { return []byte(t.Name), nil }
func (t *tech) UnmarshalText(text []byte) error  { t.Name = string(text); return nil }
func (s spell) MarshalText() ([]byte, error)     { return []byte(s.Name), nil }
func (s *spell) UnmarshalText(text []byte) error { s.Name = string(text); return nil }

func TestASpellingDoesNotStandInForPointersOrForWhatCannotBeSaved(t *testing.T) {
	ring := &tech{Name: "wheel"}
	ring.Needs = ring
	back := roundTrip(t, struct{ Known *tech }{ring})
	assert.Same(t, back.Known, back.Known.Needs)
	require.ErrorContains(t, types.Check(reflect.TypeFor[spell]()), "spell.Cast is a func")
	require.ErrorContains(t, types.Check(reflect.TypeFor[struct{ Gold *big.Float }]()), ".Gold is a big.Float, whose text loses its precision")
	third := struct{ Share *big.Rat }{big.NewRat(1, 3)}
	assert.Equal(t, third, roundTrip(t, third))
}

func TestNaNKeysComeBackInOneOrder(t *testing.T) {
	nans := func() map[float64]string {
		return map[float64]string{math.NaN(): "a", math.Inf(1) - math.Inf(1): "b", -math.NaN(): "b", 1: "c"}
	}
	assert.Len(t, roundTrip(t, nans()), 4)
	for range 20 {
		assert.JSONEq(t, `{"$map":[[1.0,"c"],[{"$float":"NaN"},"a"],[{"$float":"NaN"},"b"],[{"$float":"NaN"},"b"]]}`, toJSON(t, encode(t, nans())))
	}
}

func TestAnEmbeddedPointerComesBackNilOrNot(t *testing.T) {
	for _, value := range []Deep{{}, {Sparse: &Sparse{}}, {Sparse: &Sparse{N: 3}}} {
		assert.Equal(t, value, roundTrip(t, value))
	}
}

func TestEmbeddedPointersOfFormat1StillLoad(t *testing.T) {
	type Name struct{ Name string }
	type Both struct {
		*Name
		Embeds Embeds
		Tuple  Tuple
	}
	value := Both{&Name{"ann"}, Embeds{Deep: &Deep{&Sparse{N: 1}, Point{2, 3}}}, Tuple{Z: 1, Pouch: &Pouch{Coins: []int{4}}, A: "a"}}
	old, err := types.EncodeFormat1(&value)
	require.NoError(t, err)
	require.Contains(t, toJSON(t, old), `"Tuple":[1,[4],null,"a"]`)
	var back Both
	require.NoError(t, types.Decode(old, &back))
	assert.Equal(t, value, back)
	assert.Equal(t, value, roundTrip(t, value))
}

func TestAWrapperIsStoredAsItsPlainData(t *testing.T) {
	type World struct{ Units Store }
	before, after := World{Store{map[int]Point{7: {1, 2}}}}, World{Store{map[int]Point{7: {1, 3}}}}
	assert.Equal(t, before, roundTrip(t, before))
	changes, err := codec.Diff(encode(t, &before), encode(t, &after))
	require.NoError(t, err)
	assert.Equal(t, []codec.Change{{Field: ".Units[0].At.Y", From: []byte("2"), To: []byte("3")}}, changes)
	assert.ErrorContains(t, types.Decode(fromJSON(t, `{"Units":[{},{}]}`), new(World)), ".Units is refused by the UnmarshalState of codec_test.Store: an ID is used twice")
}

// careless writes its map in whatever order that comes.
type careless map[int]bool

func (c careless) MarshalBinary() (data []byte, _ error) {
	for key := range c {
		data = fmt.Append(data, key)
	}
	return data, nil
}

func TestAMarshalerThatIsNotDeterministicIsNamed(t *testing.T) {
	value := &struct {
		Units Store
		Sets  []careless
	}{Store{map[int]Point{1: {}, 2: {}}}, []careless{{1: true}}}
	require.NoError(t, planOf(value).Steady(value))
	value.Sets = append(value.Sets, careless{1: true, 2: true, 3: true, 4: true})
	assert.ErrorContains(t, planOf(value).Steady(value), "the field .Sets[1] is a codec_test.careless, whose MarshalBinary is not deterministic")
}
