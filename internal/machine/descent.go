package machine

import (
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/lineage"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// This file keeps the running game's lineage up to date. Starting, saving and
// quitting are no play, so a computer on which the game was only opened has
// nothing that another must keep.

// countPlay is called once an input has been delivered, and before any job goes on.
func (h *Host) countPlay() {
	h.courier.settle()
	in := h.courier.step.Input()
	if in.Topic == lifecycle.Failed.Topic() && isGuest(in.Source) {
		if failure, _ := lifecycle.Failed.Payload(*in); strings.HasPrefix(failure.Cause, "panic: ") {
			h.state.Lineage.Panics++
		}
	}
	// The host does not see what an input changes in a guest.
	if (h.changed || len(h.state.Processes) > 0) && !h.BetweenWorlds() && advances(in) {
		h.played(IsOutside(in.Source) && !isGuest(in.Source))
	}
}

// advances reports whether an input may take a game further.
func advances(in *bus.Message) bool {
	if in.Kind == bus.KindQuery || in.Kind == bus.KindCommand && in.Err != nil {
		return false
	}
	switch in.Topic {
	case lifecycle.Tick.Topic(), lifecycle.PlayerArrived.Topic(), lifecycle.PlayerLeft.Topic(), putRecord.Topic(), deleteRecord.Topic():
		return true
	case taskDone.Topic():
		report, _ := taskDone.Payload(*in)
		return report.Owner != nobody
	}
	return !isReserved(in.Topic) && !strings.HasPrefix(in.Topic, "application.")
}

// played notes a change to the game. What it does by itself is no move, or else a game left open overnight would be the furthest.
func (h *Host) played(move bool) {
	l := &h.state.Lineage
	l.Changed(h.state.Run, h.courier.step.Input().Seq)
	if l.Time = h.state.GameTime; move {
		l.Play++
	}
}

// descendFrom takes up the lineage of the game that a boot or load is about to bring.
func (h *Host) descendFrom(j *job) {
	s := &h.state
	var loaded lineage.Lineage
	if j.Meta.Lineage != nil {
		loaded = lineage.Of(j.Meta)
	}
	if j.Slot == autoSlot && s.Latest != nil && !loaded.Knows(s.Latest.Lineage) {
		s.PassLatest()
	}
	if s.Lineage = loaded.After(s.Lineage); s.Rival != nil { // the player has been asked, and has chosen
		s.Lineage, s.Rival = s.Lineage.After(*s.Rival), nil
	}
	if !j.Optional {
		s.Lineage.Chosen(s.Run, h.courier.step.Input().Seq)
	}
}

// noteAutosave remembers where in the logs an autosave was taken.
func noteAutosave(d *image.Descent, seq uint64, game lineage.Lineage) {
	d.Latest = &image.Landmark{Seq: seq, Lineage: game.Brief()}
	if d.Furthest == nil || game.Compare(d.Furthest.Lineage) >= 0 {
		d.Furthest = d.Latest
	}
}

// Heritage is what a session's host takes over from the data folder.
type Heritage struct {
	image.Descent
	// Events are raised once the game has started.
	Events []bus.Message
	// Past reads the folder's logs. A save needs them for a guest that does not answer.
	Past    Steps
	Restore Restorer
}

// Restorer puts a folder's latest autosave back if a sync has replaced it, as a
// start would. It returns the events that tell of that.
type Restorer func(store Store, latest image.Landmark) ([]bus.Message, error)

// restoreFor returns what a job does before it reads its slot. A player who goes
// on from the autosave must get the one that a start would give.
func (sa *saver) restoreFor(j *job) func(Store) ([]bus.Message, error) {
	s := &sa.h.state
	if j.Kind != jobLoad || j.Slot != autoSlot || s.Latest == nil || s.Rival != nil || sa.restore == nil {
		return func(Store) ([]bus.Message, error) { return nil, nil }
	}
	latest := *s.Latest
	return func(store Store) ([]bus.Message, error) { return sa.restore(store, latest) }
}

// Saved notes an autosave that was made of the logs, at a seq of theirs.
func (he *Heritage) Saved(seq uint64, meta state.Meta) {
	noteAutosave(&he.Descent, seq, lineage.Of(meta))
}

// Tell adds one of the machine's own events.
func Tell[P any](he *Heritage, event bus.Event[P], payload P) {
	he.Events = append(he.Events, ownInput(event, bus.SourceHost, payload))
}

// Inherit must be called before a session's first keyframe is taken.
func (h *Host) Inherit(he Heritage) {
	h.state.Descent, h.state.Overdue = he.Descent, append(h.state.Overdue, he.Events...)
	h.saver.past, h.saver.restore = he.Past, he.Restore
}
