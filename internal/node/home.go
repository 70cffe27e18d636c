package node

import (
	"github.com/reprise/reprise/internal/folder"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// Home is where a node keeps its files, and no other node does meanwhile.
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

// Claim locks a data folder for a node that has no address.
func Claim(dir string) (Home, error) {
	f, err := folder.Claim(dir)
	if err != nil {
		return Home{}, err
	}
	f.Withdraw() // the address of a node that crashed here, for which no client can wait any longer
	return In(f), nil
}

// In returns the home that a data folder is.
func In(f *folder.Folder) Home {
	return Home{Logs: f.Logs(), Store: savestore.New(f.Dir), Backups: slotfile.Folder(f.Dir).Backups, Leave: f.Release}
}
