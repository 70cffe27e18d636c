package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/goccy/go-json/jsontext"
	"github.com/google/uuid"

	"github.com/reprise/reprise/internal/order"
)

// JSONError is a fault in a JSON text, with its place.
type JSONError struct {
	Offset  int    // in bytes from the start of the text
	Pointer string // to the value, as in RFC 6901: "/Items/3"
	Err     error
}

func (e *JSONError) Error() string {
	if e.Pointer == "" {
		return e.Err.Error()
	}
	return fmt.Sprintf("at %.200s: %v", e.Pointer, e.Err)
}

func (e *JSONError) Unwrap() error { return e.Err }

// FromJSON reads what [ToJSON] writes. Spacing, the order of keys and the
// letter case of GUIDs make no difference. Errors are of type [*JSONError].
func FromJSON(text []byte) ([]byte, error) { return fromJSON(text, false) }

// FromPlainJSON turns any JSON value, such as a client's own state, into CBOR.
// No key is an escape, and numbers keep their digits. Keys are sorted, and of
// two that are equal the last one counts.
func FromPlainJSON(text []byte) ([]byte, error) { return fromJSON(text, true) }

func fromJSON(text []byte, plain bool) ([]byte, error) {
	var data []byte
	err := parseJSON(text, plain, func(p *Parser) (err error) {
		data, err = p.State()
		return err
	})
	return data, err
}

// Parser turns JSON tokens into CBOR.
type Parser struct {
	in      jsontext.Decoder
	plain   bool
	out     []byte
	text    []byte // the last string read
	depth   int
	members []pair // of the open maps, the innermost last
}

// pair is where one pair of a map lies in the output.
type pair struct{ key, value, end int }

var parsers = sync.Pool{New: func() any { return new(Parser) }}

// parseJSON has read consume the one value in text, and adds the place to its error.
func parseJSON(text []byte, plain bool, read func(*Parser) error) error {
	p := parsers.Get().(*Parser)
	defer parsers.Put(p)
	// Repeated keys are found after sorting, where GUIDs have one letter case.
	p.in.Reset(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	p.plain, p.depth, p.members = plain, 0, p.members[:0]
	err := read(p)
	if err == nil && len(bytes.TrimLeft(text[p.in.InputOffset():], " \t\r\n")) > 0 {
		err = errors.New("more text follows the value")
	}
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return &JSONError{int(syntax.ByteOffset), string(syntax.JSONPointer), syntax.Err}
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("want a JSON value, found nothing")
	}
	return &JSONError{int(p.in.InputOffset()), string(p.in.StackPointer()), err}
}

// State reads one value into memory of its own.
func (p *Parser) State() ([]byte, error) {
	p.out = p.out[:0]
	if err := p.value(); err != nil {
		return nil, err
	}
	return bytes.Clone(p.out), Valid(p.out)
}

func (p *Parser) value() error {
	kind := p.in.PeekKind()
	if kind == '{' || kind == '[' {
		// One more than the limit, since an escape is an object but no level.
		if p.depth++; p.depth > MaxDepth+1 {
			return errTooDeep
		}
		defer func() { p.depth-- }()
	}
	switch kind {
	case '{':
		return p.object()
	case '[':
		return p.array()
	case '"':
		err := p.readString()
		p.out = appendName(p.out, p.text, p.plain)
		return err
	}
	raw, err := p.in.ReadValue()
	switch {
	case err != nil:
		return err
	case kind == '0':
		return p.number(raw)
	case kind == 't':
		p.out = append(p.out, cborTrue)
	case kind == 'f':
		p.out = append(p.out, cborFalse)
	default:
		p.out = append(p.out, cborNull)
	}
	return nil
}

// appendName appends a JSON string as a SaveID if it is one, and else as text.
// A client's GUID counts only in lower case, so that it comes back the same.
func appendName(buf, text []byte, plain bool) []byte {
	if isGUID(text) && (!plain || !bytes.ContainsAny(text, "ABCDEF")) {
		id := uuid.MustParse(string(text))
		return append(append(buf, IDPrefix...), id[:]...)
	}
	return appendString(buf, majorText, text)
}

