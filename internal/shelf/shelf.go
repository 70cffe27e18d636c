// Package shelf reads the places where sessions are kept: a folder or a report.
// A replay.Log holds a [Session], which the tools reach with erased.Open.
package shelf

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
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
	return s.Shelf.crash(s.Name)
}

// Open opens a log file, the newest session of a data folder or of a folder of
// logs, or the session that a report was made of.
func Open(path string) (*Session, error) {
	switch isFolder, err := layout.IsFolder(path); {
	case err != nil:
		return nil, err
	case isFolder:
		return openNewest(path)
	case layout.IsReport(path):
		return openReport(path)
	}
	name := strings.TrimSuffix(filepath.Base(path), layout.LogExt)
	return folder{dir: filepath.Dir(path), odd: map[string]string{name: path}}.Open(name)
}

func openNewest(path string) (*Session, error) {
	f := folder{dir: layout.LogFolder(path)}
	names, err := f.Sessions()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, layout.NoLogs(path)
	}
	return f.Open(names[len(names)-1])
}
