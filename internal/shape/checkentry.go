package shape

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
)

// entry compares an entry with what it has become in this build.
func (c *checker) entry(was, now *Entry) {
	anew := fmt.Sprintf("or give the new one another name, and %s", declaration(Change{was.Class.thing(), was.Name, ""}, nil))
	switch {
	case was.Class != now.Class:
		c.report(c.name(was), "is now of the kind "+string(now.Class), "keep its kind, "+anew)
		return
	case was.Scope != now.Scope && was.Scope != Unsaved:
		places := map[string]string{"": "in slots", Profile: "in the profile", Unsaved: "nowhere"}
		undo := map[string]string{Profile: "take lifecycle.Profile() out", Unsaved: "take lifecycle.Unsaved() out"}[now.Scope]
		if was.Scope == Profile {
			undo = "keep lifecycle.Profile()"
		}
		c.report(c.name(was), fmt.Sprintf("was saved %s, and is now saved %s", places[was.Scope], places[now.Scope]), undo+", "+anew)
	}
	if was.Class == Type {
		c.versions(was, now)
		return
	}
	for _, part := range was.Parts {
		where := fmt.Sprintf("%s, %s", c.name(was), part.Role)
		switch next := now.Part(part.Role); {
		case was.Class == Migration && next == nil:
			c.report(c.name(was), fmt.Sprintf("of the whole slot took the type %q, and no longer does", part.Role), keepMigrations)
		case was.Class == Migration && c.takesByChain(now, part):
		case was.Class == Migration:
			c.part(where, part.Shape, next, false, "have lifecycle.Take take it as it was stored:\n"+indent(oldType("old"+identifier(part.Role), part.Shape, next, false)))
		case isJSON(was) && part.Role != Answer:
			c.payload(c.name(was)+", "+Payload, part, now)
		case next != nil:
			c.part(where, part.Shape, next, isJSON(was), "keep its type, or give the field another name and declare the old one removed")
		}
	}
}

// part compares two shapes. convert mends what no simpler declaration does.
func (c *checker) part(where string, was, now *codec.Shape, json bool, convert string) {
	result := compare(was, now, json)
	result.inherit()
	for _, f := range result.flaws {
		if f.in != nil && f.mend != "" {
			key := fmt.Sprint(f.in.Go.PkgPath(), f.in.Go, f.what, f.mend)
			if c.reported[key] {
				continue
			}
			c.reported[key] = true
		}
		c.report(strings.TrimSpace(where+" "+f.path), f.what, cmp.Or(f.mend, convert))
	}
}

// versions compares each stored version of a type with what this build decodes it into.
func (c *checker) versions(was, now *Entry) {
	if len(now.Parts) < len(was.Parts) {
		c.report(c.name(was), fmt.Sprintf("has been saved at version %d, and this build has version %d", len(was.Parts), len(now.Parts)),
			"keep every lifecycle.Migrate in its Define, in its order")
		return
	}
	if c.taking(was, now.Name) {
		return
	}
	for i, part := range was.Parts {
		next, name := now.Parts[i].Shape, "old"+identifier(now.Name)+strings.ToUpper(part.Role)
		old := oldType(name, part.Shape, next, false)
		convert := fmt.Sprintf("have lifecycle.Migrate number %d take it as it was stored:\n%s", i+1, indent(old))
		if i == len(now.Parts)-1 {
			convert = fmt.Sprintf("keep the old shape, and add a migration to the Define of %q:\n%s", now.Name,
				indent(fmt.Sprintf("%s\nlifecycle.Migrate(func(old %s) (%s, error) { ... }),", old, name, goName(next.Go))))
		}
		before := len(c.problems)
		c.part(fmt.Sprintf("%s, %s", c.name(was), part.Role), part.Shape, next, false, convert)
		for j := before; j < len(c.problems) && was.Scope == ""; j++ {
			if p := &c.problems[j]; strings.HasSuffix(p.What, "has no such field") {
				p.Mend += "\n" + moved
			}
		}
	}
}

