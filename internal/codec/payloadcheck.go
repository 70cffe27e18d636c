package codec

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonv2 "github.com/goccy/go-json/v2"
)

// Use says what a process does with the payloads of a type. One that spells
// itself may be fit for one use alone.
type Use uint8

// The uses of a payload.
const (
	Sent Use = 1 << iota
	Received
)

// Check refuses a type whose values would not arrive as they were sent. The
// error names every field at fault, and says what to do about it.
func (pl *Payload) Check(use Use) error {
	var errs []error
	for _, f := range pl.faults {
		if f.stops&use != 0 {
			errs = append(errs, f.error)
		}
	}
	return errors.Join(errs...)
}

type payloadFault struct {
	error
	stops Use
}

// inspector follows a plan through all that travels in a payload. It makes the parts, and notes the faults.
type inspector struct {
	*Payload
	catalog *Catalog
	open    map[*part]bool
	done    map[*part]Use // a struct's faults are reported once
}

// site is where a type stands in a payload.
type site struct {
	path string
	pkg  string // of the struct that holds it
	use  Use    // for which the JSON has a place for it
}

func (at site) in(step string) site { at.path += step; return at }
func (at site) only(use Use) site   { at.use &= use; return at }

func inspect(c *Catalog, t reflect.Type) *Payload {
	s := inspector{&Payload{parts: map[reflect.Type]*part{}}, c, map[*part]bool{}, map[*part]Use{}}
	s.root = s.visit(c.For(t), site{path: strings.TrimLeft(t.String(), "*"), use: Sent | Received})
	return s.Payload
}

func (s *inspector) refuse(at site, format string, args ...any) {
	s.faults = append(s.faults, payloadFault{fmt.Errorf("%s %s", at.path, fmt.Sprintf(format, args...)), at.use})
}

const (
	leaveItOut = `tag the field json:"-" to leave it out`
	listCases  = "list them with state.CasesOf in Game.Cases, and outside the game give them to the topic's With"
)

func (s *inspector) visit(plan *Plan, at site) *part {
	if s.parts[plan.typ] == nil { // the catalog has cases even for an interface that state does not store
		s.parts[plan.typ] = newPart(s.catalog.For(plan.typ))
	}
	p := s.parts[plan.typ]
	if s.respells = s.respells || p.isConstant(); s.open[p] {
		return p
	}
	if at = at.only(s.visitMethods(p, at)); at.use != 0 {
		s.open[p] = true
		s.visitInside(p, at)
		delete(s.open, p)
	}
	return p
}

// visitMethods checks the methods by which a type spells itself, and returns the uses for which it has none.
func (s *inspector) visitMethods(p *part, at site) Use {
	if p.spelling == 0 {
		return Sent | Received
	}
	switch donor, copied := p.donor(), p.fillsACopy("UnmarshalText", "UnmarshalJSON"); {
	case copied != "":
		s.refuse(at.only(Received), "%s", copied)
	case donor != "":
		s.refuse(at.in("."+donor), "is embedded, so its JSON would stand in for the whole struct: give the field a name")
	case p.spelling&readsItself == 0:
		s.refuse(at.only(Received), "is a %v, which writes itself and cannot be read: add UnmarshalJSON or UnmarshalText", p.typ)
	case p.spelling == readsText && p.typ.Kind() != reflect.String:
		s.refuse(at.only(Sent), "is a %v, which is read from text and not written as text: add MarshalText", p.typ)
	case p.spelling&writesItself == 0:
		return Sent
	}
	return 0
}

// donor names the embedded field from which a struct inherits a method that leaves its other fields out.
func (p *part) donor() string {
	fields := slices.DeleteFunc(slices.Clone(p.members), isLeftOut)
	for _, f := range fields {
		if f.Anonymous && len(fields) > 1 && f.plan.pointee().jsonMethods()&p.inheritedMethods() != 0 {
			return f.Name
		}
	}
	return ""
}

func (s *inspector) visitInside(p *part, at site) {
	switch kind := p.typ.Kind(); {
	case p.json == jsonPointer:
		p.elem = s.visit(p.Plan.elem, at)
	case p.json == jsonList:
		p.elem = s.visit(p.Plan.elem, at.in("[]"))
	case p.json == jsonMap, p.json == jsonOddMap:
		p.key, p.elem = s.visit(p.Plan.key, at.in("[key]")), s.visit(p.Plan.elem, at.in("[]"))
		if s.unusual = s.unusual || p.json == jsonOddMap; p.key.is(linked) && p.key.spelling == 0 && p.key.json != jsonAny {
			s.refuse(at, "has pointers in its keys, which would not be equal to the ones that were sent: use values or SaveIDs")
		}
	case p.json == jsonStruct:
		s.visitStruct(p, at)
	case p.json == jsonCase:
		if s.unusual, p.caseParts = true, map[string]*part{}; len(p.cases) == 0 {
			s.refuse(at, "is the interface %v, and has no cases: %s", p.typ, listCases)
		}
		s.respells = s.respells || len(p.renamed) > 0
		for _, c := range p.cases {
			p.caseParts[c.name] = s.visit(c.plan, at.in(".("+c.name+")"))
		}
	case kind == reflect.Chan, kind == reflect.Func, kind == reflect.UnsafePointer:
		s.refuse(at, "is a %v, which cannot be sent: %s", kind, leaveItOut)
	case kind == reflect.Complex64, kind == reflect.Complex128:
		s.refuse(at, "is a complex number, which JSON lacks: use a struct of two floats")
	}
}

