package replay

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/state"
)

// ReportOptions say what goes into a report.
type ReportOptions struct {
	// Sessions is the most sessions to include, newest first. Zero means all.
	Sessions int
	// NoSlots leaves the saved games out.
	NoSlots bool
}

// ReportContents lists what a report holds.
type ReportContents struct {
	Sessions []string `json:"sessions"` // oldest first
	Slots    []string `json:"slots"`    // file names
}

// WriteReport bundles this session, its parents and the slots into one file
// that [Open] opens. It takes nothing else from the data folder, so it holds no
// credential. The game may be running.
func (l *Log) WriteReport(w io.Writer, o ReportOptions) (*ReportContents, error) {
	count := 0
	sessions, err := l.lineage(func(*Log) bool { count++; return count == o.Sessions })
	if err != nil && !errors.Is(err, state.ErrDamaged) { // a damaged parent ends the line
		return nil, err
	}
	contents := &ReportContents{Sessions: []string{}, Slots: []string{}}
	archive := zip.NewWriter(w)
	add := func(name string, write func(io.Writer) error) error {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: l.Header().Started})
		if err != nil {
			return err
		}
		return write(entry)
	}
	for _, name := range sessions {
		session, err := logOf(l.kept().Shelf.Open(name))
		if err != nil {
			return nil, err
		}
		contents.Sessions = append(contents.Sessions, session.Header().Session)
		if err := errors.Join(session.bundle(add), session.Close()); err != nil {
			return nil, err
		}
	}
	if !o.NoSlots {
		files, err := l.kept().Shelf.SlotFiles()
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if err := add(path.Join(layout.SavesDir, file), func(w io.Writer) error { return l.kept().Shelf.CopySlot(w, file) }); err != nil {
				return nil, err
			}
			contents.Slots = append(contents.Slots, file)
		}
	}
	return contents, archive.Close()
}

// bundle adds the log to a report under its session's name, with the inputs
// that it died on.
func (l *Log) bundle(add func(name string, write func(io.Writer) error) error) error {
	name := l.Header().Session
	if !shelf.IsPlainName(name) {
		return fmt.Errorf("%s: %w: %.80q is not a session's name", l.Path(), state.ErrDamaged, name)
	}
	name = path.Join(layout.SessionsDir, name)
	if err := add(name+layout.LogExt, func(w io.Writer) error { return l.kept().Shelf.CopyLog(w, l.kept().Name, l.Info()) }); err != nil {
		return err
	}
	crash, err := l.kept().Crash()
	if crash == nil {
		return err
	}
	return add(name+shelf.CrashExt, func(w io.Writer) error { return json.NewEncoder(w).Encode(crash) })
}
