package lifecycle

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/parallel"
	"github.com/reprise/reprise/state"
)

const (
	arenaSize   = 256 << 10
	shareOfWork = 1024 // components that are worth a goroutine
)

// current returns a component's record as the log shows it, and the value to
// encode into it, unless the record is complete.
func (c *component) current() (state.Record, any) {
	if c.value == nil || c.Failed && c.State != nil {
		return c.Record, nil
	}
	r := c.Record
	r.Type, r.Version = c.kind.name, c.kind.version()
	return r, c.value
}

// saved is current for a save. Until a component has started, what it was
// restored from is what counts.
func (c *component) saved() (state.Record, any) {
	if c.State != nil {
		return c.Record, nil
	}
	return c.current()
}

// inSaves reports whether a save has a record for the entry. An authored
// component that has never started will be new again next time.
func (c *component) inSaves() bool {
	unborn := c.value != nil && c.Fresh && c.Next <= phaseStart && c.Flags&state.Spawned == 0
	return c.Flags&state.Unsaved == 0 && !unborn
}

// encodeAll returns the records of components, in their order. An error names
// the first that cannot be encoded.
func encodeAll(components []*component, record func(*component) (state.Record, any)) ([]state.Record, error) {
	records := make([]state.Record, len(components))
	return records, encodeInto(records, func(i int) (value any, size int) {
		records[i], value = record(components[i])
		return value, components[i].size
	})
}

// encodeInto sets the State of each record for which valueOf gives a value, and
// a guess at its size.
func encodeInto(records []state.Record, valueOf func(i int) (value any, size int)) error {
	return parallel.Shares(len(records), shareOfWork, func(from, to int) error {
		var arena []byte
		previous := 0 // a better guess, for a component that has never been encoded
		for i := from; i < to; i++ {
			value, size := valueOf(i)
			if value == nil {
				continue
			}
			if room := max(size, min(previous, arenaSize/64)) * 5 / 4; arena == nil || cap(arena)-len(arena) < room {
				arena = make([]byte, 0, max(room, min(arenaSize, room*(to-i))))
			}
			start := len(arena)
			err := protect(func() (err error) {
				arena, err = codec.For(reflect.TypeOf(value).Elem()).Append(arena, value)
				return err
			})
			if err != nil {
				return fmt.Errorf("%s cannot be encoded: %w", describe(&records[i]), err)
			}
			records[i].State, previous = slices.Clip(arena[start:]), len(arena)-start
		}
		return nil
	})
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
