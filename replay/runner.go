package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// machineComponent stands in a report for what belongs to no component: timers,
// tasks and the generator.
var machineComponent = Component{Type: "machine"}

// runner feeds recorded inputs to a machine, and compares what comes out. Its
// methods return a [*Divergence] as their error.
type runner struct {
	game     *lifecycle.Game
	log      *Log
	machine  *machine.Host
	recorded recordedState // its set is nil until a capture disagrees
	began    uint64        // the seq of the keyframe that it started from
	agreed   uint64        // the last seq at which the state was seen to be the recorded one

	marks []eventlog.Mark // the log's keyframes
	ahead int             // the first of them that has not been passed
}

// newRunner stands at a keyframe. The game has been through machine.WithApplication.
func newRunner(game *lifecycle.Game, log *Log, start *records.Keyframe) (r *runner, err error) {
	r = &runner{game: game, log: log, began: start.Seq, agreed: start.Seq, marks: log.Keyframes()}
	defer r.guard(&err)
	if recorded := log.Header().Game; recorded != game.Name && recorded != "" { // a repaired header may not say
		return r, divergedAfter(start.Seq, start.Time, fmt.Sprintf("the log is of the game %.80q, and this is %q", recorded, game.Name))
	}
	if r.machine, err = machine.Restore(game, log.machineOptions(), start); err != nil && !isDamage(err) && !errors.Is(err, state.ErrNewer) {
		return r, divergedAfter(start.Seq, start.Time, fmt.Sprintf("this build cannot restore the keyframe before it: %v", err))
	}
	if err == nil {
		r.recorded = newRecordedState(r.machine.Recording())
	}
	return r, log.wrap(err)
}

// mayLackComponents reports whether a divergence may be due to the keyframe that the runner started
// from: no builder runs there, so it does not have the components that this build has added.
func (r *runner) mayLackComponents() bool {
	return r.machine != nil && r.recorded.Rearranged() && r.began >= r.log.Info().FirstSeq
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
		if r.machine != nil {
			d.Input.Message, d.partial = *r.recorded.Message(&d.Input.Message, nil), r.mayLackComponents()
		}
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
	out, refusal := r.machine.Step(recorded.Time, r.recorded.Input(recorded.Input()))
	if refusal != nil {
		d := messageDivergence(recorded, recorded.Input().Seq, r.recorded.Message(recorded.Input(), nil), nil)
		d.Note = fmt.Sprintf("this build turns the input away: %v", refusal)
		return d
	}
	var d *Divergence
	if i := machine.FirstDifference(recorded.Messages, out.Step.Messages, r.recorded.SameMessage); i >= 0 {
		replayed := at(out.Step.Messages, i)
		d = messageDivergence(recorded, recorded.Input().Seq+uint64(i), r.recorded.Message(at(recorded.Messages, i), replayed), replayed)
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
	if r.recorded.set != nil {
		r.recorded.set.Apply(recorded.Capture)
	}
	capture, agrees, failure := r.machine.CheckCapture(recorded.Capture)
	if agrees {
		r.agreed = recorded.LastSeq()
		return d, nil
	}
	found := d
	if found == nil {
		found = divergedIn(recorded)
	}
	found.Since = r.agreed + 1
	if failure != nil {
		found.Note = fmt.Sprintf("this build cannot encode the state: %v", failure)
		return found, nil
	}
	if r.recorded.set == nil {
		was, _, err := r.log.captured(ctx, recorded) // with the host's copies of guests' records, as the machine has them
		if err != nil {
			return nil, err
		}
		r.recorded.set = records.SetOf(was.records)
	}
	looked, err := r.recorded.compareChanged(found, r.machine.Machine, recorded.Capture, capture)
	if err != nil {
		return nil, r.log.wrap(err)
	}
	if looked {
		r.agreed = recorded.LastSeq()
	}
	if !found.found() {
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
	if r.recorded.set != nil {
		r.recorded.set = records.SetOf(recorded.Records)
	}
	was, is, changes, err := r.recorded.Keyframe(recorded, replayed)
	if !isDamage(err) && !errors.Is(err, state.ErrNewer) {
		err = d.addAligned(was, is, err)
	}
	if err != nil {
		return r.log.wrap(err)
	}
	if d.add(differencesOf(&machineComponent, changes)...); !d.found() {
		return nil
	}
	if first := d.State(); first != nil && first.ID.IsZero() {
		d.Since = r.marks[max(r.ahead-1, 0)].Seq + 1 // only keyframes hold the machine
	}
	return d
}

func (l *Log) machineOptions() machine.Options {
	o := machine.Options{Format1: l.Header().Format == 1}
	if marks := new(secret.Marks); l.Header().Redacted && marks.Read(l.Header().Secrets) == nil {
		o.LeftOut = marks
	}
	return o
}
