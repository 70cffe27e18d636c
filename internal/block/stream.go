package block

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/reprise/reprise/internal/cursor"
)

// stream holds numbers of one meaning, such as the times of steps or one field of
// one type. Together they take far fewer bits than they would among other bytes.
type stream struct {
	values  []uint64 // when reading, those that are left
	offsets []uint64 // when writing, each value less its hint
	last    uint64   // the value before those
	opened  bool
	hinted  bool // when reading, the values are such offsets
}

// A stream stores whichever of these vary least.
const (
	asValues = iota
	asSteps  // each value less the one before
	asOffsets
	asLast   // each is the value before, so none is stored
	formBits = 2
)

const (
	// A stream of fewer than minPlanar numbers is a row of varints. A longer one
	// has a plane for each byte of its numbers, and each plane is compressed apart.
	minPlanar = 16

	numberWeight = 8
)

func (s *stream) appendTo(buf []byte) []byte {
	form, list := s.leastVaried()
	buf, s.last = binary.AppendUvarint(buf, uint64(len(list))<<formBits|form), s.values[len(list)-1]
	if form == asLast {
		return buf
	}
	spelled := spelledOut(len(list), form)
	for _, v := range list[:spelled] {
		buf = binary.AppendVarint(buf, int64(v))
	}
	if spelled == len(list) {
		return buf
	}
	return appendPlanes(buf, list[spelled:])
}

// spelledOut returns how many of a stream's numbers are varints.
func spelledOut(count int, form uint64) int {
	if count < minPlanar {
		return count
	}
	return int(flag(form == asSteps, 1))
}

func (s *stream) leastVaried() (form uint64, list []uint64) {
	form, list = asValues, s.values
	if !slices.ContainsFunc(list, func(v uint64) bool { return v != s.last }) {
		return asLast, list
	}
	cost := spread
	if len(list) < minPlanar {
		cost = spelledLength
	}
	least := cost(list)
	if least == 0 {
		return form, list
	}
	if len(list) >= minPlanar {
		least -= min(least, len(list)) / 2 // the others must be clearly better
	}
	steps, before := make([]uint64, len(list)), s.last
	for i, v := range list {
		steps[i], before = v-before, v
	}
	if n := cost(steps); n < least {
		form, list, least = asSteps, steps, n
	}
	if len(s.offsets) > 0 && cost(s.offsets) < least {
		return asOffsets, s.offsets
	}
	return form, list
}

// spelledLength returns the bytes that a list of numbers takes as varints.
func spelledLength(list []uint64) (total int) {
	var spelled [binary.MaxVarintLen64]byte
	for _, v := range list {
		total += binary.PutVarint(spelled[:], int64(v))
	}
	return total
}

// spread estimates the bits that a list of numbers takes.
func spread(list []uint64) (total int) {
	a, b, c := int64(list[len(list)/4]), int64(list[len(list)/2]), int64(list[len(list)*3/4])
	median := max(min(a, b), min(max(a, b), c))
	for _, v := range list {
		distance := int64(v) - median
		total += bits.Len64(uint64(max(distance, -distance)))
	}
	return total
}

// appendPlanes writes each number as the least, plus a multiple of a unit.
func appendPlanes(buf []byte, list []uint64) []byte {
	least, most := int64(list[0]), int64(list[0])
	for _, v := range list {
		least, most = min(least, int64(v)), max(most, int64(v))
	}
	var unit uint64
	for i := 0; i < len(list) && unit != 1; i++ {
		for rest := list[i] - uint64(least); rest != 0; {
			unit, rest = rest, unit%rest
		}
	}
	buf = binary.AppendUvarint(binary.AppendVarint(buf, least), unit)
	if unit == 0 {
		return buf
	}
	width, plane := bits.Len64(uint64(most-least)/unit), make([]byte, len(list))
	buf = append(buf, byte(width))
	for shift := 0; shift < width; shift += 8 {
		for i, v := range list {
			if v -= uint64(least); unit != 1 {
				v /= unit
			}
			plane[i] = byte(v >> shift)
		}
		buf = appendPlane(buf, plane, min(width-shift, 8))
	}
	return buf
}

// read is the inverse of appendTo, for at most limit numbers.
func (s *stream) read(in *cursor.Cursor, limit int) {
	head := in.Uvarint()
	count, form := head>>formBits, head&(1<<formBits-1)
	if count > uint64(max(limit, 0)) {
		in.Bad = true
		return
	}
	s.values, s.hinted = make([]uint64, count), form == asOffsets
	if form == asLast {
		for i := range s.values {
			s.values[i] = s.last
		}
		return
	}
	spelled := spelledOut(len(s.values), form)
	for i := range spelled {
		s.values[i] = uint64(in.Varint())
	}
	if spelled < len(s.values) {
		readPlanes(in, s.values[spelled:])
	}
	for i, before := 0, s.last; form == asSteps && i < len(s.values); i++ {
		before += s.values[i]
		s.values[i] = before
	}
}

func readPlanes(in *cursor.Cursor, list []uint64) {
	least, unit := uint64(in.Varint()), in.Uvarint()
	var width uint64
	if unit != 0 {
		width = in.Uvarint()
	}
	var buf []byte
	for shift := uint64(0); shift < width; shift += 8 {
		plane := readPlane(in, len(list), int(min(width-shift, 8)), &buf)
		if len(plane) != len(list) || shift == 64 {
			in.Bad = true
			return
		}
		for i, b := range plane {
			list[i] |= uint64(b) << shift
		}
	}
	for i, v := range list {
		list[i] = least + v*unit
	}
}
