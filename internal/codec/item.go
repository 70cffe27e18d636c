package codec

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/x448/float16"

	"github.com/reprise/reprise/internal/order"
)

// This file takes CBOR apart without a Go type. Everything that reads here
// expects bytes that have passed [Valid].

// The major types of RFC 8949.
const (
	majorUint byte = iota << 5
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
	majorTag
	majorSimple
)

// First bytes of the simple values.
const (
	cborFalse     = 0xf4
	cborTrue      = 0xf5
	cborNull      = 0xf6
	cborUndefined = 0xf7
	cborFloat16   = 0xf9
	cborFloat32   = 0xfa
	cborFloat64   = 0xfb
)

// head is the start of an item: its type, and its value, length or count.
type head struct {
	major byte
	arg   uint64
}

func majorOf(item []byte) byte { return item[0] & 0xe0 }

func isFloat(item []byte) bool { return item[0] >= cborFloat16 }

func isID(item []byte) bool { return bytes.HasPrefix(item, []byte(IDPrefix)) }

func readHead(data []byte) (h head, rest []byte) {
	h.major = majorOf(data)
	switch info := data[0] & 0x1f; info {
	case 24:
		h.arg, rest = uint64(data[1]), data[2:]
	case 25:
		h.arg, rest = uint64(binary.BigEndian.Uint16(data[1:])), data[3:]
	case 26:
		h.arg, rest = uint64(binary.BigEndian.Uint32(data[1:])), data[5:]
	case 27:
		h.arg, rest = binary.BigEndian.Uint64(data[1:]), data[9:]
	default:
		h.arg, rest = uint64(info), data[1:]
	}
	return h, rest
}

func appendHead(buf []byte, major byte, arg uint64) []byte {
	switch {
	case arg < 24:
		return append(buf, major|byte(arg))
	case arg <= math.MaxUint8:
		return append(buf, major|24, byte(arg))
	case arg <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(buf, major|25), uint16(arg))
	case arg <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(buf, major|26), uint32(arg))
	default:
		return binary.BigEndian.AppendUint64(append(buf, major|27), arg)
	}
}

func appendString[S string | []byte](buf []byte, major byte, s S) []byte {
	return append(appendHead(buf, major, uint64(len(s))), s...)
}

func appendInt(buf []byte, n int64) []byte {
	if n < 0 {
		return appendHead(buf, majorNegative, uint64(^n))
	}
	return appendHead(buf, majorUint, uint64(n))
}

// appendFloat appends the shortest float that holds f.
func appendFloat(buf []byte, f float64) []byte {
	single := float32(f)
	switch {
	case math.IsNaN(f):
		return append(buf, cborFloat16, 0x7e, 0)
	case float64(single) != f:
		return binary.BigEndian.AppendUint64(append(buf, cborFloat64), math.Float64bits(f))
	}
	if half := float16.Fromfloat32(single); half.Float32() == single {
		return binary.BigEndian.AppendUint16(append(buf, cborFloat16), half.Bits())
	}
	return binary.BigEndian.AppendUint32(append(buf, cborFloat32), math.Float32bits(single))
}

func readFloat(item []byte) float64 {
	switch item[0] {
	case cborFloat16:
		return float64(float16.Frombits(binary.BigEndian.Uint16(item[1:])).Float32())
	case cborFloat32:
		return float64(math.Float32frombits(binary.BigEndian.Uint32(item[1:])))
	}
	return math.Float64frombits(binary.BigEndian.Uint64(item[1:]))
}

// shortestHead reports whether item starts as [appendHead] would start it.
func shortestHead(item []byte) bool {
	var room [9]byte
	h, _ := readHead(item)
	return bytes.HasPrefix(item, appendHead(room[:0], h.major, h.arg))
}

// split cuts the first item off data.
func split(data []byte) (item, rest []byte) {
	rest = data
	for due := uint64(1); due > 0; due-- {
		var h head
		switch h, rest = readHead(rest); h.major {
		case majorBytes, majorText:
			rest = rest[h.arg:]
		case majorArray:
			due += h.arg
		case majorMap:
			due += 2 * h.arg
		case majorTag:
			due++
		}
	}
	return data[:len(data)-len(rest)], rest
}

// entry is one pair of a map, both halves encoded.
type entry struct{ key, value []byte }

func compareKeys(a, b entry) int { return bytes.Compare(a.key, b.key) }

func entriesOf(item []byte) []entry {
	h, rest := readHead(item)
	entries := make([]entry, h.arg)
	for i := range entries {
		entries[i].key, rest = split(rest)
		entries[i].value, rest = split(rest)
	}
	return entries
}

func itemsOf(list []byte) [][]byte {
	h, rest := readHead(list)
	items := make([][]byte, h.arg)
	for i := range items {
		items[i], rest = split(rest)
	}
	return items
}

// hasNaN reports whether a key may hold a NaN, which makes it differ from a key that is stored alike.
func hasNaN(key []byte) bool {
	return majorOf(key) > majorText && !isID(key) && bytes.Contains(key, []byte{cborFloat16, 0x7e, 0})
}

// comparePairs orders the pairs of a map as they are stored.
func comparePairs(a, b entry) int {
	if order := compareKeys(a, b); order != 0 || !hasNaN(a.key) {
		return order
	}
	return bytes.Compare(a.value, b.value)
}

// ascending reports whether the keys are sorted, with none repeated but NaNs.
func ascending(entries []entry) bool {
	for i := 1; i < len(entries); i++ {
		if order := comparePairs(entries[i-1], entries[i]); order > 0 || order == 0 && !hasNaN(entries[i].key) {
			return false
		}
	}
	return true
}

// appendMap sorts entries and appends them as a map.
func appendMap(buf []byte, entries []entry) []byte {
	order.Stable(entries, comparePairs)
	buf = appendHead(buf, majorMap, uint64(len(entries)))
	for _, e := range entries {
		buf = append(append(buf, e.key...), e.value...)
	}
	return buf
}

// lookup returns the value at an encoded key of a map, or at an encoded index
// of a list, or else nil. It is a part of item, unless that is packed.
func lookup(item, key []byte) (value []byte) {
	h, rest := readHead(item)
	switch index, _ := readHead(key); {
	case hasPrefix(item, tablePrefix):
		if t, ok := openTable(item); ok && index.major == majorUint && index.arg < uint64(t.count) {
			return t.appendItem(nil, int(index.arg))
		}
	case h.major == majorArray && index.major == majorUint && index.arg < h.arg:
		for range index.arg + 1 {
			value, rest = split(rest)
		}
		return value
	case h.major == majorMap:
		for range h.arg {
			var stored []byte
			stored, rest = split(rest)
			if value, rest = split(rest); bytes.Equal(stored, key) {
				return value
			}
		}
	}
	return nil
}
