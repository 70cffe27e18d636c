// Package folder gives a process a data folder to itself, and tells others where its node listens.
package folder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/layout"
)

const (
	nodeFile    = "node.json"
	standbyFile = "standby.json" // in its place while the node stands by
	lockFile    = "node.lock"
	pidFile     = "node.pid" // apart from the lock, since Windows cannot read a locked file
)

// Folder is a data folder that this process has to itself.
type Folder struct {
	Dir string
	// FormerURL is where a node that crashed here was listening, if one did.
	FormerURL string

	lock *flock.Flock
}

// nodeInfo is the content of node.json.
type nodeInfo struct {
	URL string `json:"url"`
	PID int    `json:"pid"`
}

// URL returns what the node in a folder has announced.
func URL(dir string) (string, error) {
	url, err := readURL(filepath.Join(dir, nodeFile))
	if !errors.Is(err, fs.ErrNotExist) {
		return url, err
	}
	if url, err := readURL(filepath.Join(dir, standbyFile)); err == nil {
		return url, nil
	}
	return "", fmt.Errorf("no node is running in %s: %w", dir, err)
}

func readURL(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var info nodeInfo
	if err := json.Unmarshal(data, &info); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return info.URL, nil
}

// Claim locks a data folder, which it makes if there is none.
func Claim(dir string) (*Folder, error) {
	if err := durable.MkdirAll(dir); err != nil {
		return nil, fmt.Errorf("the data folder: %w", err)
	}
	f := &Folder{Dir: dir, lock: flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o600))}
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("the data folder: %w", err)
	case !locked:
		pid, _ := os.ReadFile(f.path(pidFile))
		return nil, fmt.Errorf("%s is in use by the node with pid %.20s: stop it, or use another folder", dir, pid)
	}
	f.FormerURL, _ = URL(dir)
	f.Withdraw()
	os.Remove(f.path(standbyFile))
	if err := os.WriteFile(f.path(pidFile), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		f.Release()
		return nil, fmt.Errorf("the data folder: %w", err)
	}
	return f, nil
}

func (f *Folder) path(name string) string { return filepath.Join(f.Dir, name) }

// Logs returns the folder of the logs.
func (f *Folder) Logs() string { return f.path(layout.SessionsDir) }

// Announce tells others where the node listens. A node with no URL says nothing.
func (f *Folder) Announce(url string) error { return f.announce(nodeFile, url) }

// AnnounceStandby is Announce for a node that stands by.
func (f *Folder) AnnounceStandby(url string) error { return f.announce(standbyFile, url) }

// announce writes a file whole or not at all.
func (f *Folder) announce(file, url string) error {
	if url == "" {
		return nil
	}
	data, err := json.Marshal(nodeInfo{url, os.Getpid()})
	if err != nil {
		return err
	}
	draft := f.path(nodeFile + ".new")
	os.Remove(draft)
	if err := os.WriteFile(draft, append(data, '\n'), 0o600); err != nil {
		return err
	}
	if file == nodeFile {
		defer os.Remove(f.path(standbyFile))
	}
	return os.Rename(draft, f.path(file))
}

// Withdraw takes back what Announce said.
func (f *Folder) Withdraw() { os.Remove(f.path(nodeFile)) }

// Release lets go of the folder.
func (f *Folder) Release() {
	os.Remove(f.path(standbyFile))
	os.Remove(f.path(pidFile))
	f.lock.Close()
}
