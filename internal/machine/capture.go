package machine

import (
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/state"
)

const (
	assumedStateSize = 64 // of a component that has not been encoded yet
	staleHash        = 1  // differs from every hash, and from the 0 of "never captured"
)

func hashOf(r *state.Record) uint64 {
	seed := xxh3.HashString(r.Scene) ^ xxh3.HashString(r.Type)<<1 ^ uint64(r.Version)<<8 ^ uint64(r.Flags)
	return xxh3.HashSeed(r.State, seed) | 2
}

// CaptureSize estimates how many bytes [Machine.Capture] would encode. It is 0
// only if there is nothing to capture.
func (m *Machine) CaptureSize() int {
	return m.table.touchedSize + len(m.table.removed)*len(state.SaveID{})
}

// FreezeCost estimates the work of a keyframe in bytes, and stops counting past limit.
func (m *Machine) FreezeCost(limit int) int {
	const perComponent = 512
	return m.Size(limit) + perComponent*len(m.table.byID)
}

// Capture returns the records that have changed since the last capture or
// keyframe, by SaveID. One with no State is gone.
func (m *Machine) Capture() ([]state.Record, error) {
	if m.CaptureSize() == 0 {
		return nil, nil
	}
	records, err := encodeAll(m.table.touched, (*component).current)
	if err != nil {
		return nil, err
	}
	changed := records[:0]
	for i, c := range m.table.touched {
		if c.markCaptured(&records[i]) {
			changed = append(changed, records[i])
		}
	}
	for _, r := range m.table.removed {
		changed = append(changed, r)
	}
	m.table.untouch()
	return m.stamp(byID(changed)), nil
}

func byID(records []state.Record) []state.Record {
	return order.Sorted(records, func(r *state.Record) uint64 { return binary.BigEndian.Uint64(r.ID[:]) },
		func(a, b state.Record) int { return a.ID.Compare(b.ID) })
}

// markCaptured notes that the log has a component's record, and reports whether it is news.
func (c *component) markCaptured(r *state.Record) bool {
	before := c.hash
	c.hash, c.size = hashOf(r), len(r.State)
	return c.hash != before
}

// markCaptured notes that the log has the records of components.
func markCaptured(all []*component, list []state.Record) {
	eachInParallel(len(all), func(i int) { all[i].markCaptured(&list[i]) })
}

// stamp marks a guest's records as its own.
func (m *Machine) stamp(records []state.Record) []state.Record {
	if m.process != "" {
		for i := range records {
			records[i].Process = m.process
		}
	}
	return records
}

// Records returns every component's record as it is now.
func (m *Machine) Records() ([]state.Record, error) {
	records, err := encodeAll(m.table.all(), (*component).current)
	return m.stamp(records), err
}

// Record returns a component's record as it is now.
func (m *Machine) Record(id state.SaveID) (state.Record, bool, error) {
	c := m.table.byID[id]
	if c == nil {
		return state.Record{}, false, nil
	}
	records, err := encodeAll([]*component{c}, (*component).current)
	return m.stamp(records)[0], true, err
}

// Reconstitute rebuilds the components touched since its last call from their
// encoded state, as restoring a keyframe would. It changes nothing for a
// game whose behaviour depends only on what is saved. only, if not nil, picks
// among them by their records, without State.
func (m *Machine) Reconstitute(only func(state.Record) bool) error {
	components := filter(m.table.takeRecent(), func(c *component) bool {
		return c.active() && (only == nil || only(c.Record))
	})
	records, err := encodeAll(components, (*component).current)
	if err != nil {
		return err
	}
	for i, c := range components {
		value, err := c.kind.decode(&records[i])
		if err != nil {
			return fmt.Errorf("%v cannot be decoded again: %w", c, err)
		}
		if err := c.assume(value); err != nil {
			return err
		}
	}
	return nil
}
