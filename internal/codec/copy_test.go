package codec_test

import (
	"math/big"
	mathrand "math/rand"
	"math/rand/v2"
	"reflect"
	"testing"
	"testing/quick"
	"time"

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
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			wipe(v.Elem())
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			wipe(v.Index(i))
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			wipe(value)
		}
		v.Clear()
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

func requireCopied[T any](t *testing.T, original *T) {
	t.Helper()
	require.True(t, planOf(original).Copyable())
	want, clone := encode(t, original), planOf(original).Copy(original)
	require.Equal(t, want, encode(t, original))
	wipe(reflect.ValueOf(original))
	require.Equal(t, want, encode(t, clone))
}

func TestACopyEncodesAsItsOriginalDid(t *testing.T) {
	for seed := range int64(20) {
		value, ok := quick.Value(reflect.TypeFor[Nested](), mathrand.New(mathrand.NewSource(seed)))
		require.True(t, ok)
		requireCopied(t, new(value.Interface().(Nested)))
	}
	requireCopied(t, &Nested{})
	requireCopied(t, &Nested{Pouch: Pouch{[]int{}, map[string][]string{}}})
	requireCopied(t, &struct {
		Rand  *rand.PCG
		Owner []Ref[Point]
	}{rand.NewPCG(1, 2), []Ref[Point]{{state.IDFor("owner")}}})
}

type judged struct{ N int }

func (judged) IsZero() bool { return false }

func TestWhatOnlyTheEncoderCanReadIsNotCopied(t *testing.T) {
	assert.False(t, codec.For(reflect.TypeFor[struct{ When time.Time }]()).Copyable(), "encoding it can fail")
	assert.False(t, planOf(new(Node)).Copyable(), "it can refer to itself")
	assert.False(t, planOf(new(struct{ Sums map[string]*big.Int })).Copyable(), "its memory is hidden")
	assert.False(t, planOf(new(struct{ *Pouch })).Copyable(), "its fields lie behind a pointer")
	assert.False(t, planOf(new(struct {
		Score judged `cbor:",omitzero"`
	})).Copyable(), "the encoder calls its method")
}
