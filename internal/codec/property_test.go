package codec_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"runtime/metrics"
	"slices"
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

func newGenerator(seed uint64, everything bool) generator {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	if everything {
		g.made = map[reflect.Type][]reflect.Value{}
	}
	return g
}

// forRandomValues calls check with pointers to a few values of many types.
func forRandomValues(everything bool, check func(g generator, value any)) {
	for seed := range uint64(1500) {
		g := newGenerator(seed, everything)
		typ := g.typ(1 + g.IntN(3))
		for range 4 {
			value := reflect.New(typ)
			clear(g.made)
			g.fill(value.Elem(), 4)
			check(g, value.Interface())
		}
	}
}

func TestSimpleDataIsWrittenAsTheLibraryWritesIt(t *testing.T) {
	forRandomValues(false, func(_ generator, value any) {
		want, wantErr := libraryEncoding.Marshal(value)
		got, err := codec.Encode(value)
		require.Equal(t, wantErr == nil, err == nil)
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
	got, err := codec.Encode(floats)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, got))
}

func requireReadAlike(t *testing.T, typ reflect.Type, data []byte) {
	want, got := reflect.New(typ).Interface(), reflect.New(typ).Interface()
	wantErr, err := libraryDecoding.Unmarshal(data, want), codec.Decode(data, got)
	if err != nil && strings.Contains(err.Error(), "has no room for them") {
		return // the library cuts a list to fit an array
	}
	if wantErr != nil && strings.Contains(wantErr.Error(), "map into Go value of type time.Time") {
		return // a plan has a form for times that the library lacks
	}
	require.Equal(t, wantErr == nil, err == nil, "%x into %v: %v, %v", data, typ, wantErr, err)
	if err == nil && !reflect.DeepEqual(want, got) { // NaN is not equal to itself
		wantBytes, _ := types.EncodeFormat1(want)
		gotBytes, _ := types.EncodeFormat1(got)
		require.Equal(t, wantBytes, gotBytes, "%x into %v", data, typ)
	}
}

