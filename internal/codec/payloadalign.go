package codec

import (
	"bytes"
	"reflect"

	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"
)

// Align gives a recorded payload the members of a replayed one that it lacks, unless their
// tags could have left them out. Both must be in their present spelling. origin is nil
// unless the recorded one is the result of a conversion, and its Loud is JSON.
func (pl *Payload) Align(recorded, replayed []byte, origin *Origin) []byte {
	a := payloadAligner{Payload: pl}
	if len(recorded) == 0 {
		recorded = []byte("{}")
	}
	if origin == nil {
		return a.fill(pl.root, recorded, replayed, nil, 0)
	}
	a.names = origin.Names
	return a.fill(pl.root, recorded, replayed, origin.Loud, 0)
}

type payloadAligner struct {
	*Payload
	names Names
}

func (a payloadAligner) fill(p *part, was, is, loud jsontext.Value, depth int) jsontext.Value {
	switch {
	case p == nil || p.spelling != 0 || depth > MaxDepth || bytes.Equal(was, is) || was.Kind() != is.Kind():
	case p.json == jsonPointer:
		return a.fill(p.elem, was, is, loud, depth+1)
	case p.json == jsonList && was.Kind() == '[':
		one, other, louder := partsOfJSON[[]jsontext.Value](was), partsOfJSON[[]jsontext.Value](is), partsOfJSON[[]jsontext.Value](loud)
		louder = append(louder, make([]jsontext.Value, len(one))...)
		for i := range min(len(one), len(other)) {
			one[i] = a.fill(p.elem, one[i], other[i], louder[i], depth+1)
		}
		return joinJSON(one, was)
	case p.isObject() && was.Kind() == '{':
		one, louder := p.membersOf(was), p.membersOf(loud)
		for name, value := range p.membersOf(is) {
			if i := p.findMember(name); i >= 0 && a.lacks(&p.object[i], one[name], louder[name]) {
				one[name] = value
			} else if one[name] != nil {
				one[name] = a.fill(p.inner(name), one[name], value, louder[name], depth+1)
			}
		}
		return joinJSON(one, was)
	}
	return was
}

// lacks reports whether a recording has nothing for a member. See [Origin.unfed] for one that was converted.
func (a payloadAligner) lacks(m *jsonMember, recorded, loud []byte) bool {
	if m.optional || recorded == nil {
		return !m.optional
	}
	if !bytes.Equal(recorded, loud) || a.names[string(appendString(nil, majorText, m.name))] {
		return false
	}
	zero, _ := a.encode(reflect.New(m.typ).Elem())
	return bytes.Equal(recorded, zero)
}

// membersOf returns the members of an object, those of a struct by the names that Go sends.
func (p *part) membersOf(object []byte) map[string]jsontext.Value {
	members := map[string]jsontext.Value{}
	for name, value := range partsOfJSON[map[string]jsontext.Value](object) {
		if i := p.findMember(name); i >= 0 && !p.takesRest {
			name = p.object[i].name
		}
		members[name] = value
	}
	return members
}

var asItIs = jsonv2.JoinOptions(jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// partsOfJSON returns no parts for what is not such an array or object.
func partsOfJSON[T any](data []byte) (parts T) {
	var none T
	if jsonv2.Unmarshal(data, &parts, asItIs) != nil {
		return none
	}
	return parts
}

func joinJSON(parts any, otherwise []byte) []byte {
	if data, err := jsonv2.Marshal(parts, asItIs); err == nil {
		return data
	}
	return otherwise
}
