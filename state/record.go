package state

import (
	"encoding/json"
	"time"
)

// Record is one component at rest: in a slot, a capture or a keyframe.
type Record struct {
	ID      SaveID
	Type    string
	Scene   string // empty for a global or profile component
	Version int    // of the type, when State was written

	// Process names the guest or client that owns the record. It is empty for
	// the host's own.
	Process string
	// Order is the component's place in registration order.
	Order uint64
	Flags Flags

	// State is the component's CBOR. In a capture, an empty State says that
	// the component is gone.
	State []byte
}

// Flags says how a record is restored and where it is kept.
type Flags uint8

const (
	// Spawned marks a component that no scene registers, so that a load
	// creates it from its record alone.
	Spawned Flags = 1 << iota
	// Profile marks a component that is kept outside every slot.
	Profile
	// Unsaved marks a component that appears in logs but in no slot.
	Unsaved
)

// Slot is a whole saved game.
type Slot struct {
	Meta    Meta
	Records []Record
	// Shapes says what fields the records' types have, so that the save tools can
	// check an edit. A node fills it in, and a slot loads without it.
	Shapes map[string]string
}

// Meta describes a slot to a save menu. It is read without the records.
type Meta struct {
	Slot        string        `json:"slot"`
	Saved       time.Time     `json:"saved"`
	PlayTime    time.Duration `json:"play_time_ns"` // game time, which a load restores
	Scene       string        `json:"scene"`
	Game        string        `json:"game"`
	GameVersion string        `json:"game_version"`

	// Session and Seq say where in which log the slot was taken, so that the
	// log can rebuild it.
	Session string `json:"session"`
	Seq     uint64 `json:"seq"`
	// Lineage says which games this one comes from, so that a node can tell an
	// older or newer autosave from its own. A node loads an "auto" as it is
	// if it has no Lineage, Session and Seq.
	Lineage []byte `json:"-" cbor:"lineage,omitempty"`

	// Types gives the version of each type that the writer knew or kept. A
	// build with a lower version of any of them may not overwrite the slot.
	Types map[string]int `json:"types,omitempty"`

	Custom    map[string]json.RawMessage `json:"custom,omitempty"`
	Thumbnail []byte                     `json:"thumbnail,omitempty"` // an image file, usually PNG
}
