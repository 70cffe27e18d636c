package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"
)

// payloadReader decodes what the library cannot, or says why nobody can. It
// follows the parts through objects and arrays, and gives the library each leaf.
//
// The library's own hooks for decoding would do the same in quadratic time.
type payloadReader struct {
	in     jsontext.Decoder
	data   bytes.Buffer
	whole  string // what an error calls all of the data
	finite bool
}

var payloadReaders = sync.Pool{New: func() any { return new(payloadReader) }}

func readPayload(p *part, data []byte, v reflect.Value, whole string, finite bool) error {
	r := payloadReaders.Get().(*payloadReader)
	defer payloadReaders.Put(r)
	r.data, r.whole, r.finite = *bytes.NewBuffer(data), whole, finite
	r.in.Reset(&r.data)
	err := r.value(p, v, false)
	if err == nil && len(bytes.Trim(data[r.in.InputOffset():], " \t\r\n")) > 0 {
		return fmt.Errorf("%s is not JSON: more follows its end, at byte %d", whole, r.in.InputOffset())
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is not JSON: it is blank", whole)
	}
	if syntax, ok := err.(*jsontext.SyntacticError); ok { //nolint:errorlint // one that is wrapped has been explained
		return r.malformed(syntax)
	}
	return err
}

// value reads the next value into v. If quoted is set, a number stands in a string.
func (r *payloadReader) value(p *part, v reflect.Value, quoted bool) error {
	kind := r.in.PeekKind()
	switch {
	case p.spelling != 0:
	case p.json == jsonStruct && (kind == '{' || kind == 'n'):
		return r.object(p, v)
	case kind == 'n':
	case p.json == jsonPointer:
		if v.IsNil() {
			v.Set(reflect.New(p.elem.typ))
		}
		return r.value(p.elem, v.Elem(), quoted)
	case p.json == jsonList && kind == '[':
		return r.list(p, v)
	case (p.json == jsonCase || p.json == jsonOddMap) && r.in.StackDepth() >= maxCaseDepth:
		return located(r.in.StackPointer(), errCaseTooDeep)
	case (p.json == jsonMap || p.json == jsonOddMap) && kind == '{':
		return r.entries(p, v)
	case p.json == jsonCase && kind == '{':
		return r.oneCase(p, v)
	}
	raw, err := r.in.ReadValue()
	if err != nil {
		return err
	}
	if err := r.leaf(p, raw, v, quoted); err != nil {
		return r.unfit(p, raw, quoted, err)
	}
	return nil
}

var (
	inStrings = jsonv2.JoinOptions(anyCase, jsonv2.StringifyNumbers(true))
	notFinite = map[string]float64{`"NaN"`: math.NaN(), `"Infinity"`: math.Inf(1), `"-Infinity"`: math.Inf(-1)}
)

// leaf reads a value of which the library has the last word.
func (r *payloadReader) leaf(p *part, raw []byte, v reflect.Value, quoted bool) error {
	options := anyCase
	if quoted {
		options = inStrings
	} else if p.spelling == 0 && setScalar(v, raw) {
		return nil
	}
	err := jsonv2.Unmarshal(raw, v.Addr().Interface(), options)
	if err == nil {
		return nil
	}
	if number, ok := notFinite[string(raw)]; ok && p.json == jsonFloat && p.spelling == 0 && !r.finite {
		v.SetFloat(number)
		return nil
	}
	if t, ok := parseFarTime(strings.Trim(string(raw), `"`)); ok && p.json == jsonTime {
		v.Set(reflect.ValueOf(t))
		return nil
	}
	return err
}

// setScalar reads the commonest leaves, for which a call of the library costs ten
// times the work. raw is valid JSON. It returns false for all that is not plainly right.
func setScalar(v reflect.Value, raw []byte) bool {
	switch kind := jsontext.Value(raw).Kind(); {
	case kind == '0' && v.CanFloat():
		n, err := strconv.ParseFloat(string(raw), v.Type().Bits())
		v.SetFloat(n)
		return err == nil
	case kind == '0' && v.CanInt():
		n, err := strconv.ParseInt(string(raw), 10, v.Type().Bits())
		v.SetInt(n)
		return err == nil
	case kind == '0' && v.CanUint():
		n, err := strconv.ParseUint(string(raw), 10, v.Type().Bits())
		v.SetUint(n)
		return err == nil
	case (kind == 't' || kind == 'f') && v.Kind() == reflect.Bool:
		v.SetBool(kind == 't')
		return true
	case kind == '"' && v.Kind() == reflect.String && bytes.IndexByte(raw, '\\') < 0:
		v.SetString(string(raw[1 : len(raw)-1]))
		return true
	}
	return false
}

// each reads an object or an array, calling read for each member or item.
func (r *payloadReader) each(read func(name string) error) error {
	open, err := r.in.ReadToken()
	isObject := open.Kind() == '{'
	for err == nil && r.in.PeekKind() != '}' && r.in.PeekKind() != ']' {
		if !isObject {
			err = read("")
		} else if open, err = r.in.ReadToken(); err == nil {
			err = read(open.String())
		}
	}
	if err == nil {
		_, err = r.in.ReadToken()
	}
	return err
}

func (r *payloadReader) list(p *part, v reflect.Value) error {
	isSlice, n := v.Kind() == reflect.Slice, 0
	if v.SetZero(); isSlice {
		v.Set(reflect.MakeSlice(p.typ, 0, 0))
	}
	err := r.each(func(string) error {
		if n++; isSlice {
			v.Grow(1)
			v.SetLen(n)
		} else if n > v.Len() {
			return r.in.SkipValue()
		}
		return r.value(p.elem, v.Index(n-1), false)
	})
	if err == nil && n != v.Len() {
		return fmt.Errorf("%s has %d items: want %d", r.here(), n, v.Len())
	}
	return err
}

