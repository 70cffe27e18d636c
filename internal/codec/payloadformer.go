package codec

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"
)

// This file reads payloads as earlier releases spelled them: with the members and
// cases that have been renamed or removed since, and with numbers for the constants
// that have gained a spelling. former.go has the tags.

// ReadOld reads a payload that an earlier release may have written. It returns a pointer to
// the value, and the payload in its present spelling, which is data itself if that has it.
func (pl *Payload) ReadOld(data []byte, finite bool) (value any, updated []byte, err error) {
	updated = pl.Respell(data)
	target, text := reflect.New(pl.root.typ), updated
	if len(text) == 0 {
		text = []byte("{}")
	}
	return target.Interface(), updated, readPayload(pl.root, text, target.Elem(), "the payload", finite)
}

// Respell is [Payload.ReadOld] without the reading. What does not fit the type stays as it is.
func (pl *Payload) Respell(data []byte) []byte {
	if !pl.respells {
		return data
	}
	return respell(pl.root, data)
}

// isConstant reports whether the type is an integer that is sent by its spelling.
func (p *part) isConstant() bool {
	return p.spelling == writesText|readsText && reflect.Int <= p.typ.Kind() && p.typ.Kind() <= reflect.Uint64
}

// respeller copies JSON in one pass, and gives it the present names.
type respeller struct {
	payloadReader
	out     []byte
	changed bool
}

// respell returns data itself if it needs no change, or is not JSON.
func respell(p *part, data []byte) []byte {
	var r respeller
	r.in.Reset(bytes.NewBuffer(data))
	if r.copy(p) != nil || !r.changed {
		return data
	}
	return append(r.out, data[r.in.InputOffset():]...)
}

// copy copies one value. p is nil if no type is known for it.
func (r *respeller) copy(p *part) error {
	switch kind := r.in.PeekKind(); {
	case p == nil || p.spelling != 0:
	case p.json == jsonPointer && p.elem != p:
		return r.copy(p.elem)
	case p.json == jsonList && kind == '[':
		return r.copyEach("[]", func(string) error { return r.copy(p.elem) })
	case kind == '{' && p.isObject():
		return r.copyEach("{}", func(name string) error {
			now, inner, kept := r.present(p, name)
			if r.changed = r.changed || now != name || !kept; !kept {
				return r.in.SkipValue()
			}
			r.out = append(append(r.out, quote(now)...), ':')
			return r.copy(inner)
		})
	}
	raw, err := r.in.ReadValue()
	if err == nil && p != nil && p.isConstant() {
		if text, ok := p.spell(string(raw)); ok {
			raw, r.changed = quote(text), true
		}
	}
	r.out = append(r.out, raw...)
	return err
}

func (p *part) isObject() bool {
	return p.json == jsonStruct || p.json == jsonMap || p.json == jsonOddMap || p.json == jsonCase
}

// copyEach puts brackets around, and commas between, what copyOne writes.
func (r *respeller) copyEach(brackets string, copyOne func(name string) error) error {
	r.out = append(r.out, brackets[0])
	err := r.each(func(name string) error {
		before := len(r.out)
		err := copyOne(name)
		if len(r.out) > before {
			r.out = append(r.out, ',')
		}
		return err
	})
	r.out = append(bytes.TrimSuffix(r.out, []byte(",")), brackets[1])
	return err
}

// present returns what a member of an object is called now, and its type if it has one.
func (r *respeller) present(p *part, name string) (now string, inner *part, kept bool) {
	switch {
	case p.json == jsonCase:
		name = Latest(p.renamed, name)
	case p.json == jsonOddMap && r.in.StackDepth() < maxCaseDepth:
		name = string(respell(p.key, []byte(name)))
	case p.json == jsonMap && p.key.isConstant():
		if text, ok := p.key.spell(name); ok {
			name = text
		}
	case p.json == jsonStruct && p.findMember(name) < 0:
		if i := p.findFormerMember(name); i >= 0 {
			now, kept = p.formerMembers[i].now, p.formerMembers[i].now != ""
			return now, p.inner(now), kept
		}
	}
	return name, p.inner(name), true
}

// inner returns the type of an object's member, or nil.
func (p *part) inner(name string) *part {
	switch p.json {
	case jsonCase:
		return p.caseParts[name]
	case jsonStruct:
		if i := p.findMember(name); i >= 0 {
			return p.object[i].part
		}
		return nil
	}
	return p.elem
}

// spell returns the spelling of a constant that is given as a number, if that leads back to the number.
func (p *part) spell(number string) (text string, ok bool) {
	defer func() { ok = recover() == nil && ok }() // MarshalText may not expect a number that has no name
	value, again := reflect.New(p.typ), reflect.New(p.typ)
	var signed int64
	var unsigned uint64
	switch v := value.Elem(); {
	case number == "null":
		return "", false
	case v.CanInt() && jsonv2.Unmarshal([]byte(number), &signed) == nil && !v.OverflowInt(signed):
		v.SetInt(signed)
	case v.CanUint() && jsonv2.Unmarshal([]byte(number), &unsigned) == nil && !v.OverflowUint(unsigned):
		v.SetUint(unsigned)
	default:
		return "", false
	}
	quoted, err := jsonv2.Marshal(value.Interface())
	if err != nil || jsonv2.Unmarshal(quoted, again.Interface()) != nil || !again.Elem().Equal(value.Elem()) {
		return "", false
	}
	unquoted, err := jsontext.AppendUnquote(nil, quoted)
	return string(unquoted), err == nil
}

// formerMember is a name that a struct's object once had.
type formerMember struct {
	name, goName string
	now          string // empty if it was removed
}

// findFormerMember matches a name as [part.findMember] does.
func (p *part) findFormerMember(name string) int {
	if i := slices.IndexFunc(p.formerMembers, func(m formerMember) bool { return m.name == name }); i >= 0 {
		return i
	}
	name = undashed.Replace(name)
	return slices.IndexFunc(p.formerMembers, func(m formerMember) bool { return strings.EqualFold(undashed.Replace(m.name), name) })
}

func (p *part) addFormerMembers(names []string, goName, now string) {
	for _, name := range names {
		p.formerMembers = append(p.formerMembers, formerMember{name, goName, now})
	}
}

// checkFormerMembers refuses a struct in which a name could mean two things.
func (s *inspector) checkFormerMembers(p *part, at site) {
	for i, m := range p.formerMembers {
		as := "was renamed"
		if m.now == "" {
			as = "was removed"
		}
		switch present := p.findMember(m.name); {
		case present >= 0 && (p.object[present].name != m.now || m.name == m.now && !p.storesOtherName(m)):
			s.refuse(at.in("."+m.goName), "says that %q %s, and it is also the field %s: a name cannot be used again", m.name, as, p.object[present].goName)
		case slices.ContainsFunc(p.formerMembers[:i], func(other formerMember) bool { return other.name == m.name }):
			s.refuse(at.in("."+m.goName), "says that %q %s, and so does another tag: a name cannot be used again", m.name, as)
		}
		s.respells, s.swallows = true, s.swallows || p.takesRest
	}
}

// storesOtherName reports whether state has a field under another name than payloads do, so that its tag may be about that.
func (p *part) storesOtherName(m formerMember) bool {
	return slices.ContainsFunc(p.fields, func(f field) bool {
		return f.goName == m.goName && f.key != string(appendString(nil, majorText, m.now))
	})
}
