package shape

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/codec"
)

// comparison finds what a shape of this build would lose or misread of values that were stored in another.
// It follows the rules of the decoders, except that it takes nothing that they would read inexactly.
type comparison struct {
	json  bool
	seen  map[[2]*codec.Shape]bool
	flaws []flaw
	heirs []heir
}

// flaw is one way in which stored values do not fit.
type flaw struct {
	path, what string
	mend       string // empty if only a migration or a conversion helps
	in         *codec.Shape
}

func compare(was, now *codec.Shape, json bool) *comparison {
	c := &comparison{json: json, seen: map[[2]*codec.Shape]bool{}}
	c.shapes("", was, now)
	return c
}

func fits(was, now *codec.Shape, json bool) bool { return len(compare(was, now, json).flaws) == 0 }

func (c *comparison) flaw(path string, in *codec.Shape, mend, format string, args ...any) {
	c.flaws = append(c.flaws, flaw{path, fmt.Sprintf(format, args...), mend, in})
}

func (c *comparison) shapes(path string, was, now *codec.Shape) {
	pair := [2]*codec.Shape{was, now}
	if c.seen[pair] || now.Kind == codec.KindAny {
		return
	}
	c.seen[pair] = true
	switch {
	case now.Kind == codec.KindPointer && was.Kind != codec.KindPointer:
		c.shapes(path, was, now.Elem)
	case was.Spelled && now.Kind == codec.KindString && was.Kind == codec.KindText:
	case was.Spelled && !now.Spelled:
		c.flaw(path, nil, "give "+goName(now.Go)+" its MarshalText and UnmarshalText back", "was stored by its spelling, which %s does not read", goName(now.Go))
	case now.Spelled && (was.Kind == codec.KindText || was.Kind == codec.KindString && len(was.Constants) > 0):
		c.constants(path, was, now)
	case c.json && takesNumber(was, now):
		c.constants(path, was, now)
	case !c.holds(was, now):
		delete(c.seen, pair) // so that each field of this type is named
		c.flaw(path, nil, "", "was %s, and is now %s", summary(was), summary(now))
	default:
		c.parts(path, was, now)
	}
}

// takesNumber reports whether a constant has been given a spelling. A payload may then still have its number.
func takesNumber(was, now *codec.Shape) bool {
	bits, signed := was.Kind.Integer()
	if bits == 0 || !now.Spelled || now.Go == nil {
		return false
	}
	zero := reflect.Zero(now.Go)
	return (signed && zero.CanInt() || !signed && zero.CanUint()) && now.Go.Bits() >= bits
}

func (c *comparison) parts(path string, was, now *codec.Shape) {
	c.constants(path, was, now)
	switch was.Kind {
	case codec.KindPointer:
		c.shapes(path, was.Elem, now.Elem)
	case codec.KindMap:
		c.shapes(path+"[key]", was.Key, now.Key)
		fallthrough
	case codec.KindList, codec.KindArray:
		c.shapes(path+"[]", was.Elem, now.Elem)
	case codec.KindTuple:
		c.tuples(path, was, now)
	case codec.KindStruct, codec.KindCases:
		c.fields(path, was, now)
	}
}

// holds reports whether now has room for every value of was, leaving aside what those are made of.
func (c *comparison) holds(was, now *codec.Shape) bool {
	bits, signed := was.Kind.Integer()
	room, roomForSign := now.Kind.Integer()
	switch {
	case was.Kind == codec.KindBytes && now.Kind == codec.KindBytes:
		return now.Len == was.Len || now.Len == 0
	case was.Kind == now.Kind:
		return now.Len == was.Len || now.Len > was.Len && !c.json
	case was.Kind == codec.KindDuration || now.Kind == codec.KindDuration: // the number would get another unit
		return false
	case bits > 0 && room > 0:
		return room > bits && (roomForSign || !signed)
	case bits > 0:
		return now.Kind == "float64" && bits <= 32 || now.Kind == "float32" && bits <= 16
	}
	return was.Kind == "float32" && now.Kind == "float64" || was.Kind == codec.KindArray && now.Kind == codec.KindList
}

// tuples compares structs whose fields are known by their places.
func (c *comparison) tuples(path string, was, now *codec.Shape) {
	if len(was.Fields) != len(now.Fields) {
		c.flaw(path, nil, "", "is stored as a list of %d fields, and now has %d", len(was.Fields), len(now.Fields))
		return
	}
	for i, f := range was.Fields {
		if j := slices.IndexFunc(now.Fields, func(other codec.Member) bool { return other.Name == f.Name }); j >= 0 && j != i {
			c.flaw(path+"."+f.Name, now, "put the fields of "+goName(now.Go)+" back in their order", "is stored as item %d of a list, and is now item %d", i, j)
		} else {
			c.shapes(path+"."+f.Name, f.Shape, now.Fields[i].Shape)
		}
	}
}

// find returns the field of now that reads a stored name, or nil.
func (c *comparison) find(now *codec.Shape, name string) *codec.Member {
	for _, matches := range []func(*codec.Member) bool{
		func(f *codec.Member) bool { return f.Name == name || slices.Contains(f.Was, name) },
		func(f *codec.Member) bool {
			return c.json && !f.Exact && strings.EqualFold(undashed.Replace(f.Name), undashed.Replace(name)) && !slices.Contains(now.Removed, name)
		},
	} {
		for i := range now.Fields {
			if matches(&now.Fields[i]) {
				return &now.Fields[i]
			}
		}
	}
	for _, f := range now.Fields {
		if f.Inlined && !slices.Contains(now.Removed, name) {
			if i := slices.IndexFunc(f.Shape.Elem.Fields, func(inner codec.Member) bool { return inner.Name == name }); i >= 0 {
				return &f.Shape.Elem.Fields[i]
			}
		}
	}
	return nil
}

