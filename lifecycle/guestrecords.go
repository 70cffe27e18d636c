package lifecycle

import (
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Guests tell the host their state with these. The records are the Blob.
var (
	guestCapture  = bus.NewCommand[bus.None]("record", "capture")
	guestKeyframe = bus.NewCommand[bus.None]("record", "keyframe")
)

// recordsFrom unpacks what a guest has sent, into memory of its own.
func (m *Machine) recordsFrom(process string, blob []byte, head any) ([]state.Record, error) {
	records, err := unpackRecords(blob, head)
	for i := 0; err == nil && i < len(records); i++ {
		records[i].Process, records[i].State = process, slices.Clone(records[i].State)
		err = m.checkOwner(&records[i])
	}
	if err != nil {
		return nil, err
	}
	return records, nil
}

func (m *Machine) sender() string { return strings.TrimPrefix(m.ctx.source, bus.GuestPrefix) }

func (m *Machine) takeGuestCapture(*bus.None) error {
	records, err := m.recordsFrom(m.sender(), m.handling().Blob, &struct{}{})
	for _, r := range records {
		if len(r.State) > 0 {
			m.put(&component{Record: r})
		} else if c := m.byID[r.ID]; c != nil {
			m.remove(c)
		}
		m.changed = true
	}
	return err
}

func (m *Machine) takeGuestKeyframe(*bus.None) error {
	records, err := m.recordsFrom(m.sender(), m.handling().Blob, &guestImage{})
	if err != nil {
		return err
	}
	m.replaceRecordsOf(m.sender(), records)
	if p := m.core.Processes[m.sender()]; p != nil {
		p.Resume = m.handling().Seq
	}
	return nil
}

func (m *Machine) replaceRecordsOf(process string, records []state.Record) {
	kept := make(map[state.SaveID]bool, len(records))
	for _, r := range records {
		if kept[r.ID] = len(r.State) > 0; kept[r.ID] && !m.holdsRecord(&r) {
			m.put(&component{Record: r})
			m.changed = m.changed || r.Type != state.WorldType // which changes as time passes
		}
	}
	for _, c := range filter(m.all(), func(c *component) bool { return c.Process == process && !kept[c.ID] }) {
		m.remove(c)
		m.changed = true
	}
}

// holdsRecord reports whether the table has another process's record just as it is.
func (m *Machine) holdsRecord(r *state.Record) bool {
	c := m.byID[r.ID]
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
func (m *Machine) welcome(processes []string) ([]byte, error) {
	guests := slices.DeleteFunc(slices.Clone(processes), func(name string) bool { return !m.hasGuest(name) })
	if len(guests) == 0 {
		return nil, nil
	}
	var records []state.Record
	for _, c := range m.all() {
		if c.Process != "" && c.inSaves() && slices.Contains(guests, c.Process) {
			records = append(records, c.Record)
		}
	}
	c := &m.core
	return packRecords(welcome{c.World.Seed, c.GameTime, c.TickEvery, c.Zero, c.World.Signals, c.Paused, c.Strict}, records)
}
