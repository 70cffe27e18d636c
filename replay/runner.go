package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// machineComponent stands in a report for what belongs to no component: timers,
// tasks and the generator.
var machineComponent = Component{Type: "machine"}

// runner feeds recorded inputs to a machine, and compares what comes out. Its
// methods return a [*Divergence] as their error.
type runner struct {
	game    *lifecycle.Game
	log     *Log
	machine *machine.Host
	agreed  uint64 // the last seq at which the state was seen to be the recorded one

	marks []eventlog.Mark // the log's keyframes
	ahead int             // the first of them that has not been passed
}

// newRunner stands at a keyframe. The game has been through machine.WithApplication.
func newRunner(game *lifecycle.Game, log *Log, start *records.Keyframe) (r *runner, err error) {
	r = &runner{game: game, log: log, agreed: start.Seq, marks: log.Keyframes()}
	defer r.guard(&err)
	if recorded := log.Header().Game; recorded != game.Name && recorded != "" { // a repaired header may not say
		return r, divergedAfter(start.Seq, start.Time, fmt.Sprintf("the log is of the game %.80q, and this is %q", recorded, game.Name))
	}
	if r.machine, err = machine.Restore(game, log.machineOptions(), start); err != nil && !isDamage(err) && !errors.Is(err, state.ErrNewer) {
		return r, divergedAfter(start.Seq, start.Time, fmt.Sprintf("this build cannot restore the keyframe before it: %v", err))
	}
	return r, log.wrap(err)
}

// guard, when deferred, completes a divergence. It also turns a panic into an
// error: the machine catches those of the game's code, so one that gets here
// comes from a keyframe that no machine wrote.
func (r *runner) guard(err *error) {
	if cause := recover(); cause != nil {
		*err = r.log.wrap(fmt.Errorf("%w: the machine cannot run on from seq %d: %v", state.ErrDamaged, r.agreed, cause))
	}
	if *err == nil {
		return
	}
	if d := asDivergence(*err); d != nil {
		d.RecordedWith, d.ReplayedWith = r.log.Header(), logfile.ThisBuild(r.game.Name, r.game.Version)
		if r.machine != nil && !d.explained {
			d.blameMarshaler(r.machine.Machine)
			d.Note = cmp.Or(r.log.ruleUsed(r.machine.Machine), d.Note)
		}
		d.Note = cmp.Or(r.log.changedRule(d), d.Note)
	}
}

// play runs one recorded step, and compares its messages, its capture and any
// keyframe that follows it.
func (r *runner) play(ctx context.Context, recorded *bus.Step) (err error) {
	defer r.guard(&err)
	out, refusal := r.machine.Step(recorded.Time, recorded.Input())
	if refusal != nil {
		d := messageDivergence(recorded, recorded.Input().Seq, recorded.Input(), nil)
		d.Note = fmt.Sprintf("this build turns the input away: %v", refusal)
		return d
	}
	var d *Divergence
	if i := machine.FirstDifference(recorded.Messages, out.Step.Messages, machine.SameMessage); i >= 0 {
		d = messageDivergence(recorded, recorded.Input().Seq+uint64(i), at(recorded.Messages, i), at(out.Step.Messages, i))
		if in := out.Step.Input(); i == 0 && in.Topic == lifecycle.Rejected.Topic() {
			d.Note = fmt.Sprintf("this build turns the input away: %v", in.Err)
		}
	}
	if recorded.Captured {
		if d, err = r.compareCapture(ctx, recorded, d); err != nil {
			return err
		}
	}
	if d != nil {
		return d
	}
	for r.ahead < len(r.marks) && r.marks[r.ahead].Seq < recorded.LastSeq() {
		r.ahead++
	}
	if r.ahead < len(r.marks) && r.marks[r.ahead].Seq == recorded.LastSeq() {
		return r.compareKeyframe(recorded)
	}
	return nil
}

// compareCapture adds to d, which may be nil, the fields that differ after a step.
func (r *runner) compareCapture(ctx context.Context, recorded *bus.Step, d *Divergence) (*Divergence, error) {
	since := r.agreed + 1
	r.agreed = recorded.LastSeq()
	capture, agrees, failure := r.machine.CheckCapture(recorded.Capture)
	if agrees {
		return d, nil
	}
	found := d
	if found == nil {
		found = divergedIn(recorded)
	}
	found.Since = since
	if failure != nil {
		found.Note = fmt.Sprintf("this build cannot encode the state: %v", failure)
		return found, nil
	}

	// A record that only one capture has was left alone by the other side, so
	// the comparison needs whole states.
	changed := map[state.SaveID]bool{}
	for _, record := range slices.Concat(recorded.Capture, capture) {
		changed[record.ID] = true
	}
	unchanged := func(record state.Record) bool { return !changed[record.ID] }
	was, err := r.log.StateAt(ctx, recorded.LastSeq())
	if err != nil {
		return nil, err
	}
	is, err := r.machine.Records()
	if err != nil {
		return nil, err
	}
	if err := found.addRecords(slices.DeleteFunc(was.Records, unchanged), slices.DeleteFunc(is, unchanged)); err != nil {
		return nil, r.log.wrap(err)
	}
	if found.State() == nil {
		return d, nil
	}
	return found, nil
}

// compareKeyframe compares the whole machine with the keyframe that follows the
// step just played.
func (r *runner) compareKeyframe(last *bus.Step) error {
	recorded, err := r.log.Keyframe(last.LastSeq())
	if err != nil {
		return err
	}
	d := divergedIn(last)
	d.Since, r.agreed = min(d.Since, r.agreed+1), recorded.Seq
	replayed, err := r.machine.Keyframe()
	if err != nil {
		d.Note = fmt.Sprintf("this build cannot encode the state: %v", err)
		return d
	}
	if !slices.EqualFunc(recorded.Records, replayed.Records, machine.SameRecord) {
		if err := d.addRecords(recorded.Records, replayed.Records); err != nil {
			return r.log.wrap(err)
		}
	}
	changes, err := image.Diff(recorded.Machine, replayed.Machine)
	if err != nil {
		return r.log.wrap(fmt.Errorf("the keyframe at seq %d: %w", recorded.Seq, err))
	}
	if d.add(differencesOf(&machineComponent, changes)...); len(d.Differences) == 0 {
		return nil
	}
	if d.State().ID.IsZero() {
		d.Since = r.marks[max(r.ahead-1, 0)].Seq + 1 // only keyframes hold the machine
	}
	return d
}

func (l *Log) machineOptions() machine.Options {
	return machine.Options{Format1: l.Header().Format == 1}
}
