// Package report bundles sessions and slots into the one file that a player sends in.
// Package shelf reads such a file, and docs/formats.md specifies it.
//
// The files of a game that marks no secret are copied as they are. Those of any other are
// decoded and written anew, so that nothing gets in unseen.
//
// It links no network, command line or viewer, and builds for a browser.
package report

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Options say what goes into a report.
type Options struct {
	// Sessions is the most sessions to include, newest first. Zero means all.
	Sessions int
	// NoSlots leaves the saved games out.
	NoSlots bool
	// Game is the game of the running build, or nil if it has none. Its marks of secrets add to those that the files carry.
	Game *lifecycle.Game
}

// Contents lists what a report holds.
type Contents struct {
	Sessions []string `json:"sessions"` // oldest first
	Slots    []string `json:"slots"`    // file names
	// LeftOut is nil unless the game marks secrets, or a log that might have said so is left out.
	LeftOut *shelf.LeftOut `json:"left_out,omitempty"`
}

// Write writes a report of one session on a shelf, its parents, earlier logs that are
// marked to be kept, and the slots. An empty name stands for the newest session. The game may be running.
func Write(to io.Writer, from shelf.Shelf, session string, o Options) (*Contents, error) {
	names, err := from.Sessions()
	if err != nil {
		return nil, err
	}
	if session == "" && len(names) == 0 {
		return nil, errors.New("there is no log to make a report of")
	} else if session == "" {
		session = names[len(names)-1]
	}
	earlier := slices.DeleteFunc(names, func(name string) bool { return name >= session })
	sessions, date, err := choose(from, session, earlier, o.Sessions)
	if err != nil {
		return nil, err
	}
	src, err := openSource(from, sessions, o.Game)
	if err != nil {
		return nil, err
	}
	defer src.close()
	p := &packer{newArchive(to, date), Contents{Sessions: []string{}, Slots: []string{}}}
	if src.marks.Empty() && o.Game == nil {
		if p.contents.LeftOut, err = src.dropHeadless(); err != nil {
			return nil, err
		}
	}
	if src.marks.Empty() {
		err = p.copyAll(src, !o.NoSlots)
	} else {
		err = p.redactAll(src, !o.NoSlots)
	}
	if err != nil {
		return nil, err
	}
	slices.Sort(p.contents.Sessions)
	return &p.contents, p.close(shelf.Manifest{LeftOut: p.contents.LeftOut})
}

// choose returns the sessions for a report, and the date of its entries.
func choose(from shelf.Shelf, session string, earlier []string, most int) (sessions []string, date time.Time, err error) {
	last, err := from.Open(session)
	if errors.Is(err, state.ErrDamaged) { // its parents are not known, so it gets the logs before it
		sessions = append(slices.DeleteFunc(earlier, func(name string) bool { return !logfile.IsSessionName(name) }), session)
		if most > 0 {
			sessions = sessions[max(len(sessions)-most, 0):]
		}
		return sessions, time.Now(), nil
	} else if err != nil {
		return nil, date, err
	}
	defer last.File.Close()
	if sessions, err = lineage(last, most); err != nil {
		return nil, date, err
	}
	for _, name := range earlier {
		if most == 0 && logfile.IsKept(from.Path(name)) && !slices.Contains(sessions, name) {
			sessions = append(sessions, name)
		}
	}
	slices.Sort(sessions)
	return sessions, last.Reader.Header().Started, nil
}

// lineage names a session and its parents: at most so many in all, unless that is 0.
func lineage(s *shelf.Session, most int) ([]string, error) {
	names := []string{s.Name}
	for len(names) != most {
		parent, err := s.Parent()
		if errors.Is(err, state.ErrDamaged) { // a damaged parent ends the line
			break
		} else if parent == nil {
			return names, err
		}
		parent.File.Close() // only its header is needed
		s, names = parent, append(names, parent.Name)
	}
	return names, nil
}
