// Package records works on many records at once: as a list in bytes, and as a
// set that changes are applied to.
package records

import (
	"encoding/binary"
	"fmt"

	"github.com/reprise/reprise/internal/cursor"
	"github.com/reprise/reprise/state"
)

// A record in a list starts with a byte that says which of its names follow.
// The others are those of the record before it.
const (
	newType = 1 << iota
	newScene
	newProcess
	allNames = newType | newScene | newProcess
)

// headSize counts that byte, the record's flags and its id. At least three
// one-byte numbers follow.
const (
	headSize  = 2 + len(state.SaveID{})
	minListed = headSize + 3
)

// Append appends records to buf in the compact form that logs hold.
func Append(buf []byte, records []state.Record) []byte {
	buf = binary.AppendUvarint(buf, uint64(len(records)))
	last := &state.Record{}
	for i := range records {
		r := &records[i]
		start := len(buf)
		buf = append(append(buf, 0, byte(r.Flags)), r.ID[:]...)
		name := func(bit byte, text, previous string) {
			if text != previous {
				buf[start] |= bit
				buf = cursor.AppendText(buf, text)
			}
		}
		name(newType, r.Type, last.Type)
		name(newScene, r.Scene, last.Scene)
		name(newProcess, r.Process, last.Process)
		buf = binary.AppendUvarint(binary.AppendVarint(buf, int64(r.Version)), r.Order)
		buf, last = cursor.AppendText(buf, r.State), r
	}
	return buf
}

// Parse reads exactly what one call of [Append] appended. The States point into
// data. Errors wrap [state.ErrDamaged].
func Parse(data []byte) (records []state.Record, _ error) {
	in := cursor.Cursor{Data: data}
	count := in.Uvarint()
	if in.Bad || count > uint64(len(in.Rest())/minListed) {
		return nil, fmt.Errorf("%w: a list of %d records cannot fit in %d bytes", state.ErrDamaged, count, len(data))
	}
	if count > 0 {
		records = make([]state.Record, count)
	}
	var r state.Record
	var names cursor.Names
	for i := range records {
		var head [headSize]byte
		copy(head[:], in.Take(uint64(headSize)))
		r.Flags, r.ID = state.Flags(head[1]), state.SaveID(head[2:])
		if head[0]&newType != 0 {
			r.Type = names.Read(&in)
		}
		if head[0]&newScene != 0 {
			r.Scene = names.Read(&in)
		}
		if head[0]&newProcess != 0 {
			r.Process = names.Read(&in)
		}
		r.Version, r.Order, r.State = in.Int(), in.Uvarint(), in.Text()
		if in.Bad || head[0]&^allNames != 0 {
			return nil, fmt.Errorf("%w: record %d of %d is cut off or malformed", state.ErrDamaged, i+1, count)
		}
		records[i] = r
	}
	if rest := in.Rest(); len(rest) > 0 {
		return nil, fmt.Errorf("%w: %d stray bytes follow a list of records", state.ErrDamaged, len(rest))
	}
	return records, nil
}
