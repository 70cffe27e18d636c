package codec

import (
	"bytes"
	stdencoding "encoding"
	"fmt"
	"math/big"
	"reflect"
	"slices"
)

// speller is a type that spells itself as text. It is stored by that spelling,
// so that a value keeps its meaning when an update gives it another number.
type speller interface {
	stdencoding.TextMarshaler
	stdencoding.TextUnmarshaler
}

// isBigFloat goes by the name, since the type itself would link its arithmetic into every game.
func isBigFloat(t reflect.Type) bool { return t.PkgPath() == "math/big" && t.Name() == "Float" }

// planSpelling makes a speller of a type that has been planned as if it were none.
func (w *planner) planSpelling(p *Plan) {
	switch {
	case !p.implements(reflect.TypeFor[speller]()), p.donor("MarshalText") != "":
	case p.form == formString, p.form == formID, p.form == formTime, p.form == formWrapper:
	case p.typ == reflect.TypeFor[big.Int](), isBigFloat(p.typ), p.implements(marshalers[0].write):
	case p.form != formForeign && !p.isSimple() && (p.form != formStruct || slices.ContainsFunc(p.members, member.IsExported)):
	default:
		p.plain = &Plan{
			typ: p.typ, size: p.size, index: p.index, nilPointer: p.nilPointer, key: p.key, elem: p.elem, members: p.members,
			form: p.form, traits: p.traits, foreign: p.foreign, faults: p.faults,
		}
		w.fresh = append(w.fresh, p.plain)
		p.form, p.traits, p.foreign, p.faults = formSpelled, opaque, false, nil
		if plain := p.plain.form; plain == formInt || plain == formUint || plain == formBool {
			p.traits = 0
		}
	}
}

// isSimple reports whether a type is just some numbers and text, so that it is cheap
// to find out whether a spelling gives all of a value back.
func (p *Plan) isSimple() bool {
	switch p.form {
	case formBool, formInt, formUint, formFloat, formString, formID, formTime, formSpelled:
		return true
	case formSlice:
		return p.elem.typ.Kind() != reflect.Struct && p.elem.elem == nil && p.elem.isSimple()
	case formArray:
		return p.elem.isSimple()
	case formStruct:
		return !slices.ContainsFunc(p.members, func(m member) bool { return m.Name != "_" && !m.transient() && (!m.IsExported() || !m.plan.isSimple()) })
	}
	return false
}

// spelled appends a value's spelling. If that would not give the value back, as
// with a number that has no name, it appends the value as it is.
func (e *encoder) spelled(buf []byte, p *Plan, at place) []byte {
	text, back, err := p.spell(at)
	if p.plain.is(faulty) { // it shows nothing else, and so answers for itself
		if err != nil {
			e.fail(fmt.Errorf("is a %v, which cannot be spelled and read back: %w", p.typ, err))
		}
		return appendString(buf, majorText, text)
	}
	if err == nil && (sameMemory(at, back, p.size) || p.plain.sameBytes(at, back)) {
		return appendString(buf, majorText, text)
	}
	return e.whole(buf, p.plain, at)
}

// spell returns a value's spelling, and the value that this spells.
func (p *Plan) spell(at place) (text []byte, back place, err error) {
	defer func() {
		if cause := recover(); cause != nil { // such as an index past the end of a list of names
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if text, err = p.pointer(at).(speller).MarshalText(); err != nil {
		return nil, back, err
	}
	back = p.make(1).first
	return text, back, p.pointer(back).(speller).UnmarshalText(bytes.Clone(text))
}

func (d *decoder) spelled(p *Plan, data []byte, at place) (rest []byte, m *misfit) {
	item, rest := split(data)
	h, text := readHead(item)
	if h.major != majorText {
		return rest, d.whole(p.plain, item, at)
	}
	if err := p.pointer(at).(speller).UnmarshalText(bytes.Clone(text)); err != nil {
		return nil, misfitf("holds %.60q, which is no %v: %w", text, p.typ, err)
	}
	return rest, nil
}

func (p *Plan) sameBytes(a, b place) bool {
	var first, second encoder
	one, errFirst := first.appendChecked(nil, p, a)
	other, errSecond := second.appendChecked(nil, p, b)
	return errFirst == nil && errSecond == nil && bytes.Equal(one, other)
}