func TestAPlanReadsWhatTheLibraryReads(t *testing.T) {
	forRandomValues(false, func(g generator, value any) {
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

// encodable returns a value's state, or nil for the few kinds of value that the codec says it cannot store.
func encodable(t *testing.T, value any) []byte {
	data, err := types.Encode(value)
	if err != nil {
		require.Regexp(t, "too big|keep all of it in a struct|holds itself|no path could tell", err.Error())
	}
	return data
}

var omitsEmpty = regexp.MustCompile("omit|Embeds")

func TestEveryValueComesBackAsItWentIn(t *testing.T) {
	var shared, packed, compared int
	forRandomValues(true, func(_ generator, value any) {
		data := encodable(t, value)
		if data == nil {
			return
		}
		var generic cbor.RawMessage
		require.NoError(t, libraryDecoding.Unmarshal(data, &generic))
		text := toJSON(t, data)
		unpacked := fromJSON(t, text)
		for _, stored := range [][]byte{data, unpacked} {
			back := reflect.New(reflect.TypeOf(value).Elem())
			require.NoError(t, types.Decode(stored, back.Interface()), text)
			require.Equal(t, text, toJSON(t, encode(t, back.Interface())))
			require.Equal(t, data, encode(t, back.Interface()), text)
			if !omitsEmpty.MatchString(back.Type().String()) {
				compared++
				require.Empty(t, newTwins().differ(reflect.ValueOf(value), back, ""), "%v\n%s", back.Type(), text)
			}
		}
		changes, err := codec.Diff(data, unpacked)
		require.NoError(t, err)
		require.Empty(t, changes)
		if strings.Contains(text, "$ref") {
			shared++
		}
		if !bytes.Equal(data, unpacked) {
			packed++
		}
	})
	assert.Greater(t, min(shared, packed, compared), 100, "the generator has stopped making some kind of value: %d, %d, %d", shared, packed, compared)
}

func TestStillsAgreeWithTheBytes(t *testing.T) {
	forRandomValues(true, func(g generator, value any) {
		var s codec.Still
		for before := []byte(nil); g.IntN(6) > 0; g.change(reflect.ValueOf(value).Elem()) {
			want := encodable(t, value)
			if want == nil {
				return
			}
			require.Equal(t, bytes.Equal(before, want), s.Shows(value), "%T", value)
			take(t, &s, value) // which patches the copy, if it has one
			require.True(t, s.Shows(value))
			if before = want; g.IntN(2) == 0 {
				require.Equal(t, want, s.Encode(), "%T", value)
			}
		}
		if want := encodable(t, value); want != nil {
			take(t, &s, value)
			wipe(reflect.ValueOf(value))
			require.Equal(t, want, s.Encode())
		}
	})
}

// FuzzDecode gives any bytes to the decoder of a type, and to all that reads state without one.
func FuzzDecode(f *testing.F) {
	typeFor := func(seed uint8) (generator, reflect.Type) {
		g := newGenerator(uint64(seed), true)
		if int(seed) < len(newTypes) {
			return g, newTypes[seed]
		}
		return g, g.typ(2)
	}
	for seed := range uint8(120) {
		g, typ := typeFor(seed)
		for range 3 {
			value := reflect.New(typ)
			g.fill(value.Elem(), 3)
			data, _ := types.Encode(value.Interface())
			f.Add(seed, data)
		}
	}
	f.Add(uint8(slices.Index(newTypes, reflect.TypeFor[Node]())), encode(f, chain(40)))
	defaults, err := types.NewDefaults(&Point{1, 2}, &Hero{Held: &Sword{Edge: 3}})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, seed uint8, data []byte) {
		_, typ := typeFor(seed)
		plan, value := types.For(typ), reflect.New(typ).Interface()
		var err error
		allocated := bytesAllocated(func() { err = plan.Decode(data, value, defaults) })
		require.Less(t, allocated, uint64(len(data))*(largestPart(typ)+1<<10)+1<<20)
		if err == nil {
			if again, err := plan.Append(nil, value); err == nil {
				require.NoError(t, plan.Decode(again, reflect.New(typ).Interface(), nil))
			}
		}
		if text, err := codec.ToJSON(data); err == nil {
			require.Less(t, len(text), 2000*len(data))
			changes, err := codec.Diff(data, fromJSON(t, string(text)))
			require.NoError(t, err)
			require.Empty(t, changes)
		}
	})
}

func bytesAllocated(by func()) uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	by()
	metrics.Read(sample)
	return sample[0].Value.Uint64() - before
}

// largestPart is the size of the largest type in a generated one.
func largestPart(t reflect.Type) uint64 {
	size := uint64(t.Size())
	switch {
	case t.Name() != "":
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			size = max(size, largestPart(f.Type))
		}
	default:
		size = max(size, largestPart(t.Elem()))
	}
	return size
}

func TestIDsAreEncodedWithoutAllocating(t *testing.T) {
	value := &struct {
		ID     state.SaveID
		Target lifecycle.Ref[Point]
	}{}
	plan, buf := planOf(value), encode(t, value)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		buf, _ = plan.Append(buf[:0], value)
		_ = plan.Decode(buf, value, nil)
	}))
}

func TestACycleIsFoundBeforeItFillsMemory(t *testing.T) {
	type World struct {
		Map  *counted
		Kids []World
	}
	worlds := []World{{Map: new(counted)}, {}}
	worlds[0].Kids, worlds[1].Kids = worlds, worlds
	for _, encode := range []func(any) ([]byte, error){codec.Encode, types.Encode} {
		_, err := encode(worlds)
		require.ErrorContains(t, err, "holds itself")
		assert.Less(t, int(*worlds[0].Map), 10)
	}
}

// counted counts how often it is encoded.
type counted int

func (c *counted) MarshalBinary() ([]byte, error) { *c++; return nil, nil }
