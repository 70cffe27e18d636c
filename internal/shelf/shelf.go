// Package shelf reads the places where sessions are kept: a folder or a report.
// A replay.Log holds a [Session], which the tools reach with erased.Open.
package shelf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/state"
)

// Shelf is where sessions are kept: a folder or a report.
type Shelf interface {
	// Sessions returns names, oldest first.
	Sessions() ([]string, error)
	Open(session string) (*Session, error)
	// Path says where a session is, for people.
	Path(session string) string
	// CopyLog copies as much of a session as info describes.
	CopyLog(to io.Writer, session string, info eventlog.Info) error
	crash(session string) (*logfile.Crash, error)
	// SlotFiles returns file names in the saves folder.
	SlotFiles() ([]string, error)
	CopySlot(to io.Writer, file string) error
}

// Session is an open log, and where it is kept.
type Session struct {
	Reader *logfile.Reader
	File   io.Closer
	Shelf  Shelf
	Name   string // of its file, which is the header's unless somebody has renamed it
}

// Crash returns the inputs that the session's process was running when it died
// inside a step, or nil if it did not.
func (s *Session) Crash() (*logfile.Crash, error) {
	if info := s.Reader.Info(); info.Sealed || info.Live {
		return nil, nil
	}
	if find := s.Reader.Header().Find; find != nil && find.Fatal != nil && len(find.Fatal.Messages) > 0 {
		return &logfile.Crash{Steps: []bus.Step{*find.Fatal}}, nil
	}
	return s.Shelf.crash(s.Name)
}

// Sibling opens a session that is kept with this one. The caller closes it.
func (s *Session) Sibling(name string) (*Session, error) {
	names, err := s.Shelf.Sessions()
	if err != nil {
		return nil, err
	}
	if name != s.Name && !slices.Contains(names, name) {
		return nil, fmt.Errorf("session %.80q is not kept with %s: %w", name, s.path(), fs.ErrNotExist)
	}
	return s.Shelf.Open(name)
}

// Parent opens the session that this one continues. It returns nil if there is
// none, or if it is not kept with this one. The caller closes it.
func (s *Session) Parent() (*Session, error) {
	header := s.Reader.Header()
	if header.Parent == "" {
		return nil, nil
	}
	parent, err := s.Sibling(header.Parent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// Names sort by age, so a walk through parents ends.
	if name := parent.Reader.Header().Session; name != header.Parent || name >= header.Session {
		parent.File.Close()
		return nil, fmt.Errorf("%s: %w: %s is not the earlier session that it names as its parent", s.path(), state.ErrDamaged, parent.path())
	}
	return parent, nil
}

func (s *Session) path() string { return s.Shelf.Path(s.Name) }

// Open opens a log file, the newest session of a data folder or of a folder of
// logs, or the session that a report was made of.
func Open(path string) (*Session, error) {
	on, session, err := Find(path)
	if err != nil {
		return nil, err
	}
	return on.Open(session)
}

// Find returns the session that [Open] would open, damaged or not, and its shelf.
func Find(path string) (on Shelf, session string, err error) {
	switch isFolder, err := layout.IsFolder(path); {
	case err != nil:
		return nil, "", err
	case isFolder:
		return findNewest(path)
	case layout.IsReport(path):
		return openReport(path)
	}
	name := strings.TrimSuffix(filepath.Base(path), layout.LogExt)
	return folder{dir: filepath.Dir(path), odd: map[string]string{name: path}}, name, nil
}

func findNewest(path string) (Shelf, string, error) {
	f := folder{dir: layout.LogFolder(path)}
	names, err := f.Sessions()
	if err != nil {
		return nil, "", err
	}
	if len(names) == 0 {
		return nil, "", layout.NoLogs(path)
	}
	return f, names[len(names)-1], nil
}
