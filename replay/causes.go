package replay

import (
	"fmt"
	"math"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/ration"
	"github.com/reprise/reprise/state"
)

// These are the causes of a divergence that a look at the machine can prove.

// sharingCheck looks for memory that two components share, in a machine whose components are never rebuilt.
type sharingCheck struct {
	ration ration.Ration
	cost   int // of the last search
}

func newSharingCheck() *sharingCheck {
	return &sharingCheck{ration: ration.Ration{PerStep: 8 << 10, Credit: 16 << 20}}
}

// after is called after each step. A search reads every component, so it is rationed unless needed is set.
func (c *sharingCheck) after(step *bus.Step, m *machine.Machine, needed bool) error {
	if !needed && !c.ration.Covers(c.cost) {
		return nil
	}
	c.cost = m.FreezeCost(math.MaxInt)
	pair, found := m.FindShared()
	if !found {
		return nil
	}
	one, other := componentOf(pair[0].Record), componentOf(pair[1].Record)
	d := divergedIn(step)
	d.Culprit, d.explained = &other, true
	d.Note = fmt.Sprintf("%v at %s and %v at %s share one value: each is saved by itself, so a load would give each its own copy\n"+
		"keep the value in one component, and let the other hold a lifecycle.Ref to that; for a constant, save its name", one, pair[0].Field, other, pair[1].Field)
	return d
}

// blameMarshaler says so if what differs comes from a marshaler that is not deterministic.
func (d *Divergence) blameMarshaler(m *machine.Machine) {
	var cause error
	if d.Replayed != nil {
		cause = m.UnsteadyPayload(&d.Replayed.Message)
	}
	tried := map[state.SaveID]bool{}
	for _, difference := range d.Differences {
		if c := difference.Component; cause == nil && c != nil && !tried[c.ID] && len(tried) < maxShownDifferences {
			tried[c.ID], cause = true, m.UnsteadyState(c.ID)
		}
	}
	if cause != nil {
		d.Note, d.explained = strings.TrimSpace(fmt.Sprintf("%s\nthe cause is a marshaler: %v", d.Note, cause)), true
	}
}
