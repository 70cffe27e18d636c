package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/ration"
	"github.com/reprise/reprise/state"
)

// confirmations is how often a culprit must be found guilty, so that a fault
// that comes and goes is not pinned on it.
const confirmations = 4

// deep looks for state that is not saved. plain is how the plain replay ended.
func (v *verifier) deep(ctx context.Context, plain error) error {
	if d := asDivergence(plain); d != nil && !d.explained && d.Input.Seq > v.segments[0].last {
		// Its segment began at a keyframe, which is where unsaved state is lost.
		whole := segment{v.segments[0].after, d.Input.Seq}
		if v.options.BreakAt = 0; v.replay(ctx, whole) != nil {
			return plain
		}
		v.segments = []segment{whole}
	} else if plain != nil {
		return plain
	}
	err := v.eachSegment(ctx, v.replayTwins)
	d := asDivergence(err)
	if d == nil || d.Input.Seq == 0 || d.explained {
		return cmp.Or(err, plain)
	}
	i := slices.IndexFunc(v.segments, func(s segment) bool { return d.Input.Seq <= s.last })
	return cmp.Or(v.findCulprit(ctx, segment{v.segments[i].after, d.Input.Seq}, d), err)
}

// replayTwins runs two machines in step. One is rebuilt from its saved state
// after every step, and so loses what a load would. The other is there to
// disturb whatever the two share, which is to say global variables, and is
// searched for memory that its components share.
func (v *verifier) replayTwins(ctx context.Context, s segment) error {
	rebuilt, err := v.start(s)
	if err != nil {
		return err
	}
	twin, err := v.start(s)
	if err != nil {
		return err
	}
	sharing := newSharingCheck()
	searchTwin := func(step *bus.Step, needed bool) (err error) {
		defer twin.guard(&err)
		return sharing.after(step, twin.machine.Machine, needed)
	}
	return v.walk(ctx, s, func(step *bus.Step) error {
		if err := rebuilt.playRebuilding(ctx, step, nil); err != nil {
			return cmp.Or(searchTwin(step, true), err)
		}
		if err := twin.play(ctx, step); err != nil {
			return err
		}
		return searchTwin(step, step.LastSeq() == s.last)
	})
}

// playRebuilding plays a step, and rebuilds those of the components that it
// touched which only accepts, or all of them.
func (r *runner) playRebuilding(ctx context.Context, step *bus.Step, only func(state.Record) bool) (err error) {
	if err := r.play(ctx, step); err != nil || !step.Captured && ration.IsByCaptures(ctx) {
		return err
	}
	defer r.guard(&err)
	if err := r.machine.Reconstitute(only); err != nil {
		d := divergedIn(step)
		d.Note = fmt.Sprintf("a component cannot be rebuilt from its own saved state: %v", err)
		return d
	}
	return nil
}

// findCulprit names the component that d comes from. It bisects the components
// that the segment touches, rebuilding half of them at a time.
func (v *verifier) findCulprit(ctx context.Context, s segment, d *Divergence) (failure error) {
	diverges := func(only func(state.Record) bool) bool {
		r, err := v.start(s)
		if err == nil {
			err = v.walk(ctx, s, func(step *bus.Step) error { return r.playRebuilding(ctx, step, only) })
		}
		if asDivergence(err) == nil && err != nil {
			failure = err
		}
		return err != nil
	}
	var touched []Component
	place := map[state.SaveID]int{}
	rebuildingFirst := func(n int) bool {
		return diverges(func(r state.Record) bool {
			if _, seen := place[r.ID]; !seen {
				place[r.ID], touched = len(touched), append(touched, componentOf(r))
			}
			return place[r.ID] < n
		})
	}
	guilty := !rebuildingFirst(0)
	var n int
	if guilty {
		n = sort.Search(len(touched), func(n int) bool { return rebuildingFirst(n + 1) })
	}
	for range confirmations {
		guilty = guilty && n < len(touched) && rebuildingFirst(n+1) && !rebuildingFirst(n)
	}
	note := "%v depends on state that is not saved: it behaves differently once rebuilt from its record\nsave the field, or refill it in Rebuild"
	if guilty {
		d.Culprit = &touched[n]
	} else {
		d.Culprit = v.involved(ctx, d)
		note = "%v depends on state outside the components, such as a global variable or a map's order: it behaves differently beside a second copy of the game\nreprise vet finds both in the source"
	}
	who := "the game"
	if d.Culprit != nil {
		who = d.Culprit.String()
	}
	d.Note = strings.TrimSpace(d.Note + "\n" + fmt.Sprintf(note, who))
	return failure
}

// involved returns the component that raised the message in which a replay
// diverged, or else the first whose state differs.
func (v *verifier) involved(ctx context.Context, d *Divergence) *Component {
	for _, m := range []*Message{d.Recorded, d.Replayed} {
		if m == nil || m.From.IsZero() {
			continue
		}
		if s, err := v.log.StateAt(ctx, d.Input.Seq); err == nil {
			if i := slices.IndexFunc(s.Records, func(r state.Record) bool { return r.ID == m.From }); i >= 0 {
				return new(componentOf(s.Records[i]))
			}
		}
	}
	if difference := d.State(); difference != nil && !difference.ID.IsZero() {
		return difference.Component
	}
	return nil
}
