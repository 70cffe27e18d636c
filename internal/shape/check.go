package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
)

// Problem is one way in which a build would lose or misread what an earlier release stored.
type Problem struct {
	Where string `json:"where"`
	What  string `json:"what"`
	Mend  string `json:"mend"`
}

func (p Problem) String() string {
	return fmt.Sprintf("%s %s\n  %s", p.Where, p.What, strings.ReplaceAll(p.Mend, "\n", "\n  "))
}

// Verdict is the result of a check.
type Verdict struct {
	Problems []Problem `json:"problems"`
	// Recorded says that the file already has all that this build stores.
	Recorded bool `json:"recorded"`
}

// Check compares a build with the releases before it. It adds to the build whatever the next check
// has to know of those. So if there is no problem, the build's text can take the place of theirs.
func Check(earlier, build Release) Verdict {
	c := &checker{build: build, reported: map[string]bool{}, problems: []Problem{}}
	if was, now := earlier[0].Name, build[0].Name; was != now {
		c.report(fmt.Sprintf("the game %q", was), fmt.Sprintf("is now named %q, and would refuse its own saves", now), fmt.Sprintf("keep its name:\n    Name: %q,", was))
	}
	c.process(earlier[0], build[0], "")
	for _, was := range earlier[1:] {
		if i := slices.IndexFunc(build[1:], func(p *Process) bool { return p.Name == was.Name }); i >= 0 {
			c.process(was, build[1+i], fmt.Sprintf("guest %q, ", was.Name))
		} else {
			c.report(fmt.Sprintf("guest %q", was.Name), "has records in saves, and the game lists no such guest",
				fmt.Sprintf("keep its name. If it is gone for good, list this in Guests, with the Changes that the check then asks for:\n    &lifecycle.Game{Name: %q},", was.Name))
		}
	}
	return Verdict{Problems: c.problems, Recorded: len(c.problems) == 0 && earlier.Text() == build.Text()}
}

type checker struct {
	build    Release
	problems []Problem
	reported map[string]bool // a Go type's flaw is reported once, wherever the type is used

	// Of the process that is being checked.
	was, now *Process
	prefix   string
	taken    map[*Entry]bool // this build's entries that an earlier one leads to
}

func (c *checker) report(where, what, mend string) {
	c.problems = append(c.problems, Problem{where, what, mend})
}

func (c *checker) name(e *Entry) string { return fmt.Sprintf("%s%s %q", c.prefix, e.Class, e.Name) }

func (c *checker) process(was, now *Process, prefix string) {
	c.was, c.now, c.prefix, c.taken = was, now, prefix, map[*Entry]bool{}
	var lost []*Entry
	for _, e := range was.Entries {
		name := now.latest(e.Class.thing(), e.Name)
		switch next := c.find(e.Class, name); {
		case name == "" && e.Class == Type:
			c.taking(e, e.Name)
		case name == "":
		case next != nil:
			c.taken[next] = true
			c.entry(e, next)
			c.facts(e, next)
			c.made(e, next)
		case e.Class == Type && c.taking(e, name): // no record of it is left
		case e.Class == Scene && now.AnyScene:
			now.Entries = append(now.Entries, &Entry{Class: Scene, Name: name})
		default:
			lost = append(lost, e)
		}
	}
	for _, e := range lost {
		c.lost(e, lost)
	}
	for _, change := range was.Changes {
		c.change(change)
	}
	for _, e := range now.Entries {
		if c.conversions(e); e.Class == Migration {
			c.histories(e)
		}
	}
	c.authored()
}

// find returns this build's entry for a name. A topic may have moved to another process.
func (c *checker) find(class Class, name string) *Entry {
	e := c.now.Find(class, name)
	for i := 0; e == nil && i < len(c.build) && class.thing() == erased.ThingTopic; i++ {
		e = c.build[i].Find(class, name)
	}
	return e
}

// lost reports an entry that this build has nothing for. It is one of all.
func (c *checker) lost(e *Entry, all []*Entry) {
	thing := e.Class.thing()
	switch latest := c.now.latest(thing, e.Name); {
	case e.Class == Migration:
		c.report(c.name(e), "of the whole slot has been released, and this build lacks it", keepMigrations)
	case e.Class == Scenes:
		c.report(c.prefix+"the scenes' data", "is in saves, and this build does not remember it", "keep .Remembered() on the game's Scenes")
	case latest != e.Name:
		c.report(c.name(e), fmt.Sprintf("is renamed to %q, which no type handles, listens to or raises", latest), "list that in a type's lifecycle.Raises")
	default:
		mend := "if it is gone for good, " + declaration(Change{thing, e.Name, ""}, nil)
		if heir := c.guess(e, all); heir != nil {
			c.taken[heir] = true
			mend = fmt.Sprintf("if it is now %q, %s\nor %s", heir.Name, declaration(Change{thing, e.Name, heir.Name}, heir), mend)
		}
		if e.Class == Type && e.Scope == "" {
			mend += "\n" + moved
		}
		c.report(c.name(e), "is stored, and this build has no such "+string(thing), mend)
	}
}

const moved = "or if its data has moved to another component, add a lifecycle.MigrateSlot to Changes"

const keepMigrations = "keep every lifecycle.MigrateSlot in Changes, with its name, in its order and in a module of the same name"

// guess returns the new entry that a lost one has most likely become, or nil.
func (c *checker) guess(lost *Entry, all []*Entry) *Entry {
	var fresh, fitting []string
	for _, e := range c.now.sortedEntries() {
		if e.Class == lost.Class && !c.taken[e] {
			misfits := func(p Part) bool {
				return p.Role != Converted && (e.Part(p.Role) == nil || !fits(p.Shape, e.Part(p.Role), isJSON(e)))
			}
			if fresh = append(fresh, e.Name); !slices.ContainsFunc(lost.Parts, misfits) {
				fitting = append(fitting, e.Name)
			}
		}
	}
	name := codec.Closest(lost.Name, fitting)
	only := !slices.ContainsFunc(all, func(e *Entry) bool { return e != lost && e.Class == lost.Class })
	switch {
	case name != "":
	case len(fitting) == 1, len(fitting) > 0 && only:
		name = fitting[0]
	case len(fresh) == 1 && only:
		name = fresh[0]
	default:
		name = codec.Closest(lost.Name, fresh)
	}
	return c.now.Find(lost.Class, name)
}

func isJSON(e *Entry) bool { return e.Class.thing() == erased.ThingTopic }

// change requires that a released declaration is still made, and still leads to the same thing.
func (c *checker) change(was Change) {
	want := Change{was.Thing, was.Former, c.was.latest(was.Thing, was.Former)}
	if want.Now != "" {
		want.Now = c.now.latest(was.Thing, want.Now)
	}
	class := Class(was.Thing)
	if was.Thing == erased.ThingTopic {
		class = Event
	}
	where := fmt.Sprintf("%s%s %q", c.prefix, was.Thing, was.Former)
	switch got := c.now.latest(was.Thing, was.Former); {
	case got == want.Now, got == "":
	case got == was.Former && c.find(class, got) != nil:
		c.report(where, "was given up by an earlier release, whose data the new one would get", "choose another name, and "+declaration(want, c.find(class, want.Now)))
	case got == was.Former:
		c.report(where, "was stored by an earlier release, and is no longer declared", declaration(want, c.find(class, want.Now)))
	case !slices.Contains(c.now.Changes, was): // otherwise a later link of the chain is at fault, and is reported
		c.report(where, fmt.Sprintf("now leads to %q, and did not in an earlier release", got), declaration(want, c.find(class, want.Now)))
	}
}
