package replay

import (
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/state"
)

// Component says whose record something is.
type Component struct {
	ID      state.SaveID `json:"id"`
	Type    string       `json:"type"`
	Scene   string       `json:"scene"`
	Process string       `json:"process,omitempty"`
}

func componentOf(r state.Record) Component { return Component{r.ID, r.Type, r.Scene, r.Process} }

// String returns the type and the start of the SaveID, safe for a terminal.
func (c Component) String() string {
	if c.ID.IsZero() {
		return cmdline.Text(c.Type)
	}
	return cmdline.Text(c.Type) + " " + cmdline.ShortID(c.ID)
}
