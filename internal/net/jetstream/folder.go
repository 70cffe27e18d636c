package jetstream

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
)

const (
	tieFile = "cluster.json"
	logExt  = layout.LogExt
)

// folder is a data folder as a copy of a stream.
type folder struct {
	dir string

	mu  sync.Mutex // the log and the saves are copied on different goroutines
	tie tie
}

// maxTied is how many sessions a tie names.
const maxTied = 256

// tie is the content of cluster.json.
type tie struct {
	Stream string `json:"stream"`          // the id of the one that the folder copies
	Place  string `json:"place,omitempty"` // of its space
	// Sessions are the latest that the cluster has acknowledged, as opposed to those played without it.
	Sessions []string `json:"sessions,omitempty"`
	Hosted   string   `json:"hosted,omitempty"` // the latest of those that this folder gave to the cluster

	Saves map[string]string `json:"saves"`         // the digest of each file, when it last matched the cluster's
	Seq   uint64            `json:"seq,omitempty"` // of the catalog that they matched
	// Spare has the digests of files that the node has put there since: copies of
	// the cluster's, and saves that the cluster has yet to take. Nobody misses those.
	Spare map[string]string `json:"spare,omitempty"`
}

// Copies reports whether a data folder has been a copy of a cluster's game.
func Copies(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, tieFile))
	return err == nil
}

func openFolder(dir string) (*folder, error) {
	f := &folder{dir: dir, tie: tie{Saves: map[string]string{}}}
	path := filepath.Join(dir, tieFile)
	data, err := durable.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err == nil {
		err = json.Unmarshal(data, &f.tie)
	}
	if err == nil && f.tie.Saves == nil {
		err = errors.New("it has no list of saves")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w\nremove that file: the node then goes by the folder's logs", path, err)
	}
	return f, nil
}

func (f *folder) sessionsDir() string { return filepath.Join(f.dir, layout.SessionsDir) }

func (f *folder) logPath(session string) string {
	return filepath.Join(f.sessionsDir(), session+logExt)
}

// sessions lists the folder's sessions, oldest first, without logs that people have named.
func (f *folder) sessions() ([]string, error) {
	paths, err := logfile.Sessions(f.sessionsDir())
	var sessions []string
	for _, path := range paths {
		if session := strings.TrimSuffix(filepath.Base(path), logExt); logfile.IsSessionName(session) {
			sessions = append(sessions, session)
		}
	}
	return sessions, err
}

// lastSeq returns how far the folder's logs reach.
func (f *folder) lastSeq() (seq uint64, err error) {
	local, err := f.sessions()
	for i := len(local) - 1; i >= 0 && seq == 0; i-- {
		seq = f.info(local[i]).LastSeq
	}
	return seq, err
}

// hostedLast reports whether the folder's newest session is its own, and so whole.
func (f *folder) hostedLast() bool {
	local, _ := f.sessions()
	return len(local) > 0 && local[len(local)-1] == f.read().Hosted
}

// read returns the tie. Its maps and slices are never changed, only replaced.
func (f *folder) read() tie {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.tie
}

// note changes the tie, durably.
func (f *folder) note(change func(*tie)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := f.tie
	if change(&next); reflect.DeepEqual(next, f.tie) {
		return nil
	}
	err := replaceFile(filepath.Join(f.dir, tieFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(next) })
	if err == nil {
		f.tie = next
	}
	return err
}

// bind notes that the folder copies a stream. What it knows of an earlier
// stream's saves still holds if the game is the same.
func (f *folder) bind(s *space, sameGame bool) error {
	return f.note(func(t *tie) {
		if t.Stream != s.id && !sameGame {
			t.Saves, t.Seq, t.Spare = map[string]string{}, 0, nil
		}
		t.Stream, t.Place = s.id, s.place
	})
}

// acknowledge notes that the cluster has had a session.
func (f *folder) acknowledge(session string, hosted bool) error {
	return f.note(func(t *tie) {
		if hosted {
			t.Hosted = session
		}
		if i, found := slices.BinarySearch(t.Sessions, session); !found {
			sessions := slices.Insert(slices.Clone(t.Sessions), i, session)
			t.Sessions = sessions[max(0, len(sessions)-maxTied):]
		}
	})
}

// concede follows a fork. Whichever side a person then chooses, this folder does not object to it.
func (f *folder) concede() error { return f.note(func(t *tie) { t.Sessions = nil }) }

// replaceFile leaves the whole old file or the whole new one.
func replaceFile(path string, fill func(io.Writer) error) error {
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	temp, err := durable.OpenFile(filepath.Join(filepath.Dir(path), ".cluster"+filepath.Ext(path)+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	defer durable.Remove(temp.Name()) //nolint:errcheck // it is gone, unless there is another error
	if err := errors.Join(fill(temp), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return durable.Rename(temp.Name(), path)
}
