package codec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// ReadObject reads JSON that has state among its members, such as a record,
// which is what its errors call the object. It calls member for each key, to
// read the value from the parser. Errors are of type [*JSONError].
func ReadObject(text []byte, what string, required []string, member func(p *Parser, key string) error) error {
	return parseJSON(text, false, func(p *Parser) error {
		if err := p.expect('{', "a "+what+", which is an object"); err != nil {
			return err
		}
		keys := make([]string, 0, 8)
		for p.in.PeekKind() != '}' {
			if err := p.readString(); err != nil {
				return err
			}
			key := string(p.text)
			if slices.Contains(keys, key) {
				return errors.New("the key appears twice")
			}
			if err := member(p, key); err != nil {
				return err
			}
			keys = append(keys, key)
		}
		if err := p.expect('}', "the end of the "+what); err != nil {
			return err
		}
		for _, key := range required {
			if !slices.Contains(keys, key) {
				return fmt.Errorf("the %s has no %q", what, key)
			}
		}
		return nil
	})
}

// Text reads a string as text, even if it looks like a GUID.
func (p *Parser) Text() (text string, err error) {
	if p.in.PeekKind() != '"' {
		err = p.Scalar(&text, "a string")
		return text, err
	}
	err = p.readString()
	return string(p.text), err
}

// Scalar reads a value into target. Its error says what was wanted.
func (p *Parser) Scalar(target any, want string) error {
	item, err := p.State()
	if err == nil && (majorOf(item) == majorSimple || Decode(item, target) != nil) {
		return fmt.Errorf("want %s, found %.40s", want, []byte(shown(item)))
	}
	return err
}

// FlagNames names the bits of a record's flags, from the lowest.
var FlagNames = [8]string{"spawned", "profile", "unsaved", "bit3", "bit4", "bit5", "bit6", "bit7"}

// AppendFlags appends a record's flags as a JSON array of their names.
func AppendFlags[F ~uint8](buf []byte, flags F) []byte {
	buf = append(buf, '[')
	for bit, name := range FlagNames {
		if flags&(1<<bit) != 0 {
			buf = append(strconv.AppendQuote(buf, name), ',')
		}
	}
	return append(bytes.TrimSuffix(buf, []byte(",")), ']')
}
