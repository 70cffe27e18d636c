package reprise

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
)

const (
	nodeFile = "node.json"
	lockFile = "node.lock"
	pidFile  = "node.pid" // apart from the lock, since Windows cannot read a locked file
)

// folder is a data folder that this process has to itself.
type folder struct {
	dir  string
	lock *flock.Flock
	// formerURL is where a node that crashed here was listening, if one did.
	formerURL string
}

// nodeInfo is the content of node.json.
type nodeInfo struct {
	URL string `json:"url"`
	PID int    `json:"pid"`
}

// URL returns the owner's credential for the node that runs in a data folder.
func URL(dir string) (string, error) {
	path := filepath.Join(dir, nodeFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("no node is running in %s: %w", dir, err)
	}
	var info nodeInfo
	if err == nil {
		err = json.Unmarshal(data, &info)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return info.URL, nil
}

func claimFolder(dir string) (*folder, error) {
	if err := durable.MkdirAll(dir); err != nil {
		return nil, fmt.Errorf("the data folder: %w", err)
	}
	f := &folder{dir: dir, lock: flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o600))}
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("the data folder: %w", err)
	case !locked:
		pid, _ := os.ReadFile(f.path(pidFile))
		return nil, fmt.Errorf("%s is in use by the node with pid %.20s: stop it, or use another folder", dir, pid)
	}
	f.formerURL, _ = URL(dir)
	f.withdraw()
	if err := os.WriteFile(f.path(pidFile), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		f.release()
		return nil, fmt.Errorf("the data folder: %w", err)
	}
	return f, nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) sessions() string { return f.path("sessions") }

// announce writes node.json, whole or not at all. A node with no URL has none.
func (f *folder) announce(url string) error {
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
	return os.Rename(draft, f.path(nodeFile))
}

func (f *folder) withdraw() { os.Remove(f.path(nodeFile)) }

func (f *folder) release() {
	os.Remove(f.path(pidFile))
	f.lock.Close()
}
