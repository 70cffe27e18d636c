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
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

const (
	nodeFile    = "node.json"
	standbyFile = "standby.json" // in its place while the node stands by
	lockFile    = "node.lock"
	pidFile     = "node.pid" // apart from the lock, since Windows cannot read a locked file
)

// folder is a data folder that this process has to itself.
type folder struct {
	dir  string
	lock *flock.Flock
	// formerURL is where a node that crashed here was listening, if one did.
	formerURL string
	// cluster keeps the log and the saves too, if the node is the host on one.
	cluster *jetstream.Host
}

// nodeInfo is the content of node.json.
type nodeInfo struct {
	URL string `json:"url"`
	PID int    `json:"pid"`
}

// URL returns the owner's credential for the node that runs in a data folder.
// For a host or standby on a cluster, that is the cluster's URLs.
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
	if !jetstream.Copies(dir) { // a cluster's address and password are not the node's to take up
		f.formerURL, _ = URL(dir)
	}
	f.withdraw()
	os.Remove(f.path(standbyFile))
	if err := os.WriteFile(f.path(pidFile), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		f.release()
		return nil, fmt.Errorf("the data folder: %w", err)
	}
	return f, nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) sessions() string { return f.path(layout.SessionsDir) }

func (f *folder) store() lifecycle.Store {
	if f.cluster != nil {
		return f.cluster.Saves()
	}
	return savestore.New(f.dir)
}

// announce writes node.json or standby.json, whole or not at all. A node with no URL has neither.
func (f *folder) announce(file, url string) error {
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

func (f *folder) withdraw() { os.Remove(f.path(nodeFile)) }

func (f *folder) release() {
	if f.cluster != nil {
		f.cluster.Close()
	}
	os.Remove(f.path(standbyFile))
	os.Remove(f.path(pidFile))
	f.lock.Close()
}
