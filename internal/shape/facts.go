package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/erased"
)

// Fact is what a type or a migration does, as far as stored data depends on that.
type Fact struct {
	Verb, Object string
	Detail       string // may be empty
}

// The verbs of facts.
const (
	Hears       = "hears"    // a type listens to an event, so it may have timers for it
	Awaits      = "awaits"   // a type has an OnDone for a task
	HasDefaults = "defaults" // a version of a type has so many Defaults
	Puts        = "puts"     // a migration puts a type, in a version
	Named       = "named"    // a migration has this name
)

var verbs = []string{Hears, Awaits, HasDefaults, Puts, Named}

// Note adds a fact to an entry, once.
func (e *Entry) Note(verb, object, detail string) {
	if f := (Fact{verb, object, detail}); !slices.Contains(e.Facts, f) {
		e.Facts = append(e.Facts, f)
	}
}

func (f Fact) String() string {
	if f.Detail == "" {
		return f.Verb + " " + word(f.Object)
	}
	return f.Verb + " " + word(f.Object) + " " + word(f.Detail)
}

func (e *Entry) writeFacts(out *strings.Builder) {
	for _, f := range slices.SortedFunc(slices.Values(e.Facts), func(a, b Fact) int { return strings.Compare(a.String(), b.String()) }) {
		fmt.Fprintf(out, "  %v\n", f)
	}
}

func (e *Entry) readFact(verb string, l *line) {
	if !slices.Contains(verbs, verb) {
		l.fail("want a shape or a fact, found %.60q", verb)
	}
	f := Fact{Verb: verb, Object: l.name()}
	if len(l.words) > 0 {
		f.Detail = l.name()
	}
	l.end()
	e.Facts = append(e.Facts, f)
}

// updated returns a fact in this build's names.
func (c *checker) updated(f Fact) Fact {
	if thing := map[string]erased.Thing{Hears: erased.ThingTopic, Awaits: erased.ThingTask, Puts: erased.ThingType}[f.Verb]; thing != "" {
		if name := c.now.latest(thing, f.Object); name != "" {
			f.Object = name
		}
	}
	return f
}

func (c *checker) holds(e *Entry, f Fact) bool {
	return e != nil && slices.ContainsFunc(e.Facts, func(own Fact) bool { return c.updated(own) == f })
}

// facts reports what an entry no longer does, where stored data needs it.
func (c *checker) facts(was, now *Entry) {
	for _, f := range was.Facts {
		switch f = c.updated(f); {
		case c.holds(now, f):
		case f.Verb == Hears || f.Verb == Awaits:
			c.handedOver(was, f)
		case f.Verb == HasDefaults:
			if !slices.ContainsFunc(now.Facts, func(own Fact) bool { return own.Object == f.Object && !isBelow(own.Detail, f.Detail) }) {
				c.report(c.name(was)+", "+f.Object, "has lost some of its Defaults, which records from before their fields need",
					"keep each lifecycle.Defaults in its Define. After a Migrate, give it for the struct that the migration takes")
			}
		case f.Verb == Puts && slices.ContainsFunc(now.Facts, func(own Fact) bool { return own.Verb == Puts && c.updated(own).Object == f.Object }):
			if !slices.ContainsFunc(now.Parts, func(p Part) bool { return p.Chained && c.now.latest(erased.ThingType, p.Role) == f.Object }) {
				c.report(c.name(was), fmt.Sprintf("of the whole slot put the type %q as %s, and now puts another version", f.Object, f.Detail),
					fmt.Sprintf("have lifecycle.Put put the struct of %s, so that the type's Migrate takes it on from there", f.Detail))
			}
		case f.Verb == Named:
			c.report(c.name(was), fmt.Sprintf("of the whole slot was %q, and another now has its place", f.Object), keepMigrations)
		default:
			c.report(c.name(was), "of the whole slot no longer "+f.String(), keepMigrations)
		}
	}
}

// isBelow compares two counts.
func isBelow(a, b string) bool { return len(a) < len(b) || len(a) == len(b) && a < b }

// handedOver reports an event or a task that has gone from one type to another, and left its timers or runs behind.
func (c *checker) handedOver(was *Entry, f Fact) {
	if slices.ContainsFunc(c.newMigrations(), func(e *Entry) bool { return e.Reassigns }) {
		return
	}
	for _, heir := range c.now.sortedEntries() {
		if heir.Class == Type && c.holds(heir, f) && !c.holds(c.was.Find(Type, heir.Name), f) {
			c.report(c.name(was), fmt.Sprintf("no longer %v, and %q does. Its saved timers and tasks would stand still", f, heir.Name),
				fmt.Sprintf("add a lifecycle.MigrateSlot to Changes that calls slot.Reassign\nor if it never has one for that, delete its line \"%v\" from the file", f))
			return
		}
	}
}

func (c *checker) newMigrations() (added []*Entry) {
	for _, e := range c.now.Entries {
		if e.Class == Migration && c.was.Find(Migration, e.Name) == nil {
			added = append(added, e)
		}
	}
	return added
}

// histories requires that a migration can tell the versions and former names of what it takes and puts.
func (c *checker) histories(migration *Entry) {
	isNew := c.was.Find(Migration, migration.Name) == nil
	for _, taken := range migration.Parts {
		was, now := c.was.Find(Type, taken.Role), c.now.Find(Type, c.now.latest(erased.ThingType, taken.Role))
		renamed := slices.ContainsFunc(c.was.Changes, func(change Change) bool { return change.Thing == erased.ThingType && change.Now == taken.Role })
		switch {
		case was == nil:
		case now == nil && (renamed || len(was.Parts) > 1):
			c.report(c.name(migration), fmt.Sprintf("takes the type %q, whose older records only its Define can read", taken.Role),
				"keep that Define in Types, with each Renamed and Migrate. It needs no handlers, and nothing need register it")
		case now != nil && isNew && !taken.Chained && len(was.Parts) > 1:
			c.report(c.name(migration), fmt.Sprintf("takes the type %q as %s, which its older versions would not be migrated to", taken.Role, goName(taken.Shape.Go)),
				fmt.Sprintf("have its last lifecycle.Migrate give a %s, and add one that takes that", goName(taken.Shape.Go)))
		}
	}
	for _, later := range c.now.Entries[slices.Index(c.now.Entries, migration)+1:] {
		if isNew && later.Class == Migration && c.was.Find(Migration, later.Name) != nil && slices.ContainsFunc(migration.types(), func(name string) bool {
			return slices.Contains(later.types(), name)
		}) {
			c.report(c.name(migration), fmt.Sprintf("would run before the released migration %q for a player who skips a release, and they share a type", later.Name),
				"put it at the end of the game's own Changes")
		}
	}
	for _, name := range migration.PutsLoosely {
		if now := c.now.Find(Type, c.now.latest(erased.ThingType, name)); isNew && now != nil && len(now.Parts) > 1 {
			c.report(c.name(migration), fmt.Sprintf("puts the type %q as a struct that is none of its versions", name),
				"have lifecycle.Put put the type itself, or a struct that one of its Migrate takes")
		}
	}
}

// types returns those that a migration takes or puts.
func (e *Entry) types() (names []string) {
	for _, taken := range e.Parts {
		names = append(names, taken.Role)
	}
	for _, f := range e.Facts {
		if f.Verb == Puts {
			names = append(names, f.Object)
		}
	}
	return names
}
