package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/state"
)

// maxCandidates is how many components an error about an ambiguous name lists.
const maxCandidates = 8

// Component says whose record something is.
type Component struct {
	ID      state.SaveID `json:"id"`
	Type    string       `json:"type"`
	Scene   string       `json:"scene"`
	Process string       `json:"process,omitempty"`
}

// ComponentOf returns the component that a record belongs to.
func ComponentOf(r state.Record) Component { return Component{r.ID, r.Type, r.Scene, r.Process} }

// String returns the type and the start of the SaveID, safe for a terminal.
func (c Component) String() string {
	if c.ID.IsZero() {
		return cmdline.Text(c.Type)
	}
	return cmdline.Text(c.Type) + " " + c.ID.String()[:8] + "…"
}

// Named reports whether name stands for the component: its type, "SCENE/TYPE",
// its SaveID, or the start of its SaveID as the tools print it.
func (c Component) Named(name string) bool {
	if len(name) >= 2*len(c.ID) {
		if id, err := state.ParseID(name); err == nil {
			return id == c.ID
		}
	}
	prefix := strings.ToLower(strings.TrimRight(name, "….")) // with or without the ellipsis
	return name == c.Type || c.Scene != "" && name == c.Scene+"/"+c.Type || prefix != "" && strings.HasPrefix(c.ID.String(), prefix)
}

// FindID returns the SaveID that a name stands for (see [Component.Named]). A
// whole GUID is taken as it is. Any other name must fit exactly one of the
// components that the session holds at some time.
func (l *Log) FindID(ctx context.Context, name string) (state.SaveID, error) {
	if id, err := state.ParseID(name); err == nil {
		return id, nil
	}
	var found []Component
	var last state.SaveID // spares the test for a component that is captured step after step
	consider := func(records []state.Record) {
		for i := 0; i < len(records) && len(found) <= maxCandidates; i++ {
			c := ComponentOf(records[i])
			if c.ID != last && c.Named(name) && !slices.ContainsFunc(found, func(f Component) bool { return f.ID == c.ID }) {
				found = append(found, c)
			}
			last = c.ID
		}
	}
	for _, mark := range l.Keyframes() {
		keyframe, err := l.Keyframe(mark.Seq)
		if err != nil {
			return state.SaveID{}, err
		}
		consider(keyframe.Records)
	}
	for step, err := range l.steps(ctx, 0, 0) {
		if err != nil {
			return state.SaveID{}, err
		}
		if consider(step.Capture); len(found) > maxCandidates {
			break
		}
	}
	return onlyOne(name, found)
}

func onlyOne(name string, found []Component) (state.SaveID, error) {
	switch len(found) {
	case 0:
		return state.SaveID{}, fmt.Errorf("no component is called %.80q: give a SaveID, the start of one, or a type; replay state lists them", name)
	case 1:
		return found[0].ID, nil
	}
	var names []string
	for _, c := range found[:min(len(found), maxCandidates)] {
		names = append(names, fmt.Sprintf("%v in scene %.80q", c, c.Scene))
	}
	if len(found) > maxCandidates {
		names = append(names, "and more")
	}
	return state.SaveID{}, fmt.Errorf("%.80q fits several components: %s; give SCENE/TYPE, or more of a SaveID", name, strings.Join(names, ", "))
}
