// Package image is the written schema of a keyframe: all of a machine that is
// not a component, as plain data. docs/keyframes.md lists every field, and a test
// holds the two together.
//
// The names of these fields are in players' logs and slots. To change one, raise
// [Version] and add a migration beside that of format1.go.
package image

import (
	"math/rand/v2"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Version is the version of the schema that this build writes.
const Version = 2

// Machine is what a keyframe holds beside its records.
type Machine struct {
	Version int
	State

	Status    []byte // one byte for each record
	Unstarted []byte // the saved records of components that are still starting, as a list
	// Kinds gives the type of each component that failed because its record is of another type.
	Kinds map[state.SaveID]string `cbor:",omitempty"`

	Jobs     []*Job
	Timers   map[state.SaveID][]Timer // by owner
	LastTask uint64
	Tasks    map[uint64]*Task
	Pending  map[uint64]*Pending // by the seq of the request

	Once  Once   // the host's
	Guest *Guest // nil in the host
}

// State is the machine's clocks, flags and world.
type State struct {
	Build

	Seq      uint64
	Now      time.Duration
	Zero     time.Time // the date when Now was 0
	GameTime time.Duration
	NextTick time.Duration
	Tempo

	Booted       bool // the first input has arrived
	SystemsReady bool
	Ready        bool // the first scene has started
	Gathering    bool // boot waits for other processes
	Swapping     bool // one world or scene has been torn down, and the next has not started
	Closing      bool
	Final        bool   // the last save has been cut
	Stopped      bool   // every component has been torn down
	Fatal        string // why the machine cannot go on
	Damaged      bool   // Fatal is about a damaged file

	World    World
	Horizon  Phase // how far newcomers may get through their start-up
	FromAuto bool  // the slot "auto" holds an earlier moment of this very game
	Unsaved  bool  // something has changed since the last autosave
	// Unweighed is how many bytes have been added to the game since it was last weighed against its limit.
	Unweighed int `cbor:",omitempty"`

	Descent

	Pausers   map[string]bool
	Paused    bool
	Asked     map[uint64]Letter // our components' queries that another process has yet to answer
	Processes map[string]*Process
	Players   map[string]bool `cbor:",omitempty"` // who are connected
	// GuestSecrets says that a guest with secrets has joined, though it may have left again.
	GuestSecrets bool `cbor:",omitempty"`

	// Overdue is what a recovery has left for the next step to raise.
	Overdue []bus.Message `cbor:",omitempty"`
}

// Build is what a session took from the game and its options when it began. A
// replay uses these, whatever flags the replaying build was given.
type Build struct {
	GameVersion     string
	Types           map[string]int // the version of each type
	Topics          []string       // those that the game receives, sorted; nil if they were not recorded
	FirstScene      string
	TickEvery       time.Duration
	AutosaveEvery   time.Duration
	BarrierDeadline time.Duration
	Await           []string
	Strict          bool
}

// Phase is one stage of a component's start-up.
type Phase uint8

// The phases, in order. A component's status names the next that it goes through.
const (
	PhaseProfile Phase = iota // the profile, and latecomers, get their saved state first
	PhaseInit
	PhaseRestore
	PhaseLoaded
	PhaseStart
	PhaseSceneReady
	PhaseRunning
	PhaseEnded
)

// Job is something that takes several steps: boot, a scene change, a save, a load or quitting.
type Job struct {
	Kind  string
	Done  string // the name of the last stage that it has finished
	Reply uint64 // the command that waits for it; in a guest, the barrier

	Slot    string
	Meta    state.Meta // what the request gave, or what was read
	Scenes  []string   // to enter
	Leaving []string
	Process string

	Replace    bool // every loaded scene is left
	Fresh      bool
	Optional   bool // a missing slot means a new game
	Vetoed     bool
	Thumbnails bool

	Records   []state.Record    // read from the slot, or encoded for it
	Cut       uint64            // the seq at which Records were encoded, if they were
	World     *World            // about to be loaded
	Leftovers []Leftover        `cbor:",omitempty"` // of that world, to report
	Rand      *rand.PCG         // the generator as it was saved
	Data      map[string][]byte // of the scenes to enter

	Task    uint64 // the one that it waits for
	Result  []byte // of the task that has just finished
	Barrier *Barrier
	// Absent is the guests that have not sent their state for a save, as they were at its cut.
	Absent  map[string]Process `cbor:",omitempty"`
	Err     *bus.Error         // ends the job
	Trouble *bus.Error         // is the job's reply, but does not end it
	Damaged bool
}

// Leftover is lifecycle.Leftover.
type Leftover struct {
	What, Name string
	Owner      state.SaveID
	Cause      string
}

// Barrier is a job's wait for other processes.
type Barrier struct {
	Seq     uint64
	Stage   string
	Waiting []string
	Timed   bool // its deadline is running
	Err     *bus.Error
}

// Pending is a command or query whose reply comes in a later step.
type Pending struct {
	Topic   string
	Asker   state.SaveID // the component that gets the answer to a query
	Owner   state.SaveID // the component that owes the reply, or zero for the machine
	Process string       // the process that the machine waits for
	Player  bool         `cbor:",omitempty"` // a player has asked, who cannot get a long answer
}

// Process is what the host knows of a guest or client.
type Process struct {
	Guest    bool
	Handles  []Handled
	Barriers []string
	Ticks    bool
	Booting  uint64 // the boot barrier that it has yet to reach, or 0
	Loading  uint64 // the same for the load barrier, for a client
	Epoch    uint64 // what a guest raised before this seq belongs to a world that is gone
	Lost     bool   `cbor:",omitempty"` // it has missed a barrier, and has not been heard of since

	// A guest that restarts finds its last whole keyframe, or else its joining,
	// at Resume, and a later difference from that keyframe at Point. Needs is the
	// oldest seq that it must read, if that is before Resume.
	Resume uint64
	Point  uint64 `cbor:",omitempty"`
	Needs  uint64 `cbor:",omitempty"`

	Secrets string `cbor:",omitempty"` // the marks of a guest's secrets, as text
}

// Handled is a command or query that a process handles, or an event that a guest declares.
type Handled struct {
	Topic   string     `json:"topic"`
	Kind    string     `json:"kind"`
	Access  bus.Access `json:"access,omitzero"`
	Latches bool       `json:"latches,omitzero"`
}

// Guest is what only a guest's machine has.
type Guest struct {
	Name, Source, Stream string

	Epoch   uint64        // the seq of the barrier at which its world began
	Sent    uint64        // the number of the last message in the outbox
	Outbox  []bus.Message // raised, and not yet back
	Backlog []bus.Message // heard during a job, and put off until it is over

	// The messages with these numbers, and those between, may be an earlier release's: a load or a recovery has brought them.
	FirstLetter, LastLetter uint64 `cbor:",omitempty"`
}