func (r *payloadReader) object(p *part, v reflect.Value) (err error) {
	const absent, null, given = 0, 1, 2
	seen := make([]uint8, len(p.object))
	if r.in.PeekKind() == 'n' {
		v.SetZero()
		err = r.in.SkipValue()
	} else {
		err = r.each(func(name string) error {
			i := p.findMember(name)
			switch {
			case i < 0:
				return r.unknownMember(p, v, name)
			case seen[i] != absent:
				return fmt.Errorf("%s is given twice", r.here())
			}
			m := &p.object[i]
			if seen[i] = given; r.in.PeekKind() == 'n' && !m.canBeNull() {
				seen[i] = null
				fieldAt(v, m.index).SetZero()
				return r.in.SkipValue()
			}
			return r.value(m.part, fieldAt(v, m.index), m.quoted)
		})
	}
	var missing []string
	for i := range p.object {
		if err == nil && p.object[i].required && seen[i] != given {
			missing = append(missing, p.object[i].name)
		}
	}
	if missing != nil {
		return r.lacks(missing)
	}
	return err
}

// canBeNull reports whether null may be a value of the type, and not the lack of one.
func (p *part) canBeNull() bool {
	return p.json == jsonPointer || p.json == jsonAny || p.json == jsonCase || p.spelling&readsJSON != 0 && p.json != jsonTime
}

// fieldAt returns a field, having filled the embedded pointers on the way to it.
func fieldAt(v reflect.Value, index []int) reflect.Value {
	for _, i := range index {
		if v.Kind() == reflect.Pointer && v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		if v = reflect.Indirect(v).Field(i); !v.CanSet() { // it embeds an unexported type
			v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
		}
	}
	return v
}

// findMember matches a name as the library does: exactly, or else to just one member in any case and with any '-' or '_'.
func (p *part) findMember(name string) int {
	if i := slices.IndexFunc(p.object, func(m jsonMember) bool { return m.name == name }); i >= 0 {
		return i
	}
	name = undashed.Replace(name)
	alike := func(m jsonMember) bool { return !m.exact && strings.EqualFold(undashed.Replace(m.name), name) }
	if i := slices.IndexFunc(p.object, alike); i >= 0 && !slices.ContainsFunc(p.object[i+1:], alike) {
		return i
	}
	return -1
}

var undashed = strings.NewReplacer("-", "", "_", "")

func (r *payloadReader) unknownMember(p *part, v reflect.Value, name string) error {
	if !p.takesRest {
		return fmt.Errorf("%s is an unknown member: want %s", r.here(), p.memberNames())
	}
	raw, err := r.in.ReadValue()
	if err != nil {
		return err
	}
	if jsonv2.Unmarshal(fmt.Appendf(nil, "{%s:%s}", quote(name), raw), v.Addr().Interface(), anyCase) != nil {
		return fmt.Errorf("%s is %s, which does not fit among the other members", r.here(), describeJSON(raw))
	}
	return nil
}

func (r *payloadReader) oneCase(p *part, v reflect.Value) error {
	n := 0
	err := r.each(func(name string) error {
		c := p.caseParts[name]
		switch n++; {
		case n > 1:
			return r.in.SkipValue()
		case len(p.cases) == 0:
			return fmt.Errorf("%s is a case of %v, which has none here: %s", r.here(), p.typ, listCases)
		case c == nil:
			return fmt.Errorf("%s is an unknown case: want %s", r.here(), p.knownCases())
		case c.json == jsonPointer && r.in.PeekKind() == 'n':
			return fmt.Errorf("%s is null: want %s", r.here(), c.elem.wanted(nil, false))
		}
		held := reflect.New(c.typ).Elem()
		err := r.value(c, held, false)
		v.Set(held)
		return err
	})
	if err == nil && n != 1 {
		return fmt.Errorf("%s has %d members: want %s", r.here(), n, p.wanted(nil, false))
	}
	return err
}

func (r *payloadReader) entries(p *part, m reflect.Value) error {
	if m.IsNil() {
		m.Set(reflect.MakeMap(p.typ))
	}
	seen := map[any]bool{}
	return r.each(func(name string) error {
		key, value := reflect.New(p.key.typ).Elem(), reflect.New(p.elem.typ).Elem()
		switch err := r.key(p, name, key); {
		case err != nil:
			return r.badKey(err)
		case !key.Comparable():
			return r.badKey(errors.New("it holds a slice or a map"))
		case seen[key.Interface()]:
			return r.badKey(errors.New("it is given twice"))
		}
		seen[key.Interface()] = true
		err := r.value(p.elem, value, false)
		m.SetMapIndex(key, value)
		return err
	})
}

// key takes a name as the string that spells a key, or in a map with odd keys, as the key's JSON.
func (r *payloadReader) key(p *part, name string, key reflect.Value) error {
	switch err := r.leaf(p.key, quote(name), key, p.key.isNumber() && p.key.spelling == 0); {
	case err == nil:
		return nil
	case p.json == jsonMap && p.key.spelling != 0:
		return ownError(err)
	case p.json == jsonMap:
		return errors.New("want " + p.key.wanted(nil, false))
	}
	key.SetZero()
	return readPayload(p.key, []byte(name), key, "it", r.finite)
}

func quote(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // it was read from JSON, so it is valid
	return quoted
}
