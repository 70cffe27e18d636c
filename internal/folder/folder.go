// Package folder gives a process a data folder to itself, and tells others where its node listens.
package folder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/flock"
	"github.com/reprise/reprise/internal/layout"
)

const (
	nodeFile    = "node.json"
	standbyFile = "standby.json" // in its place while the node stands by
	formerFile  = "former.json"  // a crashed node's node.json, until another node has announced itself
	lockFile    = "node.lock"
	pidFile     = "node.pid" // apart from the lock, since Windows cannot read a locked file
)

// claimTries bounds how often Claim waits a millisecond for callers of [URL], each of which shares the lock for a moment.
const claimTries = 10_000

// Folder is a data folder that this process has to itself.
type Folder struct {
	Dir string
	// FormerURL is where a node that crashed in this very folder was listening, if one did.
	FormerURL string

	identity string
	lock     *flock.Flock
}

// Claim locks a data folder, which it makes if there is none.
func Claim(dir string) (*Folder, error) {
	if err := durable.MkdirAll(dir); err != nil {
		return nil, fmt.Errorf("the data folder: %w", err)
	}
	f := &Folder{Dir: dir, identity: identify(dir), lock: newLock(dir)}
	var locked bool
	err := durable.Touch(f.lock.Path())
	if err == nil {
		err = durable.Retry(durable.Patience, func() (err error) {
			locked, err = f.takeLock()
			return err
		})
	}
	switch {
	case err != nil:
		f.lock.Close()
		return nil, fmt.Errorf("the data folder: %w", err)
	case !locked:
		pid, _ := durable.ReadFile(f.path(pidFile))
		return nil, fmt.Errorf("%s is in use by the node with pid %.20s: stop it, or use another folder", dir, pid)
	}
	// The pid only serves that message, so a scanner that has the last one open is no reason to stop.
	if err := durable.ReplaceFile(f.path(pidFile), []byte(strconv.Itoa(os.Getpid()))); err != nil && !errors.Is(err, durable.ErrBusy) {
		f.Release()
		return nil, fmt.Errorf("the data folder: %w", err)
	}
	return f, nil
}

func newLock(dir string) *flock.Flock {
	return flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
}

// takeLock first shares the lock, which proves that no node has it, and puts
// away what a dead one announced. So [URL] never finds that file under a live node's lock.
func (f *Folder) takeLock() (locked bool, err error) {
	for range claimTries {
		if free, err := f.lock.TryRLock(); !free {
			return false, err
		}
		if announced, _ := durable.ReadFile(f.path(nodeFile)); len(announced) > 0 {
			_ = durable.ReplaceFile(f.path(formerFile), announced) // so that a start that fails or dies does not lose the address
		}
		if info, _ := readInfo(f.path(formerFile)); info.Folder == f.identity {
			f.FormerURL = info.URL
		}
		f.remove(nodeFile, standbyFile)
		if err := f.lock.Unlock(); err != nil {
			return false, err
		}
		if locked, err = f.lock.TryLock(); locked || err != nil {
			return locked, err
		}
		time.Sleep(time.Millisecond)
	}
	return false, fmt.Errorf("another program keeps %s locked", f.lock.Path())
}

func (f *Folder) path(name string) string { return filepath.Join(f.Dir, name) }

// Logs returns the folder of the logs.
func (f *Folder) Logs() string { return f.path(layout.SessionsDir) }

func (f *Folder) checkInPlace() error {
	if identify(f.Dir) != f.identity {
		return fmt.Errorf("the data folder %s has been moved, deleted or replaced: start the game again where its folder now is", f.Dir)
	}
	return nil
}

// remove removes files, unless the path now leads to another folder, whose files they are.
func (f *Folder) remove(names ...string) {
	if f.checkInPlace() == nil {
		for _, name := range names {
			_ = durable.Erase(f.path(name)) // one that stays is what a crash would leave
		}
	}
}

// Release lets go of the folder.
func (f *Folder) Release() {
	f.remove(standbyFile, pidFile)
	f.lock.Close()
}
