package lifecycle

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Recovery works out from the end of a session's log how the next session
// begins. Give it the last keyframe, and [Recovery.Apply] every step after it.
//
// A session that stopped in order is followed by a boot. A crashed one is run
// again and resumed. If this build then does not do what the log says, the game
// is rebuilt: it boots from the last recorded state, and the inputs since then
// are applied as new steps.
type Recovery struct {
	game     *Game
	keyframe *bus.Keyframe
	m        *Machine // runs the steps again, for as long as they come out the same
	why      string   // this build differs

	started, stopped bool
	recorded         *salvage
}

// NewRecovery begins a recovery at a session's last keyframe.
func NewRecovery(game *Game, keyframe *bus.Keyframe) (*Recovery, error) {
	im, err := decodeImage(keyframe)
	if err != nil {
		return nil, err
	}
	r := &Recovery{game: game, keyframe: keyframe, started: im.Core.Ready && !im.Core.Salvaging, stopped: im.Core.Stopped, recorded: newSalvage(im)}
	if r.stopped {
		return r, nil
	}
	r.recorded.take(keyframe.Records, nil)
	if r.m, err = Restore(game, keyframe); err != nil {
		r.why = err.Error()
	} else if !maps.Equal(r.m.versions(), im.Core.Types) {
		r.why = "its component types have changed"
	}
	return r, nil
}

// Apply takes the session's next step.
func (r *Recovery) Apply(step *bus.Step) {
	for i := range step.Messages {
		if m := &step.Messages[i]; m.Source == bus.SourceHost {
			r.started, r.stopped = r.started || m.Topic == Started.Topic(), r.stopped || m.Topic == Stopped.Topic()
		}
	}
	r.recorded.apply(step)
	if r.m == nil || r.why != "" {
		return
	}
	r.m.core.Seq = step.Input().Seq - 1
	again, err := r.m.Step(step.Time, step.Input())
	if err != nil || !slices.EqualFunc(step.Messages, again.Messages, sameMessage) || !r.sameCapture(step) {
		r.why = fmt.Sprintf("it handles %s at seq %d differently", step.Input().Topic, step.Input().Seq)
	}
}

func sameMessage(a, b bus.Message) bool {
	return a.Topic == b.Topic && a.Kind == b.Kind && a.From == b.From && a.To == b.To && a.Deferred == b.Deferred &&
		(a.Err == nil) == (b.Err == nil) && bytes.Equal(a.Data, b.Data)
}

func (r *Recovery) sameCapture(step *bus.Step) bool {
	if !step.Captured {
		return true
	}
	again, err := r.m.Capture()
	return err == nil && slices.EqualFunc(step.Capture, again, func(a, b state.Record) bool {
		return a.ID == b.ID && a.Scene == b.Scene && bytes.Equal(a.State, b.State)
	})
}

// Started reports whether the session got as far as its first scene. One that
// did not has nothing to recover: look at the session before it.
func (r *Recovery) Started() bool { return r.started }

// Crashed reports whether the session ended without stopping in order.
func (r *Recovery) Crashed() bool { return !r.stopped }

// Rebuilt says why the game must be rebuilt, or is empty if it can be resumed exactly.
func (r *Recovery) Rebuilt() string {
	if r.stopped {
		return ""
	}
	return r.why
}

// Next returns the machine of the next session, whose seqs follow lastSeq, and
// its first inputs. Each waits until the machine is not [Machine.Busy], apart
// from the first.
func (r *Recovery) Next(lastSeq uint64, boot BootOptions, resume ResumeOptions) (m *Machine, inputs []bus.Message, err error) {
	if r.started && !r.stopped && r.why == "" {
		r.m.core.Seq = max(r.m.core.Seq, lastSeq)
		return r.m, []bus.Message{resumeInput(resume)}, nil
	}
	if m, err = NewMachine(r.game); err != nil {
		return nil, nil, err
	}
	inputs = []bus.Message{BootInput(boot)}
	if r.started && !r.stopped {
		if inputs[0].Blob, err = r.salvaged(); err != nil {
			return nil, nil, err
		}
		resume.Rebuilt = true
		inputs = append(append(inputs, r.recorded.inputs()...), resumeInput(resume))
	} else {
		r.recorded.settle()
	}
	m.core.Seq, m.core.Once = lastSeq, r.recorded.once
	m.core.Once.abandon()
	if boot.New { // ids belong to the game that was left, but a client's stream goes on
		m.core.Once = once{Streams: m.core.Once.Streams}
	}
	return m, inputs, nil
}

// salvaged returns the game as of the last capture, as a slot that has been read.
// What captures do not hold comes from running the inputs up to that same moment.
func (r *Recovery) salvaged() ([]byte, error) {
	m, err := Restore(r.game, r.keyframe)
	if err == nil {
		for i := range r.recorded.settled {
			past := &r.recorded.settled[i]
			m.core.Seq = past.input.Seq - 1
			_, _ = m.Step(past.at, &past.input) // this build may turn it away
		}
	} else if m, err = emptied(r.game, r.keyframe); err != nil {
		return nil, err
	}
	return r.recorded.reading(m)
}

// emptied returns a machine with a keyframe's world and timers, and none of its components.
func emptied(game *Game, keyframe *bus.Keyframe) (*Machine, error) {
	im, err := decodeImage(keyframe)
	if err != nil {
		return nil, err
	}
	m, err := NewMachine(game)
	if err != nil {
		return nil, err
	}
	m.core.World, m.core.GameTime, m.core.Now = im.Core.World, im.Core.GameTime, im.Core.Now
	for id, timers := range im.Timers {
		for i := range timers {
			timers[i].At -= m.clockOf(timers[i].Real)
		}
		if !id.IsZero() {
			m.core.World.Parked[id] = parked{Timers: timers}
		}
	}
	return m, nil
}
