package codec_test

import (
	"bytes"
	mathrand "math/rand"
	"math/rand/v2"
	"reflect"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

type Pouch struct {
	Coins []int
	Notes map[string][]string
}

type Nested struct {
	Pouch
	Flat    Point
	Rows    [][]byte
	Pouches []Pouch
	Fixed   [2]Pouch
	ByPlace map[Point]*Pouch
	Boxed   map[int8][1]Pouch
	Twice   **Pouch
}

// wipe zeroes all the memory that v leads to.
func wipe(v reflect.Value) {
	was := reflect.New(v.Type()).Elem()
	if was.Set(v); v.CanSet() && (v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice || v.Kind() == reflect.Map) {
		v.SetZero() // first, since it may lead back here
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !was.IsNil() {
			wipe(was.Elem())
		}
	case reflect.Slice:
		for i := range was.Len() {
			wipe(was.Index(i))
		}
	case reflect.Array:
		for i := range v.Len() {
			wipe(v.Index(i))
		}
	case reflect.Map:
		var values []reflect.Value
		for _, value := range was.Seq2() {
			values = append(values, value)
		}
		was.Clear()
		for _, value := range values {
			wipe(value)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanInterface() {
				wipe(field)
			}
		}
	}
	if v.CanSet() {
		v.SetZero()
	}
}

func take(t testing.TB, s *codec.Still, value any) {
	t.Helper()
	require.NoError(t, s.Take(planOf(value), value))
}

func requireStill[T any](t *testing.T, original *T) {
	t.Helper()
	var s codec.Still
	want := encode(t, original)
	take(t, &s, original)
	require.True(t, s.Shows(original))
	wipe(reflect.ValueOf(original))
	require.True(t, bytes.Equal(want, s.Encode()))
}

func TestAStillEncodesAsItsValueDid(t *testing.T) {
	for seed := range int64(20) {
		value, ok := quick.Value(reflect.TypeFor[Nested](), mathrand.New(mathrand.NewSource(seed)))
		require.True(t, ok)
		requireStill(t, new(value.Interface().(Nested)))
	}
	requireStill(t, &Nested{})
	requireStill(t, &Nested{Pouch: Pouch{[]int{}, map[string][]string{}}})
	requireStill(t, &struct {
		Rand  *rand.PCG
		Owner []Ref[Point]
	}{rand.NewPCG(1, 2), []Ref[Point]{{state.IDFor("owner")}}})
}

func TestAStillOfAnUnchangedValueKeepsItsEncoding(t *testing.T) {
	for _, value := range []any{monster(), &Hero{Bag: []Thing{&Sword{}}}} {
		var s codec.Still
		take(t, &s, value)
		first := s.Encode()
		take(t, &s, value)
		assert.Same(t, &first[0], &s.Encoded()[0])
	}
}

func TestTakingAStillLeavesThePackingForLater(t *testing.T) {
	type World struct {
		Hero   Hero
		Chunks map[Point]*[]Tile
	}
	world := &World{Hero{Bag: []Thing{&Sword{}}}, map[Point]*[]Tile{{1, 2}: new(tiles(1000)), {3, 4}: new(tiles(2000))}}
	var s codec.Still
	spellings = 0
	take(t, &s, world)
	assert.Zero(t, spellings)
	assert.Nil(t, s.Encoded())
	requireStill(t, world)
}

func TestAStillSeesAChangeInWhatIsShared(t *testing.T) {
	held := &struct{ Bag, Held *Sword }{&Sword{}, &Sword{}}
	var s codec.Still
	take(t, &s, held)
	held.Held = held.Bag
	assert.False(t, s.Shows(held))
	take(t, &s, held)
	assert.Equal(t, encode(t, held), s.Encode())

	meals := &[]Meal{&Bread{}}
	assert.ErrorContains(t, s.Take(planOf(meals), meals), "is no case")
}

type panicking struct{ N int }

func (panicking) MarshalBinary() ([]byte, error) { panic("no") }

func TestAStillWhoseMarshalerPanickedShowsNothing(t *testing.T) {
	var s codec.Still
	value := &struct {
		Far [8192]byte
		P   *panicking
	}{P: &panicking{}}
	require.Panics(t, func() { _ = s.Take(planOf(value), value) })
	value.P = nil
	assert.False(t, s.Shows(value))
	assert.Nil(t, s.Encode())
}
