// Package eventlog holds the plain types that describe a game's logs.
//
// A log is the file of one session: a header, a keyframe, and then steps with
// more keyframes between them. A node writes logs, and package replay reads
// them. docs/formats.md specifies the bytes.
package eventlog

import (
	"time"

	"github.com/reprise/reprise/bus"
)

// Header says what recorded a session, and on what.
type Header struct {
	Format      int       `json:"format"`
	Session     string    `json:"session"`          // the file's name, without its extension
	Parent      string    `json:"parent,omitempty"` // the session that this one continues
	Game        string    `json:"game"`
	GameVersion string    `json:"game_version"`
	Reprise     string    `json:"reprise"`
	Go          string    `json:"go"`
	GOOS        string    `json:"goos"`
	GOARCH      string    `json:"goarch"`
	GOAMD64     string    `json:"goamd64,omitempty"`
	Seed        uint64    `json:"seed"`
	Started     time.Time `json:"started"`

	// Program is a digest of the executable that recorded the log. It is empty if that is not known.
	Program string `json:"program,omitempty"`
	// Secrets says which fields the game has marked secret, as docs/reports.md specifies. It is empty if none.
	Secrets string `json:"secrets,omitempty"`
	// Redacted says that the log is a report's, and has stand-ins for the values of those fields.
	Redacted bool `json:"redacted,omitempty"`
	// Topics describes the game's own topics, for `reprise describe`.
	Topics string `json:"topics,omitempty"`
	// Find is set in a log that the explorer or `replay shrink` has made.
	Find *Find `json:"find,omitempty"`
}

// Find is what such a log ends in.
type Find struct {
	// Kind is one of those that docs/exploring.md lists, such as "panic" or "invariant".
	Kind string `json:"kind"`
	What string `json:"what"`
	// Fatal is the input after the log's last step, if that input kills or hangs the process.
	Fatal *bus.Step `json:"fatal,omitempty"`
}

// Info sums up a log. One with no steps has the LastSeq of its keyframe, and a
// FirstSeq that is one more.
type Info struct {
	FirstSeq, LastSeq, Messages uint64
	Start, End                  time.Duration // on the logged clock

	Sealed bool   // its writer ended it in order
	Next   string // the session that goes on from it, if a rollover sealed it
	Cut    bool   // it ends inside a frame, or is shorter than it once was
	Live   bool   // its writer is still running

	Bytes             int64 // of its whole frames
	Blocks, Keyframes int
}

// Mark is the moment of a keyframe.
type Mark struct {
	Seq  uint64        `json:"seq"` // of the last message before it
	Time time.Duration `json:"time_ns"`
}

// Retention says which logs to keep. A log is removed once it is past any limit
// that is set. The zero value keeps all.
//
// Age and Bytes cover the log that is being written too: it rolls over into a new
// one at a quarter of either. Only what the recovery of the host or of a guest
// needs, and sessions that were set aside, outrank a limit.
type Retention struct {
	Sessions int           // how many logs to keep
	Age      time.Duration // how long after its last write to keep a log
	Bytes    int64         // how much the logs may take together
}
