package node

import (
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/state"
)

// Home is where a node keeps its files, and no other node does meanwhile. Each
// kind of system has a function Claim that makes one from [Options].Dir.
type Home struct {
	// Logs is the folder of the logs. They are written through Disk, or if that is nil, through [logfile.RealDisk].
	Logs string
	Disk logfile.Disk
	// Store holds the slots and the profile.
	Store machine.Store
	// Backups, if set, describes the backups that the tools have kept of slots.
	Backups func() []state.Meta
	// Leave lets another node have the home. Nothing is written after it.
	Leave func()
}
