package codec_test

import (
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
)

func TestFlatItemsTakeNoMoreThanTheirNumbers(t *testing.T) {
	list := tiles(10_000)
	assert.InDelta(t, 4*len(list), len(encode(t, list)), 100)
	assert.Equal(t, list, roundTrip(t, list))
	assert.InDelta(t, 1000, len(encode(t, make([]int, 1000))), 20, "a column is as narrow as its numbers allow")
}

func TestAnyCBORReaderCanTakeAPackedListApart(t *testing.T) {
	list := make([]Point, 16)
	list[1] = Point{-2, 300}
	var table cbor.Tag
	require.NoError(t, cbor.Unmarshal(encode(t, list), &table))
	assert.Equal(t, []any{uint64(16), map[any]any{
		"X": cbor.Tag{Number: 72, Content: append([]byte{0, 0xfe}, make([]byte, 14)...)},
		"Y": cbor.Tag{Number: 77, Content: append([]byte{0, 0, 44, 1}, make([]byte, 28)...)},
	}}, table.Content)

	var untyped []map[string]any
	require.NoError(t, codec.Decode(encode(t, list), &untyped))
	assert.Equal(t, map[string]any{"X": int64(-2), "Y": uint64(300)}, untyped[1])
}

func TestAPackedListLoadsIntoAChangedType(t *testing.T) {
	data := encode(t, tiles(300))
	var wider []*struct {
		Kind   string
		Height float64
		Wet    bool
		Owner  string
	}
	require.NoError(t, codec.Decode(data, &wider))
	assert.Equal(t, "water", wider[199].Kind)
	assert.InDelta(t, 149, wider[199].Height, 0)

	assert.ErrorContains(t, codec.Decode(data, new([]struct {
		Kind   Kind
		Height int8
		Wet    bool
	})), "[178].Height holds 128, which is no int8")
	assert.ErrorContains(t, codec.Decode(data, new([]struct{ Kind Kind })), "[0].Wet is not a field")
	assert.ErrorContains(t, codec.Decode(data, new([10]Tile)), "has 300 items")
}

func TestToolsSeeThroughPacking(t *testing.T) {
	list := tiles(1000)
	before := encode(t, &struct{ Tiles []Tile }{list})
	list[700].Kind = 2
	after, err := codec.SetField(before, ".Tiles[700].Kind", []byte(`"rock"`))
	require.NoError(t, err)
	for _, after := range [][]byte{after, encode(t, &struct{ Tiles []Tile }{list})} {
		changes, err := codec.Diff(before, after)
		require.NoError(t, err)
		assert.Equal(t, []codec.Change{{Field: ".Tiles[700].Kind", From: []byte(`"water"`), To: []byte(`"rock"`)}}, changes)
		text, _, err := codec.Field(after, ".Tiles[700]")
		require.NoError(t, err)
		assert.JSONEq(t, `{"Kind":"rock","Height":50,"Wet":true}`, string(text))
	}
}

func TestAListThatWouldUnpackToFarMoreIsNotPacked(t *testing.T) {
	data := encodeWith(t, []string{strings.Repeat("long", 100)}, make([]Kind, 50))
	assert.Greater(t, len(data), 50*400)
}

func TestAStateThatWouldFillMemoryIsRefused(t *testing.T) {
	data := encode(t, make([]*int, 5000))
	assert.ErrorContains(t, codec.Decode(data, new([][1 << 20]byte)), " GiB of memory")
}

func BenchmarkPack(b *testing.B) {
	type plainTile struct{ Kind, Height, Owner uint8 }
	plain, spelled := make([]plainTile, 1<<20), tiles(1<<20)
	for name, c := range map[string]struct{ from, to any }{"plain": {&plain, new([]plainTile)}, "spelled": {&spelled, new([]Tile)}} {
		plan, data := planOf(c.from), encode(b, c.from)
		b.Run(name+"/pack", func(b *testing.B) {
			for b.Loop() {
				data, _ = plan.Append(data[:0], c.from)
			}
		})
		b.Run(name+"/unpack", func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, plan.Decode(data, c.to, nil))
			}
		})
	}
}
