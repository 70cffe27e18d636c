package folder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/reprise/reprise/internal/durable"
)

// nodeInfo is the content of node.json.
type nodeInfo struct {
	URL string `json:"url"`
	PID int    `json:"pid"`
	// Folder identifies the folder in which the file was written. A copy of that has another identity.
	Folder string `json:"folder"`
}

// NoNodeError says that no node runs in a folder. It is an [fs.ErrNotExist].
type NoNodeError struct {
	Dir string
	Why string // it has a node.json all the same; empty if it has none
}

func (e *NoNodeError) Error() string {
	if e.Why == "" {
		return "no node is running in " + e.Dir
	}
	return fmt.Sprintf("no node is running in %s: %s", e.Dir, e.Why)
}

func (*NoNodeError) Unwrap() error { return fs.ErrNotExist }

// URL returns what the node that runs in a folder has announced. With clustered
// set it does so for a dead node too, since a cluster's URL outlives its nodes.
func URL(dir string, clustered bool) (string, error) {
	// A node clears away its forerunner's file before it takes the lock, so the order matters.
	alive := clustered || isLocked(dir)
	info, err := readAnnouncement(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", &NoNodeError{Dir: dir}
	case err != nil:
		return "", err
	case info.Folder != "" && info.Folder != identify(dir):
		return "", &NoNodeError{dir, "it is a copy of a folder in which one ran"}
	case !alive:
		return "", &NoNodeError{dir, "the last one ended without quitting"}
	}
	return info.URL, nil
}

// isLocked reports whether a node has the folder. Only a node locks it exclusively.
func isLocked(dir string) bool {
	lock := newLock(dir)
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func readAnnouncement(dir string) (nodeInfo, error) {
	info, err := readInfo(filepath.Join(dir, nodeFile))
	if errors.Is(err, fs.ErrNotExist) {
		return readInfo(filepath.Join(dir, standbyFile))
	}
	return info, err
}

func readInfo(path string) (info nodeInfo, err error) {
	data, err := durable.ReadFile(path)
	if err != nil {
		return info, err
	}
	if len(data) == 0 { // it could not be removed
		return info, fs.ErrNotExist
	}
	if err := json.Unmarshal(data, &info); err != nil {
		return info, fmt.Errorf("%s: %w", path, err)
	}
	return info, nil
}

// Announce tells others where the node listens. A node with no URL says nothing.
func (f *Folder) Announce(url string) error { return f.announce(nodeFile, url) }

// AnnounceStandby is Announce for a node that stands by.
func (f *Folder) AnnounceStandby(url string) error { return f.announce(standbyFile, url) }

func (f *Folder) announce(file, url string) error {
	if url == "" {
		return nil
	}
	data, err := json.Marshal(nodeInfo{url, os.Getpid(), f.identity})
	if err := cmp.Or(err, f.checkInPlace()); err != nil {
		return err
	}
	if err := durable.ReplaceFile(f.path(file), append(data, '\n')); err != nil {
		return err
	}
	if f.remove(formerFile); file == nodeFile {
		f.remove(standbyFile)
	}
	return nil
}

// Withdraw takes back what Announce said. The next node then has no [Folder.FormerURL].
func (f *Folder) Withdraw() { f.remove(nodeFile, formerFile) }
