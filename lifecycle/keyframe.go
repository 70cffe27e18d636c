package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/parallel"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// image is what a keyframe holds beside the records.
type image struct {
	Core   core
	Status []byte                   // one for each record: see packStatus
	Held   []byte                   // the saved records of components that are still starting
	Timers map[state.SaveID][]timer // by owner
	// Kinds gives the type of each component that failed because its record is of another.
	Kinds map[state.SaveID]string `cbor:",omitempty"`
}

const (
	statusPhase = 7
	statusFresh = 1 << (iota + 2)
	statusRestored
	statusFailed
	statusHeld // it failed with its saved record intact
	statusLive
)

func (c *component) packStatus() byte {
	if c.value == nil {
		return 0
	}
	status := statusLive | byte(c.Next)
	for bit, set := range [...]bool{c.Fresh, c.Restored, c.Failed, c.State != nil} {
		if set {
			status |= statusFresh << bit
		}
	}
	return status
}

// Keyframe returns the whole machine as data. It counts as a capture.
func (m *Machine) Keyframe() (*bus.Keyframe, error) {
	all := m.all()
	list, err := encodeAll(all, (*component).current)
	if err != nil {
		return nil, err
	}
	im := image{Core: m.core, Status: make([]byte, len(all)), Timers: map[state.SaveID][]timer{}}
	var held []state.Record
	for i, c := range append(all, &m.own) {
		if c.holds != nil && len(c.holds.timers) > 0 {
			im.Timers[c.ID] = timersOf(c)
		}
		if c == &m.own {
			break
		}
		if im.Status[i] = c.packStatus(); c.active() && c.State != nil {
			held = append(held, c.Record)
		} else if c.Failed && c.live() && m.byName[list[i].Type] != c.kind {
			ensure(&im.Kinds)
			im.Kinds[c.ID] = c.kind.name
		}
	}
	im.Held = records.Append(nil, held)
	machine, err := state.Encode(&im)
	if err != nil {
		return nil, err
	}
	m.untouch()
	m.markAllCaptured(all, list)
	return &bus.Keyframe{Seq: m.core.Seq, Time: m.core.Now, Records: m.stamp(list), Machine: machine}, nil
}

func (m *Machine) markAllCaptured(all []*component, records []state.Record) {
	eachInParallel(len(all), func(i int) { all[i].markCaptured(&records[i]) })
}

// Restore returns the machine that a keyframe holds. No hook runs but Rebuild.
// Records of older versions are migrated. A running component that this build
// cannot decode is an error.
func Restore(game *Game, keyframe *bus.Keyframe) (*Machine, error) {
	m, err := NewMachine(game)
	if err != nil {
		return nil, err
	}
	im, err := decodeImage(keyframe)
	if err == nil {
		err = m.install(im, keyframe.Records)
	}
	if err != nil {
		return nil, fmt.Errorf("the keyframe at seq %d: %w", keyframe.Seq, err)
	}
	return m, nil
}

func decodeImage(keyframe *bus.Keyframe) (*image, error) {
	var im image
	err := state.Decode(keyframe.Machine, &im)
	if err == nil && len(im.Status) != len(keyframe.Records) {
		err = fmt.Errorf("it has %d records and %d statuses", len(keyframe.Records), len(im.Status))
	}
	if err == nil {
		err = im.Core.prepare()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", state.ErrDamaged, err)
	}
	return &im, nil
}

func (m *Machine) install(im *image, records []state.Record) error {
	m.core = im.Core
	all := make([]*component, len(records))
	err := parallel.Shares(len(all), shareOfWork, func(from, to int) (err error) {
		for i := from; i < to && err == nil; i++ {
			all[i], err = m.revive(records[i], im.Status[i], cmp.Or(im.Kinds[records[i].ID], records[i].Type))
		}
		return err
	})
	if err != nil {
		return err
	}
	m.reserve(len(all))
	for _, c := range all {
		if c.ID.IsZero() || m.byID[c.ID] != nil {
			return fmt.Errorf("%w: it holds %v twice", state.ErrDamaged, c)
		}
		m.put(c)
	}
	m.untouch()
	m.markAllCaptured(all, records)
	if err := m.installHoldings(im); err != nil {
		return fmt.Errorf("%w: %w", state.ErrDamaged, err)
	}
	m.reindex()
	m.reroute()
	return nil
}

// revive makes the table's entry for one record of a keyframe.
func (m *Machine) revive(r state.Record, status byte, kind string) (c *component, err error) {
	if m.core.Guest != nil {
		r.Process = ""
	}
	c = &component{Record: r}
	if status&statusLive == 0 {
		c.State = slices.Clone(r.State)
		return c, nil
	}
	c.Next = phase(status & statusPhase)
	c.Fresh, c.Restored, c.Failed = status&statusFresh != 0, status&statusRestored != 0, status&statusFailed != 0
	c.kind, c.State = m.byName[kind], nil
	switch {
	case c.kind == nil:
		return nil, fmt.Errorf("this build has no type for %v", c)
	case c.Failed && status&statusHeld != 0:
		c.value, c.State = c.kind.newValue(), slices.Clone(r.State)
	default:
		if c.value, err = c.kind.decode(&r); err != nil {
			return nil, fmt.Errorf("%v: %w", c, err)
		}
	}
	return c, nil
}

var errNoOwner = errors.New("a timer, task or reply in it has no running owner")

// installHoldings gives the components back their timers, tasks, pending replies and saved records.
func (m *Machine) installHoldings(im *image) error {
	owner := func(id state.SaveID) *component {
		if c := m.holder(id); c != nil && (c == &m.own || c.active()) {
			return c
		}
		return nil
	}
	held, err := records.Parse(im.Held)
	if err != nil {
		return err
	}
	for _, r := range held {
		if c := m.byID[r.ID]; c != nil {
			c.Type, c.Version, c.State = r.Type, r.Version, r.State
		}
	}
	for id, timers := range im.Timers {
		if owner(id) == nil {
			return errNoOwner
		}
		for _, t := range timers {
			m.setTimer(owner(id), t)
		}
	}
	for id, t := range m.core.Tasks {
		if owner(t.Owner) == nil || t.Owner.IsZero() && (len(m.core.Jobs) == 0 || m.core.Jobs[0].Task != id) {
			return errNoOwner
		}
		m.holdTask(owner(t.Owner), id, 1)
	}
	for seq, p := range m.core.Pending {
		c := owner(p.Owner)
		if c == nil {
			return errNoOwner
		}
		ensure(&c.holdings().replies)
		c.holds.replies[seq] = true
	}
	return nil
}

// reindex works out the rosters and start-up queues from the table.
func (m *Machine) reindex() {
	m.starting, m.held = [phaseCount][]*component{}, nil
	for _, k := range m.kinds {
		k.failed = 0
		m.eachRoster(k, func(r *roster) { *r = roster{order: r.order} })
	}
	for _, c := range filter(m.all(), (*component).live) {
		if c.Failed {
			c.kind.failed++
			continue
		}
		m.enrol(c)
		c.blocked = false
		m.queueUp(c)
	}
}