var undashed = strings.NewReplacer("-", "", "_", "")

// fields compares the fields of two structs, or the cases of two interfaces.
func (c *comparison) fields(path string, was, now *codec.Shape) {
	filled := map[*codec.Member]string{}
	var lost []codec.Member
	for _, f := range was.Fields {
		at, next := path+"."+f.Name, c.find(now, f.Name)
		switch {
		case next == nil && !slices.Contains(now.Removed, f.Name):
			lost = append(lost, f)
			continue
		case next == nil:
		case filled[next] != "" && now.Kind == codec.KindStruct:
			c.flaw(at, now, "", "and %s were both stored, and %s would take only one of them", filled[next], next.Name)
		case f.Quoted != next.Quoted:
			c.flaw(at, now, "", `has gained or lost the tag option "string"`)
		default:
			c.member(at, f, now, next)
		}
		filled[next] = f.Name
		c.formerNames(path, f, now, next)
	}
	for _, f := range lost {
		heir := c.guess(f, now, filled, len(lost) == 1)
		filled[heir] = f.Name
		c.flaw(path+"."+f.Name, now, mendLost(now, heir, append([]string{f.Name}, f.Was...)), "is stored, and %s has no such %s", goName(now.Go), memberNoun(now))
	}
	for _, name := range was.Removed {
		if taker := c.find(now, name); taker != nil {
			c.flaw(path+"."+name, now, "give the field another name, and keep:\n"+indent(removedField(name)), "was removed, so its old values would be read into %s", taker.Name)
		} else if !slices.Contains(now.Removed, name) {
			c.flaw(path+"."+name, now, mendLost(now, nil, []string{name}), "was stored by an earlier release, and is no longer declared removed")
		}
	}
	for i := range now.Fields {
		if f := &now.Fields[i]; f.Required && !wasRequired(was, filled[f]) {
			c.flaw(path+"."+f.Name, now, `take "required" out of its tag`, newlyRequired)
		}
	}
}

// member compares a field or a case with what it is now.
func (c *comparison) member(path string, was codec.Member, in *codec.Shape, now *codec.Member) {
	before := len(c.flaws)
	c.shapes(path, was.Shape, now.Shape)
	for i := before; i < len(c.flaws) && in.Kind == codec.KindCases; i++ {
		if f := &c.flaws[i]; f.mend == "" { // the old shape that a migration takes has the same cases
			f.mend = fmt.Sprintf("keep the case %q with the struct that it had, and list the changed one under a new name. A lifecycle.Migrate can turn one into the other", was.Name)
		}
	}
}

const newlyRequired = "is required, and earlier payloads may lack it"

// onlyRequiresMore reports whether a payload reads what was sent in an earlier shape, unless that lacks a member.
func onlyRequiresMore(was, now *codec.Shape) bool {
	flaws := compare(was, now, true).flaws
	return len(flaws) > 0 && !slices.ContainsFunc(flaws, func(f flaw) bool { return f.what != newlyRequired })
}

func wasRequired(was *codec.Shape, name string) bool {
	return slices.ContainsFunc(was.Fields, func(f codec.Member) bool { return f.Name == name && f.Required })
}

// formerNames requires that the names which a field once had still lead where its last one does.
func (c *comparison) formerNames(path string, f codec.Member, now *codec.Shape, next *codec.Member) {
	for _, former := range f.Was {
		switch taker := c.find(now, former); {
		case taker != nil && taker != next:
			c.flaw(path+"."+former, now, "give the new one another name, and "+mendLost(now, next, []string{former}), "was a name of %s, whose old values would be read into %s", f.Name, taker.Name)
		case taker == nil && !slices.Contains(now.Removed, former):
			c.flaw(path+"."+former, now, mendLost(now, next, []string{former}), "was stored by an earlier release, and is no longer declared")
		}
	}
}

// guess returns the new field that a lost one has most likely become, or nil.
func (c *comparison) guess(lost codec.Member, now *codec.Shape, filled map[*codec.Member]string, only bool) *codec.Member {
	var fitting []string
	for i := range now.Fields {
		if f := &now.Fields[i]; filled[f] == "" && c.resembles(lost.Shape, f.Shape) {
			fitting = append(fitting, f.Name)
		}
	}
	name := codec.Closest(lost.Name, fitting)
	if name == "" && len(fitting) > 0 && only {
		name = fitting[0]
	}
	if i := slices.IndexFunc(now.Fields, func(f codec.Member) bool { return f.Name == name }); i >= 0 {
		return &now.Fields[i]
	}
	return nil
}

// resembles is a shallow comparison, which ends however the shapes recur.
func (c *comparison) resembles(was, now *codec.Shape) bool {
	for steps := 0; steps < 8 && was.Elem != nil && now.Elem != nil && c.holds(was, now); steps++ {
		was, now = was.Elem, now.Elem
	}
	if now.Kind == codec.KindPointer && was.Kind != codec.KindPointer {
		now = now.Elem
	}
	return c.holds(was, now)
}
