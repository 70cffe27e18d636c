package replay

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/ration"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// Across a migration of the whole slot, each comparison costs the whole state. A game
// with more bytes than this is compared at as many captures as that pays for, and at every keyframe.
const (
	wholePerCapture = 256 << 10
	wholeCredit     = 16 << 20
)

// recordedState is the state that a log has reached, to compare with that of a host or a guest.
type recordedState struct {
	*machine.Recording
	set    records.Set
	ration ration.Ration
}

func newRecordedState(r *machine.Recording) recordedState {
	return recordedState{Recording: r, ration: ration.Ration{PerStep: wholePerCapture, Credit: wholeCredit}}
}

// compareChanged adds to d what differs in the records of some captures. A record that
// only one of them has was left alone by the other side. It reports whether it has looked.
func (s *recordedState) compareChanged(d *Divergence, m *machine.Machine, captures ...[]state.Record) (looked bool, err error) {
	if s.Reshuffled() {
		if !s.ration.Covers(m.FreezeCost(wholeCredit)) {
			return false, nil
		}
		return true, s.compareAll(d, m)
	}
	var was, is []state.Record
	seen := map[state.SaveID]bool{}
	for _, changed := range slices.Concat(captures...) {
		if seen[changed.ID] {
			continue
		}
		seen[changed.ID] = true
		if record, ok := s.set[changed.ID]; ok {
			was = append(was, record)
		}
		if record, ok, err := m.Record(changed.ID); err != nil {
			return true, err
		} else if ok {
			is = append(is, record)
		}
	}
	return true, d.addAligned(s.Records(was, is))
}

// compareAll adds to d what differs in any record.
func (s *recordedState) compareAll(d *Divergence, m *machine.Machine) error {
	is, err := m.Records()
	if err != nil {
		return err
	}
	return d.addAligned(s.Records(s.set.List(), is))
}

// addAligned adds the results of [machine.Recording.Records].
func (d *Divergence) addAligned(was, is []state.Record, unreadable error) error {
	if unreadable != nil {
		d.Note = fmt.Sprintf("this build cannot read the recorded state: %v", unreadable)
	}
	return d.addRecords(was, is)
}

// found reports whether a comparison of states has added anything.
func (d *Divergence) found() bool { return d.State() != nil || d.Note != "" }
