package replay

import (
	"io"
	"slices"

	"github.com/reprise/reprise/internal/report"
	"github.com/reprise/reprise/lifecycle"
)

// ReportOptions say what goes into a report.
type ReportOptions struct {
	// Sessions is the most sessions to include, newest first. Zero means all.
	Sessions int
	// NoSlots leaves the saved games out.
	NoSlots bool
	// Game, if set, adds the fields that this build marks secret to those that the logs and slots name.
	Game *lifecycle.Game
}

// ReportContents lists what a report holds.
type ReportContents struct {
	Sessions []string `json:"sessions"` // oldest first
	Slots    []string `json:"slots"`    // file names
	// Secrets lists the places whose values were left out.
	Secrets []string `json:"secrets,omitempty"`
}

// WriteReport bundles this session, its parents, earlier logs that are marked to be kept and the
// slots into one compressed file that [Open] opens. It leaves out the values of fields that are tagged
// reprise:"secret". It takes nothing else from the data folder, so it holds no credential. The game may be running.
func (l *Log) WriteReport(w io.Writer, o ReportOptions) (*ReportContents, error) {
	contents, err := report.Write(w, l.kept().Shelf, l.kept().Name, report.Options(o))
	if err != nil {
		return nil, err
	}
	listed := &ReportContents{Sessions: contents.Sessions, Slots: contents.Slots}
	if out := contents.LeftOut; out != nil {
		listed.Secrets = slices.Concat(out.Marked, out.Copies, out.Unread)
	}
	return listed, nil
}
