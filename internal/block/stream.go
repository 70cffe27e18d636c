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
	opened  bool
	hinted  bool // when reading, the values are such offsets
}

// A stream stores whichever of these vary least.
const (
	asValues = iota
	asSteps  // each value less the one before
	asOffsets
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
	buf = binary.AppendUvarint(buf, uint64(len(list))<<formBits|form)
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
	least := spread(list)
	if least == 0 {
		return form, list
	}
	least -= min(least, len(list)) / 2 // the others must be clearly better
	steps := slices.Clone(list)
	for i := 1; i < len(list); i++ {
		steps[i] -= list[i-1]
	}
	if n := spread(steps); n < least {
		form, list, least = asSteps, steps, n
	}
	if len(s.offsets) > 0 && spread(s.offsets) < least {
		return asOffsets, s.offsets
	}
	return form, list
}

// spread estimates the bits that a list of numbers takes.
func spread(list []uint64) (total int) {
	sample := [...]int64{int64(list[len(list)/4]), int64(list[len(list)/2]), int64(list[len(list)*3/4])}
	slices.Sort(sample[:])
	for _, v := range list {
		distance := int64(v) - sample[1]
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
	width, plane := (bits.Len64(uint64(most-least)/unit)+7)/8, make([]byte, len(list))
	buf = append(buf, byte(width))
	for n := range width {
		for i, v := range list {
			if v -= uint64(least); unit != 1 {
				v /= unit
			}
			plane[i] = byte(v >> (8 * n))
		}
		buf = appendPlane(buf, plane)
	}
	return buf
}

// read is the inverse of appendTo, for at most limit numbers.
func (s *stream) read(in *cursor.Cursor, limit int) {
	head := in.Uvarint()
	count, form := head>>formBits, head&(1<<formBits-1)
	if count > uint64(max(limit, 0)) || form > asOffsets {
		in.Bad = true
		return
	}
	s.values, s.hinted = make([]uint64, count), form == asOffsets
	spelled := spelledOut(len(s.values), form)
	for i := range spelled {
		s.values[i] = uint64(in.Varint())
	}
	if spelled < len(s.values) {
		readPlanes(in, s.values[spelled:])
	}
	for i := 1; form == asSteps && i < len(s.values); i++ {
		s.values[i] += s.values[i-1]
	}
}

func readPlanes(in *cursor.Cursor, list []uint64) {
	least, unit := uint64(in.Varint()), in.Uvarint()
	var width uint64
	if unit != 0 {
		width = in.Uvarint()
	}
	var buf []byte
	for n := range width {
		plane := readPlane(in, len(list), &buf)
		if len(plane) != len(list) || n == 8 {
			in.Bad = true
			return
		}
		for i, b := range plane {
			list[i] |= uint64(b) << (8 * n)
		}
	}
	for i, v := range list {
		list[i] = least + v*unit
	}
}
