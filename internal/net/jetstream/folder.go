package jetstream

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	tie tie
}

// tie is the content of cluster.json.
type tie struct {
	Stream string            `json:"stream"` // the id of the one that the folder copies
	Saves  map[string]string `json:"saves"`  // the digest of each file, when it last matched the cluster's
}

// Copies reports whether a data folder has been a copy of a cluster's game.
func Copies(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, tieFile))
	return err == nil
}

func openFolder(dir string) (*folder, error) {
	f := &folder{dir: dir, tie: tie{Saves: map[string]string{}}}
	path := filepath.Join(dir, tieFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err == nil {
		err = json.Unmarshal(data, &f.tie)
	}
	if err == nil && f.tie.Saves == nil {
		err = errors.New("it has no list of saves")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", path, err, useEmptyFolder)
	}
	return f, nil
}

const useEmptyFolder = "give this node an empty folder, into which it copies the game from the cluster"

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

// admit refuses a folder whose history is not the stream's, and otherwise
// returns its newest session that the stream has too. Any folder can be the
// first of a stream, which then goes on from that folder's game.
func (f *folder) admit(s *space, inStream []string) (newest string, err error) {
	local, err := f.sessions()
	if err != nil || len(inStream) == 0 {
		return "", err
	}
	for _, session := range local {
		switch _, shared := slices.BinarySearch(inStream, session); {
		case shared:
			newest = session
		case f.tie.Stream != s.id || session > inStream[0]:
			return "", final{fmt.Errorf("%s is no part of the game in the cluster's namespace %q\n%s", f.logPath(session), s.subjects, useEmptyFolder)}
		}
	}
	return newest, f.bind(s)
}

// bind notes that the folder copies a stream.
func (f *folder) bind(s *space) error {
	if f.tie.Stream == s.id {
		return nil
	}
	f.tie = tie{Stream: s.id, Saves: map[string]string{}}
	return f.writeTie()
}

func (f *folder) writeTie() error {
	return replaceFile(filepath.Join(f.dir, tieFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(f.tie) })
}

// replaceFile leaves the whole old file or the whole new one.
func replaceFile(path string, fill func(io.Writer) error) error {
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	temp, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".cluster.tmp"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err := errors.Join(fill(temp), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return durable.Rename(temp.Name(), path)
}
