package machine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/reprise/reprise/internal/lineage"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// This file makes autosaves of games that are in the logs, and will not be resumed.

// ErrUnsaveable is wrapped by the error for a game whose state cannot be written.
var ErrUnsaveable = errors.New("the game cannot be saved")

// Save returns the autosave of a crashed game, which cannot be resumed after that.
// It finishes a load or scene change that was under way, and runs the save hooks.
// Nobody hears what they raise. Guests are saved as absent, from past.
func (r *Recovery) Save(run Runner, past Steps) (*Save, error) {
	h := r.host
	seq := h.state.Seq
	h.state.Strict, h.state.Fatal, h.state.Descent, h.saver.past = false, "", r.Descent, past
	c := &catchUp{m: h.Machine, run: run, ran: func() {}}
	if c.finishSwap(); c.swapping() || h.Done() {
		return nil, fmt.Errorf("%w: %w", ErrUnsaveable, cmp.Or(h.Err(), errors.New("it is between two scenes")))
	}
	h.begin(h.state.Now)
	j := &job{Kind: jobAuto, Slot: autoSlot, Vetoed: h.saver.autosaveVetoed()}
	if taken := h.takenAutosave(); taken != nil && (j.Vetoed || taken.Kind == jobQuit) {
		j = taken
	} else if !j.Vetoed {
		_ = h.runSaveHooks(j)
	}
	return h.saveAt(seq, j)
}

// takenAutosave returns the job of an autosave that is being written, or nil.
func (h *Host) takenAutosave() *job {
	if j := h.jobs.current(); j != nil && j.Slot == autoSlot && !j.Vetoed && j.Done == "write" {
		return j
	}
	return nil
}

// Autosaving reports whether a crashed game was writing an autosave, or had failed to
// and will try again once it runs.
func (r *Recovery) Autosaving() bool {
	latest := r.host.state.Latest
	return r.host.takenAutosave() != nil || latest != nil && latest.Failed && !r.Vetoed()
}

// Vetoed reports whether a crashed game had a veto against autosaves.
func (r *Recovery) Vetoed() bool { return r.host.saver.autosaveVetoed() }

// saveAt makes the save of a job, for a machine that has been through the log as far as seq.
func (h *Host) saveAt(seq uint64, j *job) (save *Save, err error) {
	if h.state.Seq = seq; j.Cut == 0 {
		err = h.saver.cutAlone(j)
	}
	if err == nil {
		save, err = h.saver.beginSave(j)()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnsaveable, err)
	}
	save.Options.Insist = false
	return save, nil
}

// RecoverKeyframe returns a keyframe's moment, which cannot be resumed, and its
// autosave. It runs no hook and no task, so it works for a build that cannot take
// the game up. If the machine was writing an autosave, it returns that one.
func RecoverKeyframe(game *lifecycle.Game, keyframe *records.Keyframe, past Steps) (*Recovery, *Save, error) {
	h, _, err := restoreHost(game, Options{}, keyframe)
	if errors.Is(err, ErrUnfit) && !errors.Is(err, state.ErrNewer) {
		// A migration has failed. A game with no types keeps every record as it is, for a build that mends that.
		h, _, err = restoreHost(&lifecycle.Game{Name: game.Name, Version: game.Version}, Options{}, keyframe)
	}
	if err == nil {
		err = h.loader.checkVersions(h.state.Types, keyframe.Records)
	}
	if err != nil {
		return nil, nil, err
	}
	h.saver.past = past
	j := h.takenAutosave()
	switch {
	case j != nil:
	case h.BetweenWorlds() || h.state.Stopped:
		return nil, nil, fmt.Errorf("%w: it is between two scenes", ErrUnsaveable)
	default:
		j = &job{Kind: jobAuto, Slot: autoSlot, Vetoed: h.saver.autosaveVetoed()}
	}
	save, err := h.saveAt(h.state.Seq, j)
	if err != nil {
		return nil, nil, err
	}
	return &Recovery{Started: true, Crashed: true, Descent: h.state.Descent, host: h, once: h.once}, save, nil
}

// Adopt gives a lineage to a crashed game from a log of format 1, which has none.
// auto is the autosave that its session knew, if there is one.
func (r *Recovery) Adopt(session string, auto *state.Meta) {
	s := &r.host.state
	own := lineage.Of(state.Meta{Session: session, Seq: s.Seq, PlayTime: s.GameTime})
	if auto != nil {
		known := lineage.Of(*auto)
		if s.FromAuto {
			own.Uncounted = known.Uncounted
			own.Stretches = append(known.Stretches, own.Stretches...)
		} else {
			own = own.After(known)
		}
	}
	r.Descent.Lineage, r.Descent.Latest, r.Descent.Furthest = own, nil, nil
}

// CheckVersions refuses a slot that has a newer version of one of a game's types.
func CheckVersions(game *lifecycle.Game, meta state.Meta) error {
	m, err := newMachine(game, Options{})
	if err != nil {
		return err
	}
	return m.loader.checkVersions(meta.Types, nil)
}
