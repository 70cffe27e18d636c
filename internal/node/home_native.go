//go:build !js

package node

import (
	"github.com/reprise/reprise/internal/folder"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/savestore"
)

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
