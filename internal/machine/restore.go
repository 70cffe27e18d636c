package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// The bits of a record's status in a keyframe. It is 0 for a dormant record.
const (
	statusPhase = 7
	statusFresh = 1 << (iota + 2)
	statusRestored
	statusFailed
	statusSaved // it still has the record that it was restored from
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

// restore fills a new machine from a keyframe. No hook runs but Rebuild, and
// records of older versions are migrated.
//
// A running component that this build cannot decode is left dormant, as a load
// would leave it. unfit then says why, for the first such component.
func (m *Machine) restore(im *image.Machine, keyframe *records.Keyframe) (unfit, err error) {
	list := keyframe.Records
	if len(im.Status) != len(list) {
		return nil, damagedKeyframe(keyframe, fmt.Errorf("it has %d records and %d statuses", len(list), len(im.Status)))
	}
	if list, err = m.updateKeyframe(im, list); err != nil {
		return nil, fmt.Errorf("%w: the keyframe at seq %d: %w", ErrUnfit, keyframe.Seq, err)
	}
	m.state, m.imageSize, m.budget = im.State, len(keyframe.Machine), hostBudget
	if im.Guest != nil {
		m.budget = guestBudget
	}
	all, errs := make([]*component, len(list)), make([]error, len(list))
	eachInParallel(len(all), func(i int) {
		all[i], errs[i] = m.revive(list[i], im.Status[i], cmp.Or(im.Kinds[list[i].ID], list[i].Type))
	})
	m.table.reserve(len(all))
	for _, c := range all {
		if c.ID.IsZero() || m.table.byID[c.ID] != nil {
			return nil, damagedKeyframe(keyframe, fmt.Errorf("it holds %v twice", c))
		}
		m.table.put(c)
	}
	m.table.untouch()
	markCaptured(all, list)
	if err := m.restoreHoldings(im); err != nil {
		return nil, damagedKeyframe(keyframe, err)
	}
	m.cast.reindex()
	for i, err := range errs {
		if err != nil {
			m.setAside(all[i])
		}
	}
	return cmp.Or(errs...), nil
}

func damagedKeyframe(keyframe *records.Keyframe, err error) error {
	return fmt.Errorf("the keyframe at seq %d: %w: %w", keyframe.Seq, state.ErrDamaged, err)
}

func decodeImage(keyframe *records.Keyframe) (*image.Machine, error) {
	im, err := image.Decode(keyframe.Machine)
	if err != nil {
		return nil, fmt.Errorf("the keyframe at seq %d: %w", keyframe.Seq, err)
	}
	return im, nil
}

// revive makes the table's entry for one record of a keyframe. With an error, the entry has no value.
func (m *Machine) revive(r state.Record, status byte, kind string) (c *component, err error) {
	if r.Process == m.process {
		r.Process = ""
	}
	c = &component{Record: r}
	if status&statusLive != 0 {
		c.Next = image.Phase(status & statusPhase)
		c.Fresh, c.Restored, c.Failed = status&statusFresh != 0, status&statusRestored != 0, status&statusFailed != 0
		switch c.kind = m.byName[kind]; {
		case c.kind == nil:
			err = fmt.Errorf("this build has no type for %v", c)
		case c.Failed && status&statusSaved != 0:
			c.value = c.kind.new()
		default:
			if c.value, err = c.kind.decode(&r); err == nil {
				c.State = nil
				return c, nil
			}
			c.value, err = nil, fmt.Errorf("%v: %w", c, err)
		}
	}
	c.State = slices.Clone(r.State)
	return c, err
}

// setAside makes dormant a component that was running, and that this build cannot decode.
func (m *Machine) setAside(c *component) {
	m.cast.park(c)
	m.cast.release(c)
	if c.Flags&state.Unsaved != 0 || c.unborn() {
		m.cast.discard(c)
	}
	c.kind, c.status = nil, status{}
}

// restoreHoldings puts back the jobs, and all that belongs to components.
func (m *Machine) restoreHoldings(im *image.Machine) error {
	unstarted, err := records.Parse(im.Unstarted)
	if err != nil {
		return err
	}
	for _, r := range unstarted {
		if c := m.table.byID[r.ID]; c != nil {
			c.Type, c.Version, c.State = r.Type, r.Version, r.State
		}
	}
	sound := true
	check := func(owner state.SaveID) {
		c := m.table.byID[owner]
		sound = sound && (owner == nobody || c != nil && !c.Failed && (c.value != nil || c.status != status{}))
	}
	for owner, list := range im.Timers {
		check(owner)
		for _, t := range list {
			m.timers.set(owner, t)
		}
	}
	m.jobs.queue, m.tasks.last, m.tasks.pending, m.replies.pending = im.Jobs, im.LastTask, im.Tasks, im.Pending
	for id, t := range im.Tasks {
		check(t.Owner)
		sound = sound && (t.Owner != nobody || len(im.Jobs) > 0 && im.Jobs[0].Task == id)
		m.tasks.put(id, t)
	}
	for seq, p := range im.Pending {
		check(p.Owner)
		m.replies.put(seq, p)
	}
	for _, j := range im.Jobs {
		sound = sound && m.jobs.knows(j) && (j.Task == 0 || im.Tasks[j.Task] != nil && im.Tasks[j.Task].Owner == nobody)
	}
	if !sound {
		return errors.New("a job in it is malformed, or a timer, task or reply has no running owner")
	}
	return nil
}
