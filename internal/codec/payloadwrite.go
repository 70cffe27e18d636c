package codec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"

	"github.com/reprise/reprise/internal/order"
)

// maxCaseDepth is how deep in a payload a case or a map with odd keys may lie.
// The library's cost to write each grows with its depth.
const maxCaseDepth = 100

var (
	errCaseTooDeep = fmt.Errorf("it lies over %d levels deep", maxCaseDepth)
	withoutHook    = jsonv2.WithMarshalers(nil)
)

// encode is the slower way to write a value, which knows every spelling.
func (pl *Payload) encode(v reflect.Value) ([]byte, error) {
	data, err := jsonv2.Marshal(addressOf(v), pl.hooked)
	if e, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		return nil, located(e.JSONPointer, cmp.Or(e.Err, fmt.Errorf("a %v cannot be sent", e.GoType)))
	}
	return data, err
}

// addressOf returns a pointer to a copy of v, by which an interface keeps its own type.
func addressOf(v reflect.Value) any {
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return pointer.Interface()
}

// write is offered each value, by a pointer. It spells cases, odd keys, NaN, the
// infinities and far years, and leaves all else to the library.
func (pl *Payload) write(out *jsontext.Encoder, pointer any) error {
	v := reflect.ValueOf(pointer).Elem()
	switch p := pl.parts[v.Type()]; {
	case p == nil:
	case p.json == jsonTime:
		if text, far := spellFarTime(*pointer.(*time.Time)); far {
			return out.WriteToken(jsontext.String(text))
		}
	case p.spelling&writesItself != 0:
	case p.json == jsonFloat && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return out.WriteToken(jsontext.Float(v.Float())) // which is a string for these
	case p.json == jsonAny:
		return jsonv2.MarshalEncode(out, v.Interface(), withoutHook)
	case p.json != jsonCase && p.json != jsonOddMap || v.IsNil():
	case out.StackDepth() >= maxCaseDepth:
		return errCaseTooDeep
	case p.json == jsonOddMap:
		return pl.writeOddMap(out, v)
	case p.caseOf[v.Elem().Type()] == nil:
		return fmt.Errorf("%v is not a case of %v: list it with state.CasesOf", v.Elem().Type(), p.typ)
	case v.Elem().Kind() == reflect.Pointer && v.Elem().IsNil():
		return fmt.Errorf("a %v holds a nil %v, which a receiver would take for a value: send a nil %[1]v", p.typ, v.Elem().Type())
	default:
		return writeObject(out, namedValue{p.caseOf[v.Elem().Type()].name, v.Elem()})
	}
	return errors.ErrUnsupported
}

type namedValue struct {
	name  string
	value reflect.Value
}

func writeObject(out *jsontext.Encoder, members ...namedValue) error {
	if err := out.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, m := range members {
		if err := out.WriteToken(jsontext.String(m.name)); err != nil {
			return err
		}
		if err := jsonv2.MarshalEncode(out, addressOf(m.value)); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndObject)
}

// writeOddMap names each value by the JSON of its key, or if that is a string, by that string.
func (pl *Payload) writeOddMap(out *jsontext.Encoder, m reflect.Value) error {
	members := make([]namedValue, 0, m.Len())
	for key, value := range m.Seq2() {
		name, err := pl.encode(key)
		if err == nil && name[0] == '"' {
			name, err = jsontext.AppendUnquote(nil, name)
		}
		if err != nil {
			return fmt.Errorf("one of its keys: %w", err)
		}
		members = append(members, namedValue{string(name), value})
	}
	order.Stable(members, func(a, b namedValue) int { return strings.Compare(a.name, b.name) })
	return writeObject(out, members...)
}

// The calendar repeats after this many years, so a far year is spelled by way of a near one.
const calendarYears = 400

// spellFarTime spells a year that RFC 3339 cannot as JavaScript does, with a sign and at least six digits.
func spellFarTime(t time.Time) (text string, far bool) {
	if year := t.Year(); 0 <= year && year <= 9999 {
		return "", false
	}
	year := t.UTC().Year()
	near := t.UTC().AddDate(2000+year%calendarYears-year, 0, 0)
	return fmt.Sprintf("%+07d%s", year, near.Format(time.RFC3339Nano)[4:]), true
}

// parseFarTime is the inverse of [spellFarTime].
func parseFarTime(text string) (t time.Time, ok bool) {
	if !strings.HasPrefix(text, "+") && !strings.HasPrefix(text, "-") {
		return t, false
	}
	digits, rest, _ := strings.Cut(text[1:], "-")
	year, err := strconv.ParseInt(text[:1]+digits, 10, 32)
	if err != nil {
		return t, false
	}
	nearYear := 2000 + int(year)%calendarYears
	near, err := time.Parse(time.RFC3339, fmt.Sprintf("%d-%s", nearYear, rest))
	return near.AddDate(int(year)-nearYear, 0, 0), err == nil
}
