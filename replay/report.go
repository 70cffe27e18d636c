package replay

import (
	"errors"
	"io"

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

// WriteReport bundles this session, its parents, earlier logs that are marked to be
// kept and the slots into one file that [Open] opens. It takes nothing else from the data folder, so it holds no
// credential. The game may be running.
func (l *Log) WriteReport(w io.Writer, o ReportOptions) (*ReportContents, error) {
	count := 0
	sessions, err := l.lineage(func(*Log) bool { count++; return count == o.Sessions })
	if err != nil && !errors.Is(err, state.ErrDamaged) { // a damaged parent ends the line
		return nil, err
	}
	packer := shelf.NewPacker(w, l.kept().Shelf, l.Header().Started)
	for _, name := range sessions {
		if err := packer.AddSession(name); err != nil {
			return nil, err
		}
	}
	if err = nil; o.Sessions == 0 {
		err = packer.AddKept(l.kept().Name)
	}
	contents, errClose := packer.Close(!o.NoSlots)
	return (*ReportContents)(contents), errors.Join(err, errClose)
}
