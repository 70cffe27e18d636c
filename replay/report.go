package replay

import (
	"io"

	"github.com/reprise/reprise/internal/report"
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
	contents, err := report.Write(w, l.kept().Shelf, l.kept().Name, report.Options{Sessions: o.Sessions, NoSlots: o.NoSlots})
	return (*ReportContents)(contents), err
}
