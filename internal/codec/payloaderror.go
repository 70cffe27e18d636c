package codec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"
)

// The library's errors speak of Go, and blame a value for what is wrong with its
// name. These say, in JSON's words, where the fault is and what is wanted there.

// here names the value or member that has just been read.
func (r *payloadReader) here() string { return r.place(r.in.StackPointer()) }

func (r *payloadReader) place(at jsontext.Pointer) string {
	if at == "" {
		return r.whole
	}
	return strconv.Quote(jsonPath(at))
}

func (r *payloadReader) malformed(e *jsontext.SyntacticError) error {
	if errors.Is(e, jsontext.ErrDuplicateName) {
		return fmt.Errorf("%s is given twice", r.place(e.JSONPointer))
	}
	return fmt.Errorf("%s is not JSON: %w, at byte %d", r.whole, e.Err, e.ByteOffset)
}

// unfit explains why the library has refused a leaf. A type that reads itself does the explaining.
func (r *payloadReader) unfit(p *part, raw jsontext.Value, quoted bool, err error) error {
	if p.json != jsonTime && (p.spelling&readsJSON != 0 || p.spelling&readsText != 0 && raw.Kind() == '"') {
		return located(r.in.StackPointer(), ownError(err))
	}
	return fmt.Errorf("%s is %s: want %s", r.here(), describeJSON(raw), p.wanted(raw, quoted))
}

// ownError takes the library's words off the error of a type's own method.
func ownError(err error) error {
	if e, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		return cmp.Or(e.Err, err)
	}
	return err
}

// lacks is the error for required members of the object that has just been read.
func (r *payloadReader) lacks(members []string) error {
	for i, name := range members {
		members[i] = jsonPath(r.in.StackPointer().AppendToken(name))
	}
	if len(members) == 1 {
		return fmt.Errorf("%q is missing", members[0])
	}
	return fmt.Errorf("%s are missing", quotedList(members, "and"))
}

func (r *payloadReader) badKey(err error) error {
	at := r.in.StackPointer()
	return fmt.Errorf("the key %.200q in %s: %w", at.LastToken(), r.place(at.Parent()), err)
}

func located(at jsontext.Pointer, err error) error {
	if at == "" {
		return err
	}
	return fmt.Errorf("%q: %w", jsonPath(at), err)
}

// jsonPath spells a place in a payload, such as bag[2].sword. A long one loses its middle.
func jsonPath(at jsontext.Pointer) string {
	var steps strings.Builder
	for token := range at.Tokens() {
		if _, err := strconv.ParseUint(token, 10, 64); err == nil {
			steps.WriteString("[" + token + "]")
		} else {
			steps.WriteString("." + token)
		}
	}
	path := []rune(strings.TrimPrefix(steps.String(), "."))
	if len(path) > 200 {
		return string(path[:100]) + "…" + string(path[len(path)-100:])
	}
	return string(path)
}

func describeJSON(raw jsontext.Value) string {
	switch raw.Kind() {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "a string"
	}
	return fmt.Sprintf("%.40s", raw)
}

// wanted says what a value of the type looks like, in as much detail as what was found calls for.
func (p *part) wanted(found jsontext.Value, quoted bool) string {
	switch kind := p.typ.Kind(); {
	case p.json == jsonTime:
		return `a time such as "2026-01-31T12:00:00Z"`
	case p.json == jsonCase:
		return "an object with one member, " + p.knownCases()
	case kind == reflect.String, p.spelling&readsText != 0:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case p.isNumber():
		return p.wantedNumber(found, quoted)
	case p.json == jsonAny:
		return "no number that is too large for 64 bits"
	case p.json == jsonList:
		return "an array"
	case kind == reflect.Array:
		return fmt.Sprintf("a string of %d bytes in base64", p.typ.Len())
	case kind == reflect.Slice:
		return "a string of base64"
	}
	return "an object"
}

func (p *part) wantedNumber(found jsontext.Value, quoted bool) string {
	wanted, bounds := "a number", fmt.Sprintf(" that fits %d bits", p.typ.Bits())
	switch kind, spare := p.typ.Kind(), 64-p.typ.Bits(); {
	case kind <= reflect.Int64:
		wanted, bounds = "a whole number", fmt.Sprintf(" from %d to %d", int64(-1<<63)>>spare, int64(1<<63-1)>>spare)
	case kind <= reflect.Uintptr:
		wanted, bounds = "a whole number", fmt.Sprintf(" from 0 to %d", uint64(1<<64-1)>>spare)
	}
	switch {
	case quoted && found.Kind() != '"':
		return wanted + ", in a string"
	case quoted, found == nil, found.Kind() == '0':
		return wanted + bounds
	}
	return wanted
}

func (p *part) memberNames() string {
	var names []string
	for _, m := range p.object {
		names = append(names, m.name)
	}
	return quotedList(names, "or")
}

func (p *part) knownCases() string { return quotedList(slices.Sorted(maps.Keys(p.caseParts)), "or") }

// quotedList gives names as "a", "b" or "c".
func quotedList(names []string, conjunction string) string {
	text := "none"
	for i, name := range names {
		switch name = strconv.Quote(name); i {
		case 0:
			text = name
		case len(names) - 1:
			text += " " + conjunction + " " + name
		default:
			text += ", " + name
		}
	}
	return text
}
