package block

import (
	"encoding/binary"
	"math"
)

// This is as much of CBOR as changes.go needs. It trusts no byte.

// The major types.
const (
	majorUint = iota
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
	majorTag
	majorSimple
)

// head is how an item starts. The zero value stands for a malformed one.
type head struct {
	major byte
	arg   uint64
	size  int
}

func headOf(data []byte) head {
	if len(data) == 0 {
		return head{}
	}
	h := head{major: data[0] >> 5, arg: uint64(data[0] & 31), size: 1}
	if h.arg < 24 {
		return h
	}
	if h.size += 1 << (h.arg - 24); h.arg > 27 || h.size > len(data) {
		return head{}
	}
	h.arg = 0
	for _, b := range data[1:h.size] {
		h.arg = h.arg<<8 | uint64(b)
	}
	return h
}

// sizeOfHead returns the length of the shortest head for an argument.
func sizeOfHead(arg uint64) int {
	switch {
	case arg < 24:
		return 1
	case arg <= math.MaxUint8:
		return 2
	case arg <= math.MaxUint16:
		return 3
	case arg <= math.MaxUint32:
		return 5
	}
	return 9
}

func (h head) shortest() bool  { return h.size == sizeOfHead(h.arg) }
func (h head) isFloat() bool   { return h.major == majorSimple && h.size > 2 }
func (h head) isDouble() bool  { return h.isFloat() && h.size == 9 }
func (h head) double() float64 { return math.Float64frombits(h.arg) }

func (h head) isInteger() bool {
	return h.major <= majorNegative && h.shortest() && h.arg <= math.MaxInt64
}

// number returns an integer in two's complement, or the bits of a float.
func (h head) number() uint64 {
	if h.major == majorNegative {
		return ^h.arg
	}
	return h.arg
}

// withNumber returns the head of another integer, or of another float of this width.
func (h head) withNumber(v uint64) head {
	switch {
	case h.isFloat():
		return head{majorSimple, v, h.size}
	case int64(v) < 0:
		return head{majorNegative, ^v, sizeOfHead(^v)}
	}
	return head{majorUint, v, sizeOfHead(v)}
}

func (h head) appendTo(buf []byte) []byte {
	if h.size == 1 {
		return append(buf, h.major<<5|byte(h.arg))
	}
	var arg [8]byte
	binary.BigEndian.PutUint64(arg[:], h.arg)
	return append(append(buf, h.major<<5|[...]byte{2: 24, 3: 25, 5: 26, 9: 27}[h.size]), arg[9-h.size:]...)
}

// cutItem splits off the item that data starts with. If that is malformed, it returns none.
func cutItem(data []byte) (item, rest []byte) {
	at := 0
	for left := uint64(1); left > 0; left-- {
		if at >= len(data) {
			return nil, nil
		}
		h := head{data[at] >> 5, uint64(data[at] & 31), 1}
		if h.arg >= 24 { // most heads are one byte, and spare the call
			h = headOf(data[at:])
		}
		at += h.size
		switch {
		case h.size == 0 || majorBytes <= h.major && h.major <= majorMap && h.arg > uint64(len(data)-at):
			return nil, nil
		case h.major == majorBytes || h.major == majorText:
			at += int(h.arg)
		case h.major == majorArray:
			left += h.arg
		case h.major == majorMap:
			left += 2 * h.arg
		case h.major == majorTag:
			left++
		}
	}
	return data[:at], data[at:]
}
