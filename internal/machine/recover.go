package machine

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
)

// Steps reads a log's steps, from the one that holds a seq. It may be called again.
type Steps func(from uint64) iter.Seq2[*bus.Step, error]

// Runner runs a task to its end, and returns its result as an input.
type Runner func(*Work) bus.Message

// Recovery is what the end of a session's log leaves for the next session.
type Recovery struct {
	// Started says that the session got as far as its first scene. One that did
	// not has nothing to recover: look at the session before it.
	Started bool
	// Crashed says that it started, and did not stop in order.
	Crashed bool
	// Changed says how this build differs from the one that crashed, or is empty if it does not.
	Changed string
	// Failures are those that only this build had while it recovered the game.
	Failures []lifecycle.Failure

	// Descent is as the session left it.
	Descent image.Descent

	host     *Host
	once     *once
	reloaded bool
}

// Recover reads a session from its last keyframe on. If the session crashed, it
// makes the game again, without logging or publishing anything.
//
// The build that crashed restores the keyframe and runs the steps after it,
// exactly. A build that turns out to differ restores it too, and then catches up
// as catchup.go describes. Only that calls run.
func Recover(game *lifecycle.Game, o Options, keyframe *records.Keyframe, steps Steps, run Runner) (*Recovery, error) {
	im, err := decodeImage(keyframe)
	if err != nil {
		return nil, err
	}
	r, stopped := &Recovery{Started: im.Ready, Descent: im.Descent, once: newOnce(im.Once)}, im.Stopped
	if !stopped {
		var unfit error
		if r.host, unfit, err = restoreHost(game, o, keyframe); err != nil {
			return nil, err
		}
		r.Changed = r.host.difference(unfit)
	}
	for step, err := range steps(keyframe.Seq + 1) {
		if err != nil {
			return nil, err
		}
		r.once.remember(step)
		r.Started, stopped = r.Started || announces(step, lifecycle.Started), stopped || announces(step, lifecycle.Stopped)
		if r.Changed == "" && !stopped && !r.host.repeats(step) {
			r.Changed = fmt.Sprintf("it handles %s at seq %d differently", step.Input().Topic, step.Input().Seq)
			for _, record := range step.Capture {
				if err := r.host.UnsteadyState(record.ID); err != nil {
					r.Changed += ", and the cause is a marshaler: " + err.Error()
					break
				}
			}
		}
	}
	if r.Crashed = r.Started && !stopped; !r.Crashed {
		if r.Changed = ""; r.host != nil { // it has run as much of the end as it could
			r.Descent = r.host.state.Descent
		}
		return r, nil
	}
	if r.Changed != "" {
		if r.host, _, err = restoreHost(game, o, keyframe); err != nil {
			return nil, err
		}
		c, err := catchUpHost(r.host, keyframe.Records, steps, run, im.Version > 1)
		if err != nil {
			return nil, err
		}
		r.Failures, r.reloaded = c.failures, c.reloaded
	}
	r.Descent = r.host.state.Descent
	return r, nil
}

// announces reports whether a step has one of the machine's own events.
func announces(step *bus.Step, events ...interface{ Topic() string }) bool {
	for i := 1; i < len(step.Messages); i++ {
		for _, event := range events {
			if step.Messages[i].Topic == event.Topic() {
				return true
			}
		}
	}
	return false
}

// difference says how this build differs from the one that a restored machine recorded, if it can tell yet.
func (m *Machine) difference(unfit error) string {
	was, is := &m.state.Build, m.build()
	switch {
	case unfit != nil:
		return unfit.Error()
	case !maps.Equal(was.Types, is.Types):
		return "its component types have changed"
	case m.loader.upheaval.moved:
		return "its components or scenes have moved"
	case m.wouldSortOut():
		return "its timers, tasks or scenes have changed"
	case was.Topics == nil: // nor was the game's version recorded
	case !slices.Equal(was.Topics, is.Topics):
		return "its topics have changed"
	case was.GameVersion != is.GameVersion:
		return "its version has changed"
	case slices.ContainsFunc(m.kinds, reshaped):
		return "the fields of a component type have changed"
	}
	return ""
}

// reshaped reports whether a type's first component, just restored, encodes unlike the record that it came from.
func reshaped(k *kind) bool {
	members := k.members.inOrder()
	list, err := encodeAll(members[:min(len(members), 1)], (*component).current)
	return err == nil && len(list) > 0 && hashOf(&list[0]) != members[0].hash
}

// repeats runs a recorded step, and reports whether it comes out the same.
func (h *Host) repeats(step *bus.Step) bool {
	if h.apply(step.Time, step.Input()) != nil || FirstDifference(step.Messages, h.courier.step.Messages, SameMessage) >= 0 {
		return false
	}
	if !step.Captured {
		return true
	}
	_, agrees, _ := h.CheckCapture(step.Capture)
	return agrees
}

// Boot returns a new host, whose seqs follow lastSeq, and its first input. Of the
// session before, if there is one, it knows only which inputs have been applied.
func Boot(game *lifecycle.Game, o Options, before *Recovery, lastSeq uint64, boot BootOptions) (*Host, bus.Message, error) {
	h, err := NewHost(game, o)
	if err != nil {
		return nil, bus.Message{}, err
	}
	if h.state.Seq = lastSeq; before != nil {
		h.once = before.once
		if h.once.abandon(); boot.New { // ids belong to the game that was left, but a client's stream goes on
			h.once = newOnce(image.Once{Streams: h.once.Streams})
		}
	}
	return h, BootInput(boot), nil
}

// Resume returns the host of a crashed game, whose seqs follow lastSeq, and its
// first input. It has this build's settings, and the strictness of boot.
func (r *Recovery) Resume(lastSeq uint64, boot BootOptions, after ResumeOptions) (*Host, bus.Message) {
	h := r.host
	h.state.Seq, h.once = lastSeq, r.once
	h.takeSettings(boot.Strict)
	h.forgetRecovery()
	h.state.Overdue = slices.Insert(h.state.Overdue, 0, ownInput(lifecycle.Recovered, bus.SourceHost, lifecycle.Recovery{Restarted: r.reloaded}))
	after.Date, after.Changed, after.TickEvery, after.Strict = boot.Date.UTC(), r.Changed != "", h.state.TickEvery, boot.Strict
	return h, ownCommand(resume, bus.SourceHost, after)
}

// takeSettings gives a restored host this build's settings, in place of those of the session before.
func (h *Host) takeSettings(strict bool) {
	was := h.state.Build
	h.state.Build = h.build()
	if h.state.Strict = strict; h.state.TickEvery != was.TickEvery {
		h.alignTicks()
	}
	if h.state.Unsaved && h.state.AutosaveEvery != was.AutosaveEvery {
		h.cancelAlarm(alarmCall{For: forAutosave})
		h.saver.planAutosave()
	}
}

// forgetRecovery drops the announcement that an earlier process had yet to make.
func (h *Host) forgetRecovery() {
	h.state.Overdue = slices.DeleteFunc(h.state.Overdue, func(m bus.Message) bool { return m.Topic == lifecycle.Recovered.Topic() })
}
