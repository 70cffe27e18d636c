package codec

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/reprise/reprise/internal/order"
)

// Parts is a [Value] that has been taken apart by one level, for code that changes it with no Go type.
type Parts struct {
	Sort Sort
	// Text is a text, some bytes, the digits of a whole number, or a SaveID as it is printed.
	Text string
	// Inner is the items of a list, the keys and values of a map in turn, what a
	// pointer leads to, or the keys of the path to a shared value.
	Inner []Value
}

// Sort says what a value is.
type Sort uint8

// The sorts. A packed list is a list.
const (
	SortOther Sort = iota // a fraction, a very large number, or what a type's own marshaler has tagged
	SortNull
	SortBool
	SortWhole
	SortText
	SortBytes
	SortID
	SortList
	SortMap
	SortPointer
	SortShared
)

// FarName is the member of a state's root that lists the shared values which are stored nowhere else.
const FarName = farName

// Parts takes a value apart. It must not be empty.
func (v Value) Parts() Parts {
	if t, ok := openTable(v); ok {
		v = t.appendList(nil)
	}
	switch h, rest := readHead(v); {
	case v[0] == cborNull:
		return Parts{Sort: SortNull}
	case v[0] == cborFalse, v[0] == cborTrue:
		return Parts{Sort: SortBool}
	case h.major == majorUint, h.major == majorNegative:
		return Parts{Sort: SortWhole, Text: string(appendJSON(nil, v, true))}
	case h.major == majorText:
		return Parts{Sort: SortText, Text: string(rest)}
	case h.major == majorBytes:
		return Parts{Sort: SortBytes, Text: string(rest)}
	case isID(v):
		return Parts{Sort: SortID, Text: uuid.UUID(v[len(IDPrefix):]).String()}
	case h.major == majorArray:
		return Parts{Sort: SortList, Inner: valuesIn(rest)}
	case h.major == majorMap:
		return Parts{Sort: SortMap, Inner: valuesIn(rest)}
	case hasPrefix(v, pointerPrefix):
		return Parts{Sort: SortPointer, Inner: []Value{rest}}
	case hasPrefix(v, refPrefix) && majorOf(rest) == majorArray:
		return Parts{Sort: SortShared, Inner: Value(rest).Parts().Inner}
	}
	return Parts{}
}

func valuesIn(data []byte) (values []Value) {
	for len(data) > 0 {
		var item []byte
		item, data = split(data)
		values = append(values, item)
	}
	return values
}

// MayShare reports whether a value may hold a path to a shared one.
func (v Value) MayShare() bool { return bytes.Contains(v, []byte(refPrefix)) }

// Value puts parts together. A bool is false, and a number of [SortOther] is 0. Of a map's
// pairs with one key, it keeps one.
func (p Parts) Value() Value {
	var buf []byte
	switch p.Sort {
	case SortNull:
		return Value{cborNull}
	case SortBool:
		return Value{cborFalse}
	case SortOther, SortWhole:
		n, _ := strconv.ParseInt(p.Text, 10, 64)
		return appendInt(nil, n)
	case SortText, SortID:
		return appendString(nil, majorText, p.Text)
	case SortBytes:
		return appendString(nil, majorBytes, p.Text)
	case SortMap:
		entries := make([]entry, len(p.Inner)/2)
		for i := range entries {
			entries[i] = entry{p.Inner[2*i], p.Inner[2*i+1]}
		}
		order.Stable(entries, comparePairs)
		return appendMap(nil, slices.CompactFunc(entries, func(a, b entry) bool { return compareKeys(a, b) == 0 && !hasNaN(a.key) }))
	case SortPointer:
		buf = []byte(pointerPrefix)
	case SortShared:
		buf = appendHead([]byte(refPrefix), majorArray, uint64(len(p.Inner)))
	case SortList:
		buf = appendHead(nil, majorArray, uint64(len(p.Inner)))
	}
	for _, v := range p.Inner {
		buf = append(buf, v...)
	}
	return buf
}
