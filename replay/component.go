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

func componentOf(r state.Record) Component { return Component{r.ID, r.Type, r.Scene, r.Process} }

// String returns the type and the start of the SaveID, safe for a terminal.
func (c Component) String() string {
	if c.ID.IsZero() {
		return cmdline.Text(c.Type)
	}
	return cmdline.Text(c.Type) + " " + cmdline.ShortID(c.ID)
}

// FindID returns the SaveID that a name stands for: a type, "SCENE/TYPE", or
// failing those the start of a SaveID. It must fit exactly one of the components
// that the session holds at some time. A whole GUID is taken as it is.
func (l *Log) FindID(ctx context.Context, name string) (state.SaveID, error) {
	if id, err := state.ParseID(name); err == nil {
		return id, nil
	}
	var found []Component
	wanted, best := cmdline.NameOf(name), cmdline.FitsID
	consider := func(records []state.Record) {
		for i := range records {
			r := &records[i]
			fit := wanted.Fit(r.ID, r.Type, r.Scene)
			if fit > best {
				found, best = nil, fit
			}
			if fit == best && len(found) <= maxCandidates && !slices.ContainsFunc(found, func(c Component) bool { return c.ID == r.ID }) {
				found = append(found, componentOf(*r))
			}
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
		if consider(step.Capture); best == cmdline.FitsType && len(found) > maxCandidates {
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
		names = append(names, fmt.Sprintf("%v  %s  %s", c.ID, cmdline.Clip(c.Type), cmdline.Scene(c.Scene)))
	}
	if len(found) > maxCandidates {
		names = append(names, "and more")
	}
	return state.SaveID{}, fmt.Errorf("%.80q fits several components; give SCENE/TYPE, or one of their SaveIDs:\n  %s", name, strings.Join(names, "\n  "))
}