func (p *Parser) readString() error {
	raw, err := p.in.ReadValue()
	if err != nil {
		return err
	}
	if raw.Kind() != '"' {
		return fmt.Errorf("want a string, found %.40s", []byte(raw))
	}
	p.text, err = jsontext.AppendUnquote(p.text[:0], raw)
	return err
}

// expect consumes one bracket.
func (p *Parser) expect(bracket jsontext.Kind, want string) error {
	token, err := p.in.ReadToken()
	if err == nil && token.Kind() != bracket {
		return errors.New("want " + want)
	}
	return err
}

// List calls each for every element of an array.
func (p *Parser) List(each func() error) error {
	err := p.expect('[', "a list")
	for err == nil && p.in.PeekKind() != ']' {
		err = each()
	}
	if err != nil {
		return err
	}
	return p.expect(']', "the end of the list")
}

func (p *Parser) number(raw []byte) error {
	magnitude, negative := bytes.CutPrefix(raw, []byte("-"))
	if !bytes.ContainsAny(raw, ".eE") && string(raw) != "-0" {
		n, err := strconv.ParseUint(string(magnitude), 10, 64)
		switch {
		case err == nil && negative:
			p.out = appendHead(p.out, majorNegative, n-1)
			return nil
		case err == nil:
			p.out = appendHead(p.out, majorUint, n)
			return nil
		}
	}
	var room [32]byte
	f, err := strconv.ParseFloat(string(raw), 64)
	switch {
	case p.plain && (err != nil || !bytes.Equal(raw, appendDecimal(room[:0], f))):
		p.out = appendString(append(p.out, numberPrefix...), majorBytes, raw)
	case err != nil || f != 0 && !bytes.ContainsAny(raw, ".eE"):
		return fmt.Errorf("the number %.40s does not fit in 64 bits", raw)
	default:
		p.out = appendFloat(p.out, f)
	}
	return nil
}

func (p *Parser) array() error {
	start, count := len(p.out), uint64(0)
	err := p.List(func() error {
		count++
		return p.value()
	})
	var room [9]byte
	p.out = slices.Insert(p.out, start, appendHead(room[:0], majorArray, count)...)
	return err
}

func (p *Parser) object() error {
	start, first := len(p.out), len(p.members)
	if err := p.expect('{', "an object"); err != nil {
		return err
	}
	for p.in.PeekKind() != '}' {
		if err := p.readString(); err != nil {
			return err
		}
		if !p.plain && isEscape(p.text) {
			alone := fmt.Sprintf("%q to be the only key of its object", p.text)
			if len(p.members) > first {
				return errors.New("want " + alone)
			}
			if err := p.escape(string(p.text)); err != nil {
				return err
			}
			return p.expect('}', alone)
		}
		key := len(p.out)
		p.out = appendName(p.out, p.text, p.plain)
		if err := p.memberValue(key); err != nil {
			return err
		}
	}
	if err := p.expect('}', "the end of the object"); err != nil {
		return err
	}
	return p.closeMap(start, first)
}

// memberValue reads the value of the key that starts at the given offset.
func (p *Parser) memberValue(key int) error {
	value := len(p.out)
	err := p.value()
	p.members = append(p.members, pair{key, value, len(p.out)})
	return err
}

// closeMap replaces the output from start, which holds the members from first,
// with a sorted map.
func (p *Parser) closeMap(start, first int) error {
	pairs := bytes.Clone(p.out[start:])
	entries := make([]entry, 0, len(p.members)-first)
	for _, m := range slices.Backward(p.members[first:]) {
		entries = append(entries, entry{pairs[m.key-start : m.value-start], pairs[m.value-start : m.end-start]})
	}
	p.members = p.members[:first]
	order.Stable(entries, compareKeys)
	same := func(a, b entry) bool { return compareKeys(a, b) == 0 && !hasNaN(a.key) }
	for i := 1; i < len(entries) && !p.plain; i++ {
		if same(entries[i-1], entries[i]) {
			return fmt.Errorf("the key %.60s appears twice", appendJSON(nil, entries[i].key, false))
		}
	}
	p.out = appendMap(p.out[:start], slices.CompactFunc(entries, same))
	return nil
}
