package codec_test

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

type Point struct{ X, Y int }

type Ref[T any] struct{ state.SaveID }

// Awkward holds what JSON cannot.
type Awkward struct {
	Tiles           map[Point]string
	ByNumber        map[int8]bool
	ByID            map[state.SaveID]int
	ByText          map[string]int
	Floats          []float64
	Single          float32
	Min             int64
	Max             uint64
	Texts           []string
	When, Never     time.Time
	Nil, Empty      []int
	NilMap, NoPairs map[string]int
	Bytes, NoBytes  []byte
	Fixed           [3]byte
	Grid            [2][2]int
	Rand            *rand.PCG
	RandValue       rand.PCG
	Huge            *big.Int
	ID              state.SaveID
	Owner           Ref[Point]
	Maybe, Not      *Point
}

const guid = "6f1c2a9e-0b7d-4c3e-9a55-1d2e3f405162"

func awkward() *Awkward {
	return &Awkward{
		Tiles:     map[Point]string{{1, 2}: "wall", {-1, 0}: "floor"},
		ByNumber:  map[int8]bool{-128: true, 7: false},
		ByID:      map[state.SaveID]int{state.MustID(guid): 1, {}: 2},
		ByText:    map[string]int{"$bytes": 1, guid: 2, "\xff": 3, "": 4},
		Floats:    []float64{math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1, 0.1, 1e21, math.MaxFloat64, math.SmallestNonzeroFloat64},
		Single:    0.1,
		Min:       math.MinInt64,
		Max:       math.MaxUint64,
		Texts:     []string{"", "a\xff\xc0", "\x00\"<\u2028>🙂", guid, strings.ToUpper(guid), "NaN"},
		When:      time.Date(2026, 3, 4, 5, 6, 7, 8, time.FixedZone("", 5*3600+60)),
		Empty:     []int{},
		NoPairs:   map[string]int{},
		Bytes:     []byte{0, 255},
		NoBytes:   []byte{},
		Fixed:     [3]byte{1, 2, 3},
		Grid:      [2][2]int{{1, 2}, {3, 4}},
		Rand:      rand.NewPCG(1, math.MaxUint64),
		RandValue: *rand.NewPCG(3, 4),
		Huge:      new(big.Int).Lsh(big.NewInt(-3), 100),
		ID:        state.MustID(guid),
		Owner:     Ref[Point]{state.IDFor("owner")},
		Maybe:     &Point{},
	}
}

func planOf(pointer any) *codec.Plan { return types.For(reflect.TypeOf(pointer).Elem()) }

func encode(t testing.TB, v any) []byte {
	t.Helper()
	data, err := types.Encode(v)
	require.NoError(t, err)
	return data
}

func toJSON(t testing.TB, data []byte) string {
	t.Helper()
	text, err := codec.ToJSON(data)
	require.NoError(t, err)
	return string(text)
}

func fromJSON(t testing.TB, text string) []byte {
	t.Helper()
	data, err := codec.FromJSON([]byte(text))
	require.NoError(t, err)
	return data
}

// roundTrip takes v through CBOR and JSON and back.
func roundTrip[T any](t *testing.T, v T) (back T) {
	t.Helper()
	data := encode(t, &v)
	var viaJSON T
	require.NoError(t, types.Decode(fromJSON(t, toJSON(t, data)), &viaJSON))
	require.True(t, bytes.Equal(data, encode(t, &viaJSON)), "JSON changed the state")
	require.NoError(t, types.Decode(data, &back))
	require.True(t, bytes.Equal(data, encode(t, &back)), "decoding changed the state")
	return back
}

func TestAwkwardValuesRoundTrip(t *testing.T) {
	back := roundTrip(t, awkward())
	assert.Equal(t, awkward(), back)
	assert.True(t, math.Signbit(back.Floats[2]))
	assert.True(t, math.IsNaN(roundTrip(t, math.NaN())))
	assert.Equal(t, encode(t, math.NaN()), encode(t, math.Copysign(math.NaN(), -1)), "processors disagree on the sign of a NaN")
}

func TestLargeCollectionsRoundTrip(t *testing.T) {
	items, tiles := make([]int32, 1_000_000), map[Point]bool{}
	for i := range items {
		items[i] = int32(i * 7)
	}
	for i := range 132_000 { // past the library's default limit
		tiles[Point{i, -i}] = true
	}
	assert.Equal(t, items, roundTrip(t, items))
	var back map[Point]bool
	require.NoError(t, codec.Decode(encode(t, tiles), &back))
	assert.Len(t, back, len(tiles))
}

type Node struct {
	Next *Node
	Kids []Node
	By   map[string]*Node
}

func chain(length int) (first *Node) {
	for range length {
		first = &Node{Next: first}
	}
	return first
}

