package machine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/state"
)

// recordsFrom unpacks what a guest has sent, into memory of its own.
func (ps *peers) recordsFrom(process string, blob []byte, head any) ([]state.Record, error) {
	records, err := unpackRecords(blob, head)
	for i := 0; err == nil && i < len(records); i++ {
		records[i].Process, records[i].State = process, slices.Clone(records[i].State)
		err = ps.checkOwner(&records[i])
	}
	if err != nil {
		return nil, err
	}
	return records, nil
}

func (ps *peers) sender() string { return strings.TrimPrefix(ps.h.scope.source, bus.GuestPrefix) }

func (ps *peers) takeGuestCapture(*bus.None) error {
	h := ps.h
	records, err := ps.recordsFrom(ps.sender(), h.courier.handling().Blob, &struct{}{})
	for _, r := range records {
		if len(r.State) > 0 {
			h.table.put(&component{Record: r})
		} else if c := h.table.byID[r.ID]; c != nil {
			h.table.remove(c)
		}
		h.changed = true
	}
	return err
}

func (ps *peers) takeGuestKeyframe(*bus.None) error {
	h := ps.h
	records, err := ps.recordsFrom(ps.sender(), h.courier.handling().Blob, &guestHead{})
	if err != nil {
		return err
	}
	ps.replaceRecordsOf(ps.sender(), records)
	if p := h.state.Processes[ps.sender()]; p != nil {
		p.Resume, p.Point, p.Needs = h.courier.handling().Seq, 0, h.courier.handling().Cause+1
	}
	return nil
}

func (ps *peers) takeGuestPoint(point *pointOf) error {
	p := ps.h.state.Processes[ps.sender()]
	if p == nil || p.Needs != point.Base+1 {
		return fmt.Errorf("the host has no keyframe of seq %d from that guest", point.Base)
	}
	p.Point = ps.h.courier.handling().Seq
	return nil
}

func (ps *peers) replaceRecordsOf(process string, records []state.Record) {
	h := ps.h
	kept := make(map[state.SaveID]bool, len(records))
	for _, r := range records {
		if kept[r.ID] = len(r.State) > 0; kept[r.ID] && !ps.holdsRecord(&r) {
			h.table.put(&component{Record: r})
			h.changed = h.changed || r.Type != image.WorldType // which changes as time passes
		}
	}
	for _, c := range filter(h.table.all(), func(c *component) bool { return c.Process == process && !kept[c.ID] }) {
		h.table.remove(c)
		h.changed = true
	}
}

// holdsRecord reports whether the table has another process's record just as it is.
func (ps *peers) holdsRecord(r *state.Record) bool {
	c := ps.h.table.byID[r.ID]
	return c != nil && c.Order == r.Order && hashOf(&c.Record) == hashOf(r)
}

// welcome is what a guest needs to take up the host's world, beside its own records.
type welcome struct {
	Seed      uint64
	GameTime  time.Duration
	TickEvery time.Duration
	Zero      time.Time
	Signals   map[string]bool
	Paused    bool
	Strict    bool
}

// welcome returns the Blob of a boot or load barrier for the guests among some processes.
func (ps *peers) welcome(processes []string) ([]byte, error) {
	guests := slices.DeleteFunc(slices.Clone(processes), func(name string) bool { return !hasGuest(&ps.h.state, name) })
	if len(guests) == 0 {
		return nil, nil
	}
	var records []state.Record
	for _, c := range ps.h.table.all() {
		if c.Process != "" && c.inSaves() && slices.Contains(guests, c.Process) {
			records = append(records, c.Record)
		}
	}
	c := &ps.h.state
	return packRecords(welcome{c.World.Seed, c.GameTime, c.TickEvery, c.Zero, c.World.Signals, c.Paused, c.Strict}, records)
}
