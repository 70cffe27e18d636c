package shape

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/state"
)

// Authored is a saved component that a builder registers.
type Authored struct {
	Scene string // empty for Setup
	ID    state.SaveID
	Type  string
}

func (a Authored) builder() string {
	if a.Scene == "" {
		return "Setup"
	}
	return fmt.Sprintf("the scene %q", a.Scene)
}

// authored requires that each component of an earlier release still finds its builder.
func (c *checker) authored() {
	builders := map[state.SaveID][]Authored{}
	for _, a := range c.now.Authored {
		builders[a.ID] = append(builders[a.ID], a)
	}
	updated, err := c.now.Update(c.was)
	if err != nil {
		c.report(c.prefix+"the list of changes", "has a mistake:", err.Error())
	}
	for _, was := range updated {
		switch {
		case slices.Contains(builders[was.ID], was):
		case c.now.Find(Type, was.Type) == nil, was.Scene != "" && c.now.Find(Scene, was.Scene) == nil: // that has been reported
		case slices.Contains(c.now.Unbuilt, was.Scene), was.Scene != "" && c.now.AnyScene:
			c.now.Authored = append(c.now.Authored, was)
		default:
			what, mend := c.stray(was, builders[was.ID])
			c.report(fmt.Sprintf("%s%s %v of %s", c.prefix, was.Type, was.ID, was.builder()), what, mend)
		}
	}
}

// stray says what has become of a component that its builder no longer registers. now is where its SaveID is registered.
func (c *checker) stray(was Authored, now []Authored) (what, mend string) {
	migration := func(call, scene string) string {
		return indent(fmt.Sprintf("lifecycle.MigrateSlot(%q, func(slot *lifecycle.Slot) error {\n    slot.%s(state.MustID(%q), %q)\n    return nil\n}),",
			fmt.Sprintf("%s-%.8v", strings.ToLower(call), was.ID), call, was.ID, scene))
	}
	switch {
	case len(now) > 0 && now[0].Type != was.Type:
		return "is now registered as a " + now[0].Type,
			"give the new one another SaveID, or add a lifecycle.MigrateSlot to Changes that takes the one and puts the other"
	case len(now) > 0:
		return "is now registered by " + now[0].builder(), "add to Changes:\n" + migration("Move", now[0].Scene)
	case c.now.Find(Type, was.Type).Scope == Profile:
		return "is in the profile, and nothing registers its SaveID", "keep its SaveID"
	}
	return "is stored, and nothing registers its SaveID", "keep its SaveID, or if it is gone for good, add to Changes:\n" + migration("Destroy", was.Scene) +
		"\nor if its builder registers it only in some games, delete its line from the file"
}

// writeAuthored lists each builder's components under a heading.
func (p *Process) writeAuthored(out *strings.Builder) {
	sorted := order.Stable(slices.Clone(p.Authored), func(a, b Authored) int {
		return cmp.Or(cmp.Compare(a.Scene, b.Scene), cmp.Compare(a.Type, b.Type), slices.Compare(a.ID[:], b.ID[:]))
	})
	for i, a := range sorted {
		if i == 0 || sorted[i-1].Scene != a.Scene {
			heading := "globals"
			if a.Scene != "" {
				heading = "components " + word(a.Scene)
			}
			fmt.Fprintf(out, "\n%s\n", heading)
		}
		fmt.Fprintf(out, "  %s %v\n", word(a.Type), a.ID)
	}
}

func (p *Process) readAuthored(heading *line, scene string) {
	for _, l := range heading.children() {
		typ := l.name()
		id, err := state.ParseID(l.next())
		if err != nil {
			l.fail("%w", err)
		}
		l.end()
		p.Authored = append(p.Authored, Authored{scene, id, typ})
	}
}
