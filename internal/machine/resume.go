package machine

import (
	"errors"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// ResumeOptions say how a session goes on after a crash.
type ResumeOptions struct {
	Date time.Time `json:"date"`
	// DiedIn is the topic of the input during which the process ended, if it did.
	DiedIn string `json:"died_in,omitzero"`
	// Quarantine is a component that keeps killing the process. It is marked failed.
	Quarantine state.SaveID `json:"quarantine,omitzero"`
	// Save asks for an autosave, which waits for no other process: they may have died too.
	Save bool `json:"save,omitzero"`

	// [Recovery.Resume] sets the rest. Changed says that another build recovered the
	// game. TickEvery and Strict tell the guests the new session's settings.
	Changed   bool          `json:"rebuilt,omitzero"`
	TickEvery time.Duration `json:"tick_ns,omitzero"`
	Strict    bool          `json:"strict,omitzero"`
}

// resume calls off an unfinished quit, and starts the pending tasks again.
func (h *Host) resume(o *ResumeOptions) error {
	s := &h.state
	s.Zero, s.Fatal, s.Closing, s.Final = o.Date.Add(-s.Now), "", false, false
	h.jobs.queue = slices.DeleteFunc(h.jobs.queue, func(j *job) bool {
		if j.Kind == jobQuit {
			h.callOff(j)
		}
		return j.Kind == jobQuit
	})
	h.cast.reindex() // strict mode may have stopped it in the middle of a batch
	h.tasks.begun = append(h.tasks.begun, sortedKeys(h.tasks.pending)...)
	h.releasePauses(bus.SourceAdapter)
	h.peers.extendDeadlines()
	if culprit := h.table.byID[o.Quarantine]; culprit != nil && culprit.active() {
		h.cast.fail(culprit, o.DiedIn, errors.New("the process died in its code twice running"))
	}
	for i := range s.Overdue {
		h.courier.enqueue(&s.Overdue[i])
	}
	s.Overdue = nil
	h.takeUpSpeed()
	if o.Save && !h.jobs.waiting(jobRescue) {
		turn := 0
		if j := h.jobs.current(); j != nil && (j.Done != "" || j.Task != 0) {
			turn = 1
		}
		h.jobs.queue = slices.Insert(h.jobs.queue, turn, &job{Kind: jobRescue, Slot: autoSlot})
	}
	return nil
}

// yieldToRescue lets the autosave of a recovered game go ahead of a job that is about to
// wait for other processes, and reports whether there is one. The world is whole at every barrier.
func (h *Host) yieldToRescue(j *job) bool {
	i := h.jobs.findWaiting(jobRescue)
	if i < 0 {
		return false
	}
	rescue := h.jobs.queue[i]
	h.jobs.queue = slices.Insert(slices.Delete(h.jobs.queue, i, i+1), 0, rescue)
	j.Barrier.Timed = false // no arrival gets in meanwhile
	h.cancelAlarm(alarmCall{For: forBarrier})
	if j.Slot == autoSlot && j.Barrier.Stage == stageCut { // it would put an earlier game over the rescued one, so it starts again
		*j = job{Kind: j.Kind, Reply: j.Reply, Slot: j.Slot, Meta: state.Meta{Custom: j.Meta.Custom, Thumbnail: j.Meta.Thumbnail}}
	}
	return true
}

// IsResume reports whether an input is the first of a recovered game.
func IsResume(in *bus.Message) bool { return in.Topic == resume.Topic() }

func (h *Host) callOff(j *job) {
	if j.Task != 0 {
		h.tasks.drop(nobody)
	}
	if j.Barrier != nil {
		h.cancelAlarm(alarmCall{For: forBarrier})
	}
	h.courier.reply(j.Reply, nil, bus.ErrFailed.Withf("the game crashed while quitting, and was recovered"))
}
