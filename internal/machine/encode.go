package machine

import (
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
	shareOfWork = 256 // components that are worth a goroutine
)

// current returns a component's record as the log shows it, and whether its value
// is yet to be encoded into that.
func (c *component) current() (r state.Record, live bool) {
	if c.value == nil || c.Failed && c.State != nil {
		return c.Record, false
	}
	r = c.Record
	r.Type, r.Version = c.kind.Name, c.kind.version()
	return r, true
}

// saved is current for a save. Until a component has started, what it was
// restored from is what counts.
func (c *component) saved() (r state.Record, live bool) {
	if c.State != nil {
		return c.Record, false
	}
	return c.current()
}

// take makes s show a live component as it is now.
func (c *component) take(s *codec.Still) (err error) {
	defer recoverInto(&err) // the type may have a marshaler of its own
	return s.Take(c.kind.plan, c.value)
}

// still returns a live component as it is now. State that cannot be encoded is reported at the next capture.
func (c *component) still() *codec.Still {
	s := new(codec.Still)
	_ = c.take(s)
	return s
}

// isAs reports whether a component's state is as it was when s was taken.
func (c *component) isAs(s *codec.Still) (same bool) {
	_ = protect(func() error { same = c.value != nil && s.Shows(c.value); return nil })
	return same
}

// encoded returns the state of a live component, or nil if it cannot be encoded. The next capture reports that.
func (c *component) encoded() []byte {
	data, _ := c.kind.appendState(nil, c.value)
	return data
}

// encodeAll returns the records of components, in their order. An error names the
// first that cannot be encoded. Small states share blocks of memory, which spares the heap.
func encodeAll(components []*component, record func(*component) (state.Record, bool)) ([]state.Record, error) {
	list := make([]state.Record, len(components))
	return list, parallel.Shares(len(list), shareOfWork, func(from, to int) error {
		var arena []byte
		for i := from; i < to; i++ {
			c, live := components[i], false
			if list[i], live = record(c); !live {
				continue
			}
			data, err := c.kind.appendState(arena, c.value)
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