func TestEndlessSlicesAndDeepNestingAreErrors(t *testing.T) {
	kids, boxed, deep := make([]Node, 2), []any{nil}, Node{}
	kids[0].Kids, kids[1].Kids, boxed[0] = kids, kids, boxed
	for range codec.MaxDepth / 2 {
		deep = Node{Kids: []Node{deep}}
	}
	deepRaw := cbor.RawMessage(append(bytes.Repeat([]byte{0x81}, codec.MaxDepth+1), 0))
	for _, v := range []any{kids, boxed, deepRaw, deep} {
		_, err := types.Encode(v)
		require.ErrorContains(t, err, "nests more than 1000 deep, or has a slice that holds itself")
		buf, err := planOf(&v).Append([]byte("kept"), &v)
		require.Error(t, err)
		require.Equal(t, "kept", string(buf))
	}
	roundTrip(t, deep.Kids[0])
	_, err := codec.FromJSON([]byte(strings.Repeat("[", 1_000_000)))
	assert.ErrorContains(t, err, "nests more than")
}

func TestAppendKeepsWhatWasThere(t *testing.T) {
	buf, err := planOf(awkward()).Append([]byte("kept"), awkward())
	require.NoError(t, err)
	assert.Equal(t, "kept"+string(encode(t, awkward())), string(buf))
}

func TestDecodeNamesWhatDoesNotFit(t *testing.T) {
	type Item struct {
		Name  string
		Count int8
		Pos   [2]float64
		Owner state.SaveID
	}
	type Bag struct {
		Items []Item
		At    map[Point]*Item
	}
	for text, want := range map[string]string{
		`{"Gold":1}`:                                     ".Gold is not a field of codec_test.Bag",
		`{"items":[]}`:                                   ".items is not a field",
		`{"Items":[{},{"Title":"a"}]}`:                   ".Items[1].Title is not a field",
		`{"Items":[{"Count":300}]}`:                      ".Items[0].Count holds 300, which is no int8",
		`{"Items":[{"Name":4}]}`:                         ".Items[0].Name holds 4, which is no string",
		`{"Items":[{"Pos":[1,2,3]}]}`:                    ".Items[0].Pos has 3 items",
		`{"Items":[{"Owner":"ann"}]}`:                    "want a SaveID",
		`{"At":{"$map":[[{"X":1,"Y":2},{"Weight":1}]]}}`: `.At[{"X":1,"Y":2}].Weight is not a field`,
		`[1]`: "field . holds [1]",
	} {
		assert.ErrorContains(t, codec.Decode(fromJSON(t, text), new(Bag)), want, text)
	}
	assert.ErrorContains(t, codec.Decode([]byte{0x9b, 0, 0, 0, 0, 0x7f, 0, 0, 0}, new([]int)), "not valid CBOR")
	assert.ErrorContains(t, codec.Decode(nil, new(Bag)), "not valid CBOR")
	assert.Error(t, codec.Decode([]byte{0xa0}, Bag{}))
}

func TestDecodeSharesNoMemory(t *testing.T) {
	var back Awkward
	data := encode(t, awkward())
	require.NoError(t, codec.Decode(data, &back))
	clear(data)
	assert.Equal(t, awkward(), &back)
}

// Monster takes about 200 bytes as JSON.
type Monster struct {
	Name, Kind    string
	Pos, Velocity struct{ X, Y float64 }
	Health, Level int
	Angry         bool
	Items         []int
}

func monster() *Monster {
	m := &Monster{Name: "monster 48213", Kind: "goblin", Health: 87, Level: 12, Angry: true, Items: []int{3, 141, 59}}
	m.Pos.X, m.Pos.Y, m.Velocity.X, m.Velocity.Y = 512.3391827364, 88.120394857, -0.73829104, 1.5
	return m
}

func BenchmarkAppend(b *testing.B) {
	m, plan, buf := monster(), planOf(monster()), make([]byte, 0, 1024)
	for b.Loop() {
		if _, err := plan.Append(buf, m); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkTake(b *testing.B) {
	m, plan := monster(), planOf(monster())
	var s codec.Still
	for b.Loop() {
		if m.Health++; s.Take(plan, m) != nil {
			b.Fatal("cannot take it")
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	data := encode(b, monster())
	for b.Loop() {
		if codec.Decode(data, new(Monster)) != nil {
			b.Fatal("cannot decode")
		}
	}
}

func BenchmarkToJSON(b *testing.B) {
	data := encode(b, monster())
	for b.Loop() {
		if _, err := codec.ToJSON(data); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkFromJSON(b *testing.B) {
	text := []byte(toJSON(b, encode(b, monster())))
	for b.Loop() {
		if _, err := codec.FromJSON(text); err != nil {
			b.Fatal(err)
		}
	}
}
