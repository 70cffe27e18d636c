package lifecycle

import (
	"encoding/json"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// The save menu. Each replies when it is done, and waits its turn.
var (
	WriteSave  = bus.NewCommand[SaveRequest]("save", "write")
	LoadSave   = bus.NewCommand[SlotRequest]("save", "load")
	DeleteSave = bus.NewCommand[SlotRequest]("save", "delete")
	NewGame    = bus.NewCommand[bus.None]("save", "new")
	// ListSaves reads the disk, so a component must Request it, not Ask it.
	ListSaves = bus.NewQuery[ListRequest, []state.Meta]("save", "list")
)

// The events of saves, autosaves and loads.
var (
	SaveWritten = bus.NewEvent[SlotRequest]("save", "written")
	SaveLoaded  = bus.NewEvent[SlotRequest]("save", "loaded") // with no slot for a new game
	SaveFailed  = bus.NewEvent[SaveFailure]("save", "failed")
	// Absent reports saved records that no component has claimed. They stay in later saves.
	Absent = bus.NewEvent[Absentees]("save", "absent")
)

// SaveRequest names the slot to write, and gives its metadata.
type SaveRequest struct {
	Slot      string                     `json:"slot"`
	Custom    map[string]json.RawMessage `json:"custom,omitzero"`
	Thumbnail []byte                     `json:"thumbnail,omitzero"`
}

// SlotRequest names a slot.
type SlotRequest struct {
	Slot string `json:"slot"`
}

// ListRequest chooses what [ListSaves] answers with.
type ListRequest struct {
	// Slot, if set, lists that slot alone.
	Slot string `json:"slot,omitzero"`
	// Thumbnails asks for those too. Many may not fit one payload: ask slot by slot.
	Thumbnails bool `json:"thumbnails,omitzero"`
}

// SaveFailure says why a save or load did not happen.
type SaveFailure struct {
	Slot  string `json:"slot"`
	Cause string `json:"cause"`
}

// Absentees is the payload of [Absent].
type Absentees struct {
	Scene   string     `json:"scene"`
	Records []Absentee `json:"records"`
}

// Absentee is a record without a component.
type Absentee struct {
	ID    state.SaveID `json:"id"`
	Type  string       `json:"type"`
	Known bool         `json:"known"` // this build has the type, but did not register the SaveID
}

// autoSlot is the slot of autosaves, from which a game continues.
const autoSlot = "auto"

func (m *Machine) writeSave(r *SaveRequest) error {
	return m.requestSlot(&job{Kind: jobSave, Slot: r.Slot, Meta: state.Meta{Custom: r.Custom, Thumbnail: r.Thumbnail}})
}

func (m *Machine) deleteSave(r *SlotRequest) error {
	return m.requestSlot(&job{Kind: jobDelete, Slot: r.Slot})
}

func (m *Machine) listSaves(r *ListRequest) (any, error) {
	return nil, m.request(&job{Kind: jobList, Slot: r.Slot, Thumbnails: r.Thumbnails})
}

func (m *Machine) requestSlot(j *job) error {
	if err := state.CheckSlotName(j.Slot); err != nil {
		return bus.ErrBadPayload.Withf("%v", err)
	}
	return m.request(j)
}

// planAutosave starts the wait for the autosave of a change.
func (m *Machine) planAutosave() {
	m.core.Unsaved = true
	if m.core.Guest == nil && m.core.AutosaveEvery > 0 {
		m.setAlarm(alarmCall{For: forAutosave}, m.core.AutosaveEvery)
	}
}

// autosave queues one, unless one is waiting or the game is quitting.
func (m *Machine) autosave() {
	if !m.core.Closing && !m.core.Salvaging && !slices.ContainsFunc(m.core.Jobs, func(j *job) bool { return j.Kind == jobAuto && j.Stage == 0 }) {
		m.core.Jobs = append(m.core.Jobs, &job{Kind: jobAuto, Slot: autoSlot})
	}
}

func queueAutosave(m *Machine, _ *job) error {
	m.autosave()
	return nil
}

func (m *Machine) autosaveVetoed() (vetoed bool) {
	for _, k := range m.kinds {
		if !k.vetoes {
			continue
		}
		for _, c := range k.members.inOrder() {
			if err := protect(func() error { vetoed = c.started() && c.value.(vetoer).VetoAutosave(); return nil }); err != nil {
				m.fail(c, "VetoAutosave", err)
			}
			if vetoed {
				return true
			}
		}
	}
	return false
}

// gatherRecords gives clients the time to put their records. After a veto only
// the profile is written.
func gatherRecords(m *Machine, j *job) error {
	if j.Vetoed = j.Kind != jobSave && m.autosaveVetoed(); !j.Vetoed {
		m.raiseBarrier(j, barrierCall{Stage: stageSave, Slot: j.Slot})
	}
	return nil
}

func runSaveHooks(m *Machine, j *job) error {
	if !j.Vetoed {
		m.broadcast(HookGlobalSaveStarted)
		m.settle()
		m.broadcast(HookBeforeSave)
		m.settle()
	}
	if j.Slot == autoSlot {
		m.changed, m.core.Unsaved = false, false
		m.cancelAlarm(alarmCall{For: forAutosave})
	}
	m.core.Final = j.Kind == jobQuit
	return nil
}

// cutGuests fixes the seq at which every guest is saved, and encodes the host
// at that same seq. Without guests, encoding waits until the step is over.
func cutGuests(m *Machine, j *job) error {
	if j.Vetoed || !m.raiseBarrier(j, barrierCall{Stage: stageCut, Slot: j.Slot}) {
		return nil
	}
	slot, err := m.snapshot(j.Slot, j.Meta)
	if err != nil {
		return bus.ErrFailed.Withf("%v", err)
	}
	j.Cut, j.Meta = m.core.Seq, slot.Meta
	j.Records = slices.DeleteFunc(slot.Records, func(r state.Record) bool { return slices.Contains(j.Barrier.Waiting, r.Process) })
	return nil
}

func announceSave(m *Machine, j *job) error {
	j.Records, j.Result = nil, nil
	if !j.Vetoed {
		m.core.FromAuto = m.core.FromAuto || j.Slot == autoSlot
		tell(m, SaveWritten, SlotRequest{j.Slot})
	}
	return nil
}