// taking reports whether a new migration of the whole slot takes a type in a shape that is none
// of its versions. No Migrate runs before that, so it compares every stored version with that shape.
func (c *checker) taking(was *Entry, name string) bool {
	for _, e := range c.newMigrations() {
		i := slices.IndexFunc(e.Parts, func(p Part) bool { return p.Role == name || c.now.latest(erased.ThingType, p.Role) == name })
		if i < 0 || was.Scope != "" {
			continue
		}
		taken := e.Parts[i]
		for j := 0; j < len(was.Parts) && !taken.Chained; j++ {
			part := was.Parts[j]
			c.part(c.name(was)+", "+part.Role, part.Shape, taken.Shape, false, fmt.Sprintf("have the lifecycle.Take of %s take it as it was stored:\n%s",
				c.name(e), indent(oldType("old"+identifier(was.Name), part.Shape, taken.Shape, false))))
		}
		return !taken.Chained
	}
	return false
}

// takesByChain reports whether what a migration once took is a version of a type, which Migrate brings to the shape that it takes now.
func (c *checker) takesByChain(migration *Entry, was Part) bool {
	typ := c.now.Find(Type, c.now.latest(erased.ThingType, was.Role))
	return typ != nil && slices.ContainsFunc(migration.Parts, func(p Part) bool { return p.Role == was.Role && p.Chained }) &&
		slices.ContainsFunc(typ.Parts, func(version Part) bool { return fits(was.Shape, version.Shape, false) })
}

// readers returns the shapes in which a topic's payloads are read, in the order in which they are tried.
func readers(topic *Entry) (shapes []*codec.Shape) {
	for _, part := range slices.Backward(topic.Parts) {
		if part.Role == Converted {
			shapes = append(shapes, part.Shape)
		}
	}
	if present := topic.Part(Payload); present != nil {
		shapes = slices.Insert(shapes, 0, present)
	}
	return shapes
}

// payload compares a stored payload with the first shape that would read it.
func (c *checker) payload(where string, was Part, now *Entry) {
	shapes := readers(now)
	if len(shapes) == 0 {
		return
	}
	name := "old" + identifier(now.Name)
	convert := "keep the old shape, and add a conversion to Changes:\n" + indent(fmt.Sprintf("%s\nlifecycle.Converted(%s, func(old %s) (%s, error) { ... }),",
		oldType(name, was.Shape, shapes[0], true), topicValue(now), name, goName(shapes[0].Go)))
	switch i := slices.IndexFunc(shapes, func(s *codec.Shape) bool { return keeps(was.Shape, s) }); {
	case i >= 0:
		c.part(where, was.Shape, shapes[i], true, "give the member a new name, so that old payloads can be told from new ones. Then "+convert)
	case was.Role == Converted:
		c.report(where, "had a shape that this build no longer converts", convert)
	default:
		before := len(c.problems)
		c.part(where, was.Shape, shapes[0], true, convert)
		if last := len(c.problems) - 1; last >= before && !slices.ContainsFunc(c.problems[before:], func(p Problem) bool { return p.Mend == convert }) {
			c.problems[last].Mend += "\nor if its meaning has changed, " + convert
		}
	}
}

// conversions refuses those of a topic that old payloads would not reach.
func (c *checker) conversions(topic *Entry) {
	if !isJSON(topic) {
		return
	}
	shapes := readers(topic)
	for i, old := range shapes {
		if j := slices.IndexFunc(shapes[:i], func(s *codec.Shape) bool { return keeps(old, s) }); j >= 0 {
			c.report(c.name(topic), fmt.Sprintf("has a lifecycle.Converted from %s, whose payloads would be read as %s and never converted", goName(old.Go), goName(shapes[j].Go)),
				fmt.Sprintf("so that old payloads can be told from new ones, tag a new member of %s `reprise:\"required\"`,\nor give a member a new name, with no was= tag", goName(shapes[j].Go)))
		}
	}
}