func (s *inspector) visitStruct(p *part, at site) {
	if at.use &^= s.done[p]; at.use == 0 {
		return
	}
	if at.pkg != "" && at.pkg != cmp.Or(p.typ.PkgPath(), at.pkg) && p.isSealed() { // its fields are not the game's to change
		s.refuse(at, "is a %v, which has no exported fields, so nothing of it would arrive: send plain data in its place, or %s", p.typ, leaveItOut)
		return
	}
	s.done[p] |= at.use
	at.pkg, p.object, p.formerMembers = cmp.Or(p.typ.PkgPath(), at.pkg), nil, nil
	if s.addMembers(p, embedding{chain: []*Plan{p.Plan}}, at) && p.spelling == 0 {
		s.checkTags(p, at)
		s.checkFormerMembers(p, at)
	}
}

// isSealed reports whether a struct holds something, and shows none of it.
func (p *Plan) isSealed() bool {
	shown := func(m member) bool {
		return m.IsExported() || m.Anonymous && m.plan.pointee().typ.Kind() == reflect.Struct && !m.plan.pointee().isSealed()
	}
	return slices.ContainsFunc(p.members, func(m member) bool { return !isLeftOut(m) }) && !slices.ContainsFunc(p.members, shown)
}

// isLeftOut reports whether a field is meant to stay out of payloads, or holds nothing.
func isLeftOut(f member) bool {
	return f.Tag.Get("json") == "-" || !f.IsExported() && !f.Anonymous && (f.Name == "_" || f.transient() || f.Type.Size() == 0)
}

// embedding is the way from a struct to one that is embedded in it.
type embedding struct {
	chain    []*Plan
	index    []int
	prefix   string // "Body."
	optional bool   // there is a pointer on the way
}

// addMembers adds to p's object the fields at the end of an embedding. It reports whether all of them were fit for that.
func (s *inspector) addMembers(p *part, way embedding, at site) (fit bool) {
	fit = true
	for _, f := range way.chain[len(way.chain)-1].members {
		if why := f.tagFault(); why != "" {
			s.refuse(at.in("."+way.prefix+f.Name), "%s", why)
		}
		if p.addFormerMembers(f.names("removed"), way.prefix+f.Name, ""); isLeftOut(f) {
			continue
		}
		name, rest, _ := strings.Cut(f.Tag.Get("json"), ",")
		options, inner := strings.Split(rest, ","), f.plan.pointee()
		m := jsonMember{
			name: cmp.Or(name, f.Name), goName: way.prefix + f.Name, index: slices.Concat(way.index, f.Index),
			required: f.tagged("required"), quoted: slices.Contains(options, "string"), exact: slices.Contains(options, "case:strict"),
		}
		embedded := f.Anonymous && name == "" || slices.Contains(options, "embed")
		omitted := embedded || way.optional || slices.Contains(options, "omitzero") || slices.Contains(options, "omitempty")
		switch why := p.fieldFault(f, m, way, embedded, omitted); {
		case why != "":
			s.refuse(at.in("."+m.goName), "%s", why)
			fit = false
		case embedded && inner.typ.Kind() == reflect.Struct:
			fit = s.addMembers(p, embedding{append(slices.Clip(way.chain), inner), m.index, m.goName + ".", way.optional || inner != f.plan}, at) && fit
		case embedded:
			p.takesRest = true
			s.visit(f.plan, at.in("."+m.goName))
		default:
			m.part, m.optional = s.visit(f.plan, at.in("."+m.goName)), omitted
			p.addFormerMembers(f.names("was"), m.goName, m.name)
			p.object, s.demanding = append(p.object, m), s.demanding || m.required
		}
	}
	return fit
}

// fieldFault says why a field cannot be the next member of p's object, if it cannot.
func (p *part) fieldFault(f member, m jsonMember, way embedding, embedded, omitted bool) string {
	inner := f.plan.pointee()
	isStruct := inner.typ.Kind() == reflect.Struct
	twin := slices.IndexFunc(p.object, func(other jsonMember) bool { return other.name == m.name })
	switch {
	case !f.IsExported() && (!f.Anonymous || !isStruct):
		return "is unexported, so it would arrive as zero: export it, or " + leaveItOut
	case f.transient() && f.Tag.Get("cbor") != "-":
		return "is transient but would be sent: " + leaveItOut
	case slices.Contains(strings.Split(f.Tag.Get("json"), ",")[1:], "required"):
		return `has the json option "required", which does nothing: tag it reprise:"required"`
	case m.required && omitted:
		return "is required, but may be left out of what Go sends: it cannot be omitzero, omitempty, embedded, or behind an embedded pointer"
	case embedded && slices.ContainsFunc(way.chain, func(outer *Plan) bool { return outer.typ == inner.typ }):
		return "embeds its own type, so it would not be sent: give the field a name"
	case embedded && isStruct && inner.isSealed() && inner.typ.PkgPath() != p.typ.PkgPath():
		return fmt.Sprintf("is a %v, which has no exported fields, so nothing of it would arrive: %s", inner.typ, leaveItOut)
	case f.Anonymous && embedded && !isStruct:
		return "is embedded and is no struct: give the field a name"
	case m.quoted && !inner.isNumber() && inner.jsonMethods() == 0:
		return `is no number, so it cannot have the tag option "string": remove that`
	case !embedded && twin >= 0:
		return "is sent under the same name as " + p.object[twin].goName + ", so one would be lost: rename either"
	}
	return ""
}

// checkTags has the library find the mistakes in a struct's tags, which it reports at the first value that it meets.
func (s *inspector) checkTags(p *part, at site) {
	refusal, refused := errors.AsType[*jsonv2.SemanticError](jsonv2.Unmarshal([]byte("{}"), reflect.New(p.typ).Interface()))
	switch {
	case !refused:
	case len(p.object) == 0:
		s.refuse(at, `has fields, and none that is sent: tag one json:"-" to say that this is meant`)
	default:
		s.refuse(at, "cannot be sent: %v", refusal.Err)
	}
}
