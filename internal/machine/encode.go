package machine

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/parallel"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

const (
	arenaSize   = 256 << 10
	shareOfWork = 1024 // components that are worth a goroutine
)

// still is a component's state at one moment. It is either encoded, or a value
// that is yet to be.
type still struct {
	plan  *codec.Plan
	value any
	data  []byte
}

// current returns a component's record as the log shows it, and the value to
// encode into it, unless the record is complete.
func (c *component) current() (state.Record, still) {
	if c.value == nil || c.Failed && c.State != nil {
		return c.Record, still{}
	}
	r := c.Record
	r.Type, r.Version = c.kind.Name, c.kind.version()
	return r, still{plan: c.kind.plan, value: c.value}
}

// saved is current for a save. Until a component has started, what it was
// restored from is what counts.
func (c *component) saved() (state.Record, still) {
	if c.State != nil {
		return c.Record, still{}
	}
	return c.current()
}

// still returns the state of a live component in memory of its own. A copy is
// quicker to make than an encoding, so it makes one if the type allows.
func (c *component) still() (s still, err error) {
	if s.plan = c.kind.plan; s.plan.Copyable() {
		s.value = s.plan.Copy(c.value)
	} else {
		s.data, err = still{plan: s.plan, value: c.value}.appendTo(nil)
	}
	return s, err
}

// encoded returns the state of a live component, or nil if it cannot be encoded. The next capture reports that.
func (c *component) encoded() []byte {
	data, _ := still{plan: c.kind.plan, value: c.value}.appendTo(nil)
	return data
}

// shows reports whether a component's state is as it was when s was taken.
func (s still) shows(c *component) bool {
	if c.value == nil {
		return false
	}
	if s.value != nil {
		return s.plan.Equal(s.value, c.value)
	}
	now, _ := c.still()
	return bytes.Equal(s.data, now.data)
}

func (s still) appendTo(buf []byte) (_ []byte, err error) {
	defer recoverInto(&err) // the type may have a marshaler of its own
	return s.plan.Append(buf, s.value)
}

// encodeAll returns the records of components, in their order. An error names
// the first that cannot be encoded.
func encodeAll(components []*component, record func(*component) (state.Record, still)) ([]state.Record, error) {
	list := make([]state.Record, len(components))
	return list, encodeInto(list, func(i int) (s still) {
		list[i], s = record(components[i])
		return s
	})
}

// encodeInto sets the State of each record for which stateOf gives a value.
// Small states share blocks of memory, which spares the heap.
func encodeInto(list []state.Record, stateOf func(i int) still) error {
	return parallel.Shares(len(list), shareOfWork, func(from, to int) error {
		var arena []byte
		for i := from; i < to; i++ {
			s := stateOf(i)
			if s.value == nil {
				continue
			}
			data, err := s.appendTo(arena)
			if err != nil {
				return unencodable(&list[i], err)
			}
			list[i].State, arena = slices.Clip(data), data[len(data):]
			if room := len(data) * 5 / 4; cap(arena) < room && room < arenaSize {
				arena = make([]byte, 0, min(arenaSize, room*(to-i-1)))
			}
		}
		return nil
	})
}

func unencodable(r *state.Record, err error) error {
	return fmt.Errorf("%s cannot be encoded: %w", describe(r), err)
}

// eachInParallel calls a pure function for 0 to n, in any order.
func eachInParallel(n int, compute func(i int)) {
	_ = parallel.Shares(n, shareOfWork, func(from, to int) error {
		for i := from; i < to; i++ {
			compute(i)
		}
		return nil
	})
}

// packRecords joins a small value and a long list of records in one blob.
func packRecords(head any, list []state.Record) ([]byte, error) {
	encoded, err := codec.Encode(head)
	blob := binary.AppendUvarint(make([]byte, 0, len(encoded)+sizeOf(list)+32), uint64(len(encoded)))
	return records.Append(append(blob, encoded...), list), err
}

// unpackRecords is the inverse of packRecords. The records point into blob.
func unpackRecords(blob []byte, head any) ([]state.Record, error) {
	size, n := binary.Uvarint(blob)
	if n <= 0 || size > uint64(len(blob)-n) {
		return nil, fmt.Errorf("%w: a list of records has no head", state.ErrDamaged)
	}
	if err := codec.Decode(blob[n:n+int(size)], head); err != nil {
		return nil, err
	}
	return records.Parse(blob[n+int(size):])
}

// sizeOf is at least what records take in a list.
func sizeOf(list []state.Record) int {
	size := 0
	for i := range list {
		size += recordWeight + len(list[i].State)
		if i == 0 || list[i].Type != list[i-1].Type || list[i].Scene != list[i-1].Scene {
			size += len(list[i].Type) + len(list[i].Scene) + len(list[i].Process)
		}
	}
	return size
}
