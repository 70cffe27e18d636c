package machine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/autosave"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/lineage"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// autoSlot is the slot of autosaves, from which a game continues.
const autoSlot = autosave.Slot

// saver has the host's handlers and stages for writing, reading, listing and deleting slots.
type saver struct {
	h       *Host
	past    Steps
	restore Restorer
}

func (sa *saver) init(h *Host) {
	sa.h, h.jobs.saver = h, sa
	handle(h.Machine, lifecycle.WriteSave.Declaration(), func(r *lifecycle.SaveRequest) error {
		j := &job{Kind: jobSave, Slot: r.Slot, Meta: state.Meta{Custom: r.Custom, Thumbnail: r.Thumbnail}}
		if r.Auto && r.Slot != "" {
			return bus.ErrBadPayload.Withf(`an autosave chooses its own slot: give "slot" or "auto", and not both`)
		} else if r.Auto {
			j.Kind, j.Slot = jobAuto, autoSlot
		}
		return sa.request(j)
	})
	handle(h.Machine, lifecycle.LoadSave.Declaration(), func(r *lifecycle.SlotRequest) error { return sa.request(&job{Kind: jobLoad, Slot: r.Slot}) })
	handle(h.Machine, lifecycle.DeleteSave.Declaration(), func(r *lifecycle.SlotRequest) error { return sa.request(&job{Kind: jobDelete, Slot: r.Slot}) })
	handle(h.Machine, lifecycle.NewGame.Declaration(), func(*bus.None) error { return h.request(&job{Kind: jobLoad}) })
	handle(h.Machine, lifecycle.ListSaves.Declaration(), func(r *lifecycle.ListRequest) error {
		return h.request(&job{Kind: jobList, Slot: r.Slot, Thumbnails: r.Thumbnails})
	})
	maps.Copy(h.jobs.stages, map[string]stage{
		"read": sa.readSlot, "check": sa.checkSlot, "loaded": sa.announceLoad, "autosave": sa.queueAutosave,
		"ask": sa.askClients, "hooks": sa.runHooks, "cut": sa.cutGuests, "written": sa.announceSave,
		"write": sa.write, "list": sa.byTask(listTask), "delete": sa.byTask(deleteTask), "deleted": sa.forgetDeleted, "keep": sa.keep,
		"veto": sa.askVeto, "cut-alone": sa.cutAlone,
	})
}

func (sa *saver) request(j *job) error {
	if err := valid.SlotName(j.Slot); err != nil {
		return bus.ErrBadPayload.Withf("%v", err)
	}
	return sa.h.request(j)
}

// byTask returns the stage that starts one of the machine's own tasks.
func (sa *saver) byTask(name string) stage {
	return func(j *job) error {
		sa.h.startTask(j, name, "")
		return nil
	}
}

func (sa *saver) write(j *job) error {
	if s := &sa.h.state; j.Slot == autoSlot && !j.Vetoed {
		game := s.Lineage
		if j.Cut != 0 {
			game = lineage.Of(j.Meta)
		}
		noteAutosave(&s.Descent, sa.h.courier.step.Input().Seq, game)
	}
	sa.h.startTask(j, writeTask, "")
	return nil
}

// forgetDeleted forgets the autosaves that a deleted slot held, so that no start brings them back.
func (sa *saver) forgetDeleted(j *job) error {
	s := &sa.h.state
	result, _ := takeResult(j)
	held := func(mark *image.Landmark) bool {
		return mark != nil && len(result) > 0 && lineage.Of(state.Meta{Lineage: result}).Holds(mark.Lineage)
	}
	if j.Slot == autoSlot || autosave.IsOwn(j.Slot) && held(s.Latest) {
		s.Latest = nil
	}
	if held(s.Furthest) {
		s.Furthest = s.Latest
	}
	return nil
}

// planAutosave starts the wait for the autosave of a change.
func (sa *saver) planAutosave() {
	if sa.h.state.Unsaved = true; sa.h.state.AutosaveEvery > 0 {
		sa.h.setAlarm(alarmCall{For: forAutosave}, sa.h.state.AutosaveEvery)
	}
}

// queueAutosave queues one, unless one is waiting or the game is quitting.
func (sa *saver) queueAutosave(*job) error {
	if !sa.h.state.Closing && !sa.h.jobs.waiting(jobAuto) {
		sa.h.jobs.add(&job{Kind: jobAuto, Slot: autoSlot})
	}
	return nil
}

// writesFirst reports whether a slot must be on disk before play goes on: that of a
// recovered game, or the last one of a game that is about to be torn down.
func (sa *saver) writesFirst() bool {
	queue := sa.h.jobs.queue
	if sa.h.jobs.waiting(jobRescue) { // for this process alone: see [Host.yieldToRescue]
		return true
	}
	return len(queue) > 0 && queue[0].Done == "write" && (queue[0].Kind == jobRescue || len(queue) > 1 && queue[1].Done == "keep")
}

// askClients gives clients the time to put their records.
func (sa *saver) askClients(j *job) error {
	if _ = sa.askVeto(j); !j.Vetoed {
		sa.h.peers.raiseBarrier(j, barrierCall{Stage: stageSave, Slot: j.Slot})
	}
	return nil
}

