package codec_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The options with which fxamacker/cbor wrote and read the first saves and logs.
// Logs are verified by comparing bytes, so a plan must match them for ever.
var (
	libraryEncoding, _ = cbor.EncOptions{
		Sort: cbor.SortBytewiseLexical, ShortestFloat: cbor.ShortestFloat16, NaNConvert: cbor.NaNConvert7e00, InfConvert: cbor.InfConvertFloat16,
		Time: cbor.TimeRFC3339Nano, IndefLength: cbor.IndefLengthForbidden, NilContainers: cbor.NilContainerAsNull,
	}.EncMode()
	libraryDecoding, _ = cbor.DecOptions{
		MaxNestedLevels: 1000, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, IndefLength: cbor.IndefLengthForbidden,
		UTF8: cbor.UTF8DecodeInvalid, FieldNameMatching: cbor.FieldNameMatchingCaseSensitive, ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
	}.DecMode()
)

// forRandomValues calls check with pointers to a few values of many types.
func forRandomValues(check func(g generator, value any)) {
	for seed := range uint64(1500) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		typ := g.typ(1 + g.IntN(3))
		for range 4 {
			value := reflect.New(typ)
			g.fill(value.Elem(), 4)
			check(g, value.Interface())
		}
	}
}

func TestAPlanWritesWhatTheLibraryWrites(t *testing.T) {
	forRandomValues(func(_ generator, value any) {
		want, wantErr := libraryEncoding.Marshal(value)
		got, err := planOf(value).Append(nil, value)
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got, "%#v", value)
	})
}

func TestEveryShortFloatIsWrittenAsTheLibraryWritesIt(t *testing.T) {
	var floats []float32
	for half := range 1 << 16 {
		var f float32
		require.NoError(t, codec.Decode([]byte{0xf9, byte(half >> 8), byte(half)}, &f))
		floats = append(floats, f, f/2, f*2, math.Nextafter32(f, 0))
	}
	want, err := libraryEncoding.Marshal(floats)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, encode(t, floats)))
}

func requireReadAlike(t *testing.T, typ reflect.Type, data []byte) {
	want, got := reflect.New(typ).Interface(), reflect.New(typ).Interface()
	wantErr, err := libraryDecoding.Unmarshal(data, want), codec.For(typ).Decode(data, got)
	if err != nil && strings.Contains(err.Error(), "has no room for them") {
		return // the library cuts a list to fit an array
	}
	require.Equal(t, wantErr == nil, err == nil, "%x into %v: %v, %v", data, typ, wantErr, err)
	if err == nil && !reflect.DeepEqual(want, got) { // NaN is not equal to itself
		wantBytes, _ := codec.Encode(want)
		gotBytes, _ := codec.Encode(got)
		require.Equal(t, wantBytes, gotBytes, "%x into %v", data, typ)
	}
}

func TestAPlanReadsWhatTheLibraryReads(t *testing.T) {
	forRandomValues(func(g generator, value any) {
		data, err := codec.Encode(value)
		if err != nil {
			return
		}
		typ := reflect.TypeOf(value).Elem()
		requireReadAlike(t, typ, data)
		for range 8 {
			requireReadAlike(t, typ, g.damage(data))
			requireReadAlike(t, g.typ(g.IntN(2)), data)
		}
	})
	requireReadAlike(t, reflect.TypeFor[Point](), []byte("\xa3\x61Y\x01\x78\x01X\x02\x61Y\x60")) // unsorted, padded and repeated keys
}

func FuzzDecodeAnyType(f *testing.F) {
	for seed := range uint64(60) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		value := reflect.New(g.typ(2))
		g.fill(value.Elem(), 3)
		data, _ := codec.Encode(value.Interface())
		f.Add(uint8(seed), data)
	}
	f.Fuzz(func(t *testing.T, seed uint8, data []byte) {
		requireReadAlike(t, generator{rand.New(rand.NewPCG(uint64(seed), 0))}.typ(2), data)
	})
}

func TestCopyAndEqualAgreeWithTheBytes(t *testing.T) {
	forRandomValues(func(g generator, value any) {
		plan := planOf(value)
		if !plan.Copyable() {
			return
		}
		want := encode(t, value)
		for range 6 {
			other := plan.Copy(value)
			require.True(t, plan.Equal(value, other), "%#v", value)
			g.change(reflect.ValueOf(other).Elem())
			same := bytes.Equal(want, encode(t, other))
			require.Equal(t, same, plan.Equal(value, other), "%#v\n%#v", value, other)
			require.Equal(t, same, plan.Equal(other, value))
		}
		clone := plan.Copy(value)
		wipe(reflect.ValueOf(value))
		require.Equal(t, want, encode(t, clone))
	})
}

func TestIDsAreEncodedWithoutAllocating(t *testing.T) {
	value := &struct {
		ID     state.SaveID
		Target lifecycle.Ref[Point]
	}{}
	plan, buf := planOf(value), encode(t, value)
	assert.True(t, plan.Copyable())
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		buf, _ = plan.Append(buf[:0], value)
		_ = plan.Decode(buf, value)
	}))
}

func TestACycleIsFoundBeforeItFillsMemory(t *testing.T) {
	type World struct {
		Map  *counted
		Kids map[int]*struct{ Parent *World }
	}
	world := &World{Map: new(counted)}
	world.Kids = map[int]*struct{ Parent *World }{1: {world}, 2: {world}}
	_, err := codec.Encode(&struct{ First *World }{world})
	require.ErrorContains(t, err, "refers to itself")
	assert.Less(t, int(*world.Map), 10)
}

// counted counts how often it is encoded.
type counted int

func (c *counted) MarshalBinary() ([]byte, error) { *c++; return nil, nil }
