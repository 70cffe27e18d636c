package reprise

import (
	"os"
	"time"

	"github.com/reprise/reprise/lifecycle"
)

// Status describes a running node.
type Status struct {
	Game        string  `json:"game"`
	GameVersion string  `json:"game_version"`
	PID         int     `json:"pid"`
	Session     string  `json:"session"`
	Uptime      float64 `json:"uptime"`      // in seconds
	Seq         uint64  `json:"seq"`         // of the last message
	DurableSeq  uint64  `json:"durable_seq"` // of the last one on disk

	// These count from the start of the session.
	Steps    uint64 `json:"steps"`
	Refused  uint64 `json:"refused"` // inputs whose senders could not be told
	Failures uint64 `json:"failures"`

	// Stuck names a handler that has not returned. The fields that need the
	// machine are then empty.
	Stuck string `json:"stuck,omitempty"`

	lifecycle.Status
}

type counts struct{ Steps, Refused, Failures uint64 }

// Status describes the node as it is now.
func (n *Node) Status() Status {
	s := Status{Game: n.game.Name, GameVersion: n.game.Version, PID: os.Getpid(), DurableSeq: n.held.durableSeq()}
	if stuck := n.watchdog.stuck.Load(); stuck != nil {
		s.Stuck = *stuck
		return s
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	s.Session, s.Seq, s.Status = n.log.Session(), n.machine.Seq(), n.machine.Status()
	s.Steps, s.Refused, s.Failures = n.counts.Steps, n.counts.Refused, n.counts.Failures
	if n.started {
		s.Uptime = time.Since(n.startedAt).Seconds()
		if n.wire.gateway != nil {
			s.Refused += n.wire.gateway.Refused()
		}
	}
	return s
}