func (sa *saver) runHooks(j *job) error {
	h := sa.h
	if !j.Vetoed {
		_ = h.runSaveHooks(j)
	}
	if j.Slot == autoSlot {
		h.changed, h.state.Unsaved = false, false
		h.cancelAlarm(alarmCall{For: forAutosave})
	}
	h.state.Final = j.Kind == jobQuit
	return nil
}

// cutGuests fixes the seq at which every guest is saved, and encodes the host
// at that same seq. Without guests, the host is frozen when the step is over.
func (sa *saver) cutGuests(j *job) error {
	h := sa.h
	if j.Vetoed || !h.peers.raiseBarrier(j, barrierCall{Stage: stageCut, Slot: j.Slot}) {
		return nil
	}
	return sa.cut(j, j.Barrier.Waiting)
}

// cutAlone is cutGuests for a save that waits for no other process. Guests are saved as
// absent, and clients' records as they stand, so an ordinary autosave is still owed.
func (sa *saver) cutAlone(j *job) error {
	h, s := sa.h, &sa.h.state
	if len(s.Processes) == 0 || j.Vetoed {
		return nil
	}
	err := sa.cut(j, slices.DeleteFunc(sortedKeys(s.Processes), func(name string) bool { return !hasGuest(s, name) }))
	j.Cut++ // a cut has the seq of its barrier, which would have come next
	h.changed = true
	return err
}

// cut encodes the host's own part of a save. Each of the guests is absent until it has sent its own.
func (sa *saver) cut(j *job, guests []string) error {
	h := sa.h
	slot, err := h.snapshot(h.freeze(), j.Slot, j.Meta)()
	if err != nil {
		return bus.ErrFailed.Withf("%v", err)
	}
	j.Cut, j.Meta, j.Absent = h.state.Seq, slot.Meta, map[string]image.Process{}
	j.Records = slices.DeleteFunc(slot.Records, func(r state.Record) bool { return slices.Contains(guests, r.Process) })
	for _, name := range guests {
		j.Absent[name] = *h.state.Processes[name]
	}
	return nil
}

func (sa *saver) announceSave(j *job) error {
	h := sa.h
	result, _ := takeResult(j)
	if j.Records, j.Absent = nil, nil; j.Vetoed {
		return nil
	}
	written := j.Slot
	var rival autosave.Rival
	if len(result) > 0 && codec.Decode(result, &rival) == nil {
		sa.meet(&rival)
		written = cmp.Or(rival.Ours, written)
	}
	h.state.FromAuto = h.state.FromAuto || j.Slot == autoSlot
	tell(h.Machine, lifecycle.SaveWritten, lifecycle.SlotRequest{Slot: written})
	return nil
}

// meet tells the game, once, of another that an autosave has found.
func (sa *saver) meet(rival *autosave.Rival) {
	s := &sa.h.state
	if s.Rival == nil || !s.Rival.Knows(rival.Lineage) {
		tell(sa.h.Machine, lifecycle.SaveConflict, lifecycle.Conflict{Slot: rival.Slot, Cause: "forked"})
	}
	if s.Rival = &rival.Lineage; rival.Slot != autoSlot {
		s.Lineage, s.Rival = s.Lineage.After(rival.Lineage), nil
	}
}

// reading is what the log holds of a slot that was read, beside its records. So a replay needs no store.
type reading struct {
	Found    bool
	Game     string
	Scene    string
	PlayTime time.Duration
	Types    map[string]int `cbor:",omitempty"`
	Events   []bus.Message  `cbor:",omitempty"` // what the game is told once it is loaded
	Lineage  []byte         `cbor:",omitempty"`
}

func (sa *saver) readSlot(j *job) error {
	if j.Result == nil && (j.Slot != "" || j.Kind == jobBoot) {
		sa.h.startTask(j, readTask, "")
	}
	return nil
}

// checkSlot refuses a slot that this build must not load, while the old world still stands.
func (sa *saver) checkSlot(j *job) (err error) {
	h := sa.h
	var read reading
	if result, ok := takeResult(j); ok {
		if j.Records, err = unpackRecords(result, &read); err != nil {
			return err
		}
	}
	if read.Game != "" && read.Game != h.game.Name {
		return fmt.Errorf("slot %q is a save of the game %q, and this is %q", j.Slot, read.Game, h.game.Name)
	}
	if !read.Found {
		j.Slot = ""
	}
	seed := h.state.World.Seed
	if j.Kind != jobBoot && !read.Found {
		seed = h.state.World.IDs.Uint64()
	}
	j.Meta.PlayTime, j.Meta.Lineage = read.PlayTime, read.Lineage
	h.state.Overdue = append(h.state.Overdue, read.Events...)
	if err := h.loader.findWorld(j, seed); err != nil {
		return fmt.Errorf("slot %q: %w", j.Slot, err)
	}
	if first := cmp.Or(h.changes.nameOf(erased.ThingScene, read.Scene), h.state.FirstScene); j.Rand == nil && first != "" {
		j.Scenes = []string{first}
	}
	if err := cmp.Or(h.loader.checkVersions(read.Types, j.Records), checkLoaded(j.Scenes)); err != nil {
		return fmt.Errorf("slot %q: %w", j.Slot, err)
	}
	return nil
}

func (sa *saver) announceLoad(j *job) error {
	tell(sa.h.Machine, lifecycle.SaveLoaded, lifecycle.SlotRequest{Slot: j.Slot})
	return nil
}
