// Package records works on many records at once: as a list in bytes, and as a
// set that changes are applied to.
package records

import (
	"encoding/binary"
	"fmt"
	"math"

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

// minListed is the least that a record takes in a list: its id, two bytes of
// bits and three one-byte numbers.
const minListed = len(state.SaveID{}) + 5

// Append appends records to buf in the compact form that logs hold.
func Append(buf []byte, records []state.Record) []byte {
	buf = binary.AppendUvarint(buf, uint64(len(records)))
	last := &state.Record{}
	for i := range records {
		r := &records[i]
		start := len(buf)
		buf = append(buf, 0, byte(r.Flags))
		buf = append(buf, r.ID[:]...)
		name := func(bit byte, text, previous string) {
			if text != previous {
				buf[start] |= bit
				buf = append(binary.AppendUvarint(buf, uint64(len(text))), text...)
			}
		}
		name(newType, r.Type, last.Type)
		name(newScene, r.Scene, last.Scene)
		name(newProcess, r.Process, last.Process)
		buf = binary.AppendVarint(buf, int64(r.Version))
		buf = binary.AppendUvarint(buf, r.Order)
		buf = append(binary.AppendUvarint(buf, uint64(len(r.State))), r.State...)
		last = r
	}
	return buf
}

// Parse reads exactly what one call of [Append] appended. The
// States point into data. Errors wrap [state.ErrDamaged].
func Parse(data []byte) ([]state.Record, error) {
	in := listReader{rest: data}
	count := in.number()
	if in.bad || count > uint64(len(in.rest)/minListed) {
		return nil, fmt.Errorf("%w: a list of %d records cannot fit in %d bytes", state.ErrDamaged, count, len(data))
	}
	var records []state.Record
	if count > 0 {
		records = make([]state.Record, count)
	}
	var last state.Record
	for i := range records {
		if in.record(&last); in.bad {
			return nil, fmt.Errorf("%w: record %d of %d is cut off or malformed", state.ErrDamaged, i+1, count)
		}
		records[i] = last
	}
	if len(in.rest) > 0 {
		return nil, fmt.Errorf("%w: %d stray bytes follow a list of records", state.ErrDamaged, len(in.rest))
	}
	return records, nil
}

// listReader consumes a list of records. Once bad, it stays bad.
type listReader struct {
	rest  []byte
	bad   bool
	names map[string]string // so that a list holds each name once
}

// record reads the next record over the previous one.
func (in *listReader) record(r *state.Record) {
	head := in.take(2 + uint64(len(r.ID)))
	if in.bad || head[0]&^allNames != 0 {
		in.bad = true
		return
	}
	r.Flags, r.ID = state.Flags(head[1]), state.SaveID(head[2:])
	if head[0]&newType != 0 {
		r.Type = in.name()
	}
	if head[0]&newScene != 0 {
		r.Scene = in.name()
	}
	if head[0]&newProcess != 0 {
		r.Process = in.name()
	}
	version, n := binary.Varint(in.rest)
	if n <= 0 || version < math.MinInt || version > math.MaxInt {
		in.bad = true
		return
	}
	in.rest = in.rest[n:]
	r.Version, r.Order = int(version), in.number()
	r.State = in.take(in.number())
}

func (in *listReader) number() uint64 {
	value, n := binary.Uvarint(in.rest)
	if n <= 0 {
		in.bad = true
		return 0
	}
	in.rest = in.rest[n:]
	return value
}

func (in *listReader) take(n uint64) []byte {
	if n > uint64(len(in.rest)) {
		in.bad = true
	}
	if in.bad || n == 0 {
		return nil
	}
	taken := in.rest[:n:n]
	in.rest = in.rest[n:]
	return taken
}

func (in *listReader) name() string {
	raw := in.take(in.number())
	name, known := in.names[string(raw)]
	if !known {
		if in.names == nil {
			in.names = map[string]string{}
		}
		name = string(raw)
		in.names[name] = name
	}
	return name
}
