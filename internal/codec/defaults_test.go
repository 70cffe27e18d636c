package codec_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func decodeWith[T any](t *testing.T, data []byte, values ...any) *T {
	t.Helper()
	defaults, err := types.NewDefaults(values...)
	require.NoError(t, err)
	target := new(T)
	require.NoError(t, planOf(target).Decode(data, target, defaults))
	return target
}

type Settings struct {
	Volume int
	Keys   map[string]string
	At     Point
	Maybe  *Point
	Hands  [2]Point
	Path   []Point
	Marks  map[string]Point
	Held   Thing
	Hints  int `json:",omitempty"`
}

func TestDefaultsFillOnlyAbsentFieldsAtAnyDepth(t *testing.T) {
	defaults := &Settings{Volume: 5, Keys: map[string]string{"jump": "space"}, At: Point{1, 2}, Maybe: &Point{3, 4}, Hands: [2]Point{{5, 6}, {7, 8}}, Held: &Sword{9, 10}}
	stored := fromJSON(t, `{"Volume":0,"Keys":{"fire":"x"},"At":{"X":0},"Maybe":{"Y":0},"Hands":[{"X":0},{"Y":0}],"Path":[{}],"Held":{"sword":{"Wear":0}}}`)
	assert.Equal(t, &Settings{
		Keys: map[string]string{"fire": "x"}, At: Point{0, 2}, Maybe: &Point{3, 0}, Hands: [2]Point{{0, 6}, {7, 0}}, Path: []Point{{}}, Held: &Sword{9, 0},
	}, decodeWith[Settings](t, stored, defaults))

	absent := decodeWith[Settings](t, fromJSON(t, `{}`), defaults)
	assert.Equal(t, defaults, absent)
	absent.Keys["jump"] = "w"
	assert.Equal(t, "space", defaults.Keys["jump"])
	assert.Zero(t, *decodeWith[Settings](t, encode(t, Settings{}), defaults), "a saved zero is not an absent field")
}

func TestItemsTakeTheDefaultsOfTheirType(t *testing.T) {
	stored := fromJSON(t, `{"Path":[{"X":9}],"Marks":{"a":{}},"Held":{"sword":{}}}`)
	assert.Equal(t, &Settings{At: Point{7, 2}, Hands: [2]Point{{1, 2}, {1, 2}}, Path: []Point{{9, 2}}, Marks: map[string]Point{"a": {1, 2}}, Held: &Sword{Edge: 3}},
		decodeWith[Settings](t, stored, &Settings{At: Point{X: 7}}, &Point{1, 2}, new(&Sword{Edge: 3})))

	type oldPoint struct{ X int }
	packed := encode(t, &struct{ Path []oldPoint }{append(make([]oldPoint, 99), oldPoint{5})})
	assert.Equal(t, Point{5, 2}, decodeWith[Settings](t, packed, &Point{1, 2}).Path[99])
}

func TestADefaultThatCouldNeverApplyIsRefused(t *testing.T) {
	_, err := types.NewDefaults(&struct{ Inner *Settings }{&Settings{Hints: 3}})
	assert.ErrorContains(t, err, ".Inner.Hints has a default, but its tag leaves a zero out of saves")
}

func TestDefaultsReachEmbeddedStructsAndAbsentArrays(t *testing.T) {
	type Unit struct {
		HP int
		Point
		Hands [2]Point
	}
	assert.True(t, planOf(new(struct{ Point })).Stores(reflect.TypeFor[Point]()))
	assert.Equal(t, &Unit{Point: Point{9, 2}, Hands: [2]Point{{1, 2}, {1, 2}}}, decodeWith[Unit](t, fromJSON(t, `{"X":9}`), &Point{1, 2}))
}

func TestAZonedTimeIsNotMixedWithADefault(t *testing.T) {
	type Diary struct {
		When time.Time
		Next [8]string
	}
	when := time.Date(2026, 1, 1, 0, 0, 0, 0, time.FixedZone("CET", 3600))
	defaults := &Diary{time.Now(), [8]string{"a", "b", "c", "d", "e", "f", "g", "h"}}
	assert.Equal(t, &Diary{When: when}, decodeWith[Diary](t, encode(t, &Diary{When: when}), defaults))
}
