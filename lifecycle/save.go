package lifecycle

import (
	"encoding/json"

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
	// SaveConflict says that the saves were not as this computer left them, and that
	// nothing is lost. The game can offer the player the slot that it names.
	SaveConflict = bus.NewEvent[Conflict]("save", "conflict")
	// Absent reports what a save holds and this build has no use for: records that no
	// component has claimed, and each [Leftover]. They stay in later saves.
	Absent = bus.NewEvent[Absentees]("save", "absent")
)

// SaveRequest names the slot to write, and gives its metadata.
type SaveRequest struct {
	Slot      string                     `json:"slot"`
	Custom    map[string]json.RawMessage `json:"custom,omitzero"`
	Thumbnail []byte                     `json:"thumbnail,omitzero"`
	// Auto, in place of Slot, asks for an ordinary autosave now. Unlike a save to the slot
	// "auto", it keeps to a veto, and gives way to a better game from another computer.
	Auto bool `json:"auto,omitzero"`
}

// SlotRequest names a slot.
type SlotRequest struct {
	Slot string `json:"slot"`
}

// ListRequest chooses what [ListSaves] answers with.
type ListRequest struct {
	// Slot, if set, lists that slot alone.
	Slot string `json:"slot,omitzero"`
	// Thumbnails asks for those too. Many may not fit a plain NATS message: such a client asks slot by slot.
	Thumbnails bool `json:"thumbnails,omitzero"`
}

// SaveFailure says why a save or load did not happen.
type SaveFailure struct {
	Slot  string `json:"slot"`
	Cause string `json:"cause"`
}

// Conflict is the payload of [SaveConflict].
type Conflict struct {
	// Slot holds the game that is not the running one. It is empty if there is none.
	Slot string `json:"slot"`
	// Cause is "forked" if the autosave had play that this computer knew nothing of,
	// "rolled-back" if it was older than this computer's or gone, and "lost" if an
	// earlier game of this computer's was in no slot.
	Cause string `json:"cause"`
}

// Absentees is the payload of [Absent].
type Absentees struct {
	Scene   string     `json:"scene"`
	Records []Absentee `json:"records"`
	Others  []Leftover `json:"others,omitempty"`
}

// Leftover is something other than a record that a save holds, and this build does not understand.
type Leftover struct {
	What  string       `json:"what"` // "timer", "task", "signal", "message" or "scene"
	Name  string       `json:"name"` // its topic or name
	Owner state.SaveID `json:"owner,omitzero"`
	Cause string       `json:"cause"`
}

// Absentee is a record without a component.
type Absentee struct {
	ID    state.SaveID `json:"id"`
	Type  string       `json:"type"`
	Known bool         `json:"known"`          // this build has the type, but did not register the SaveID or lacks a case
	Case  string       `json:"case,omitempty"` // the first stored case of an interface that this build does not list
}
