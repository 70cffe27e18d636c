package state

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// flagNames are the names of a record's [Flags] in JSON, lowest bit first.
var flagNames = [8]string{"spawned", "profile", "unsaved", "bit3", "bit4", "bit5", "bit6", "bit7"}

// MarshalJSON writes {"id", "type", "scene", "version", "state"}, with
// "process", "order" and "flags" where they are set. The state is as [ToJSON]
// writes it, and is left out if it is empty.
func (r Record) MarshalJSON() ([]byte, error) {
	buf := appendGUID(append(make([]byte, 0, 160+2*len(r.State)), `{"id":`...), r.ID)
	buf = appendText(append(buf, `,"type":`...), []byte(r.Type))
	buf = appendText(append(buf, `,"scene":`...), []byte(r.Scene))
	buf = strconv.AppendInt(append(buf, `,"version":`...), int64(r.Version), 10)
	if r.Process != "" {
		buf = appendText(append(buf, `,"process":`...), []byte(r.Process))
	}
	if r.Order != 0 {
		buf = strconv.AppendUint(append(buf, `,"order":`...), r.Order, 10)
	}
	if r.Flags != 0 {
		buf = appendFlags(append(buf, `,"flags":`...), r.Flags)
	}
	if len(r.State) > 0 {
		if err := Valid(r.State); err != nil {
			return nil, fmt.Errorf("record %s (%s): %w", r.ID, r.Type, err)
		}
		buf = appendJSON(append(buf, `,"state":`...), r.State, false)
	}
	return append(buf, '}'), nil
}

func appendFlags(buf []byte, flags Flags) []byte {
	buf = append(buf, '[')
	for bit, name := range flagNames {
		if flags&(1<<bit) != 0 {
			buf = append(strconv.AppendQuote(buf, name), ',')
		}
	}
	return closeWith(buf, ']')
}

// UnmarshalJSON reads what [Record.MarshalJSON] writes. It needs "id", "type"
// and "version", and refuses unknown keys. Errors are of type [*JSONError].
func (r *Record) UnmarshalJSON(text []byte) error {
	return parseJSON(text, false, func(p *parser) error {
		*r = Record{}
		if err := p.expect('{', "a record, which is an object"); err != nil {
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
			if err := p.recordMember(r, key); err != nil {
				return err
			}
			keys = append(keys, key)
		}
		if err := p.expect('}', "the end of the record"); err != nil {
			return err
		}
		for _, key := range []string{"id", "type", "version"} {
			if !slices.Contains(keys, key) {
				return fmt.Errorf("the record has no %q", key)
			}
		}
		return nil
	})
}

func (p *parser) recordMember(r *Record, key string) (err error) {
	switch key {
	case "id":
		if err = p.readString(); err == nil {
			err = r.ID.UnmarshalText(p.text)
		}
	case "type":
		err = p.name(&r.Type)
	case "scene":
		err = p.name(&r.Scene)
	case "process":
		err = p.name(&r.Process)
	case "version":
		err = p.scalar(&r.Version, "a whole number")
	case "order":
		err = p.scalar(&r.Order, "a whole number that is not negative")
	case "flags":
		err = p.list(func() error { return p.flag(&r.Flags) })
	case "state":
		r.State, err = p.state()
	default:
		err = errors.New("unknown key: a record has id, type, scene, version, state, process, order and flags")
	}
	return err
}

// name reads a string as text, even if it looks like a GUID.
func (p *parser) name(target *string) error {
	if p.in.PeekKind() != '"' {
		return p.scalar(target, "a string")
	}
	err := p.readString()
	*target = string(p.text)
	return err
}

func (p *parser) scalar(target any, want string) error {
	item, err := p.state()
	if err == nil && (majorOf(item) == majorSimple || decoding.Unmarshal(item, target) != nil) {
		return fmt.Errorf("want %s, found %.40s", want, []byte(shown(item)))
	}
	return err
}

func (p *parser) flag(flags *Flags) error {
	if err := p.readString(); err != nil {
		return err
	}
	bit := slices.Index(flagNames[:], string(p.text))
	if bit < 0 {
		return fmt.Errorf(`want "spawned", "profile" or "unsaved", found %.40q`, p.text)
	}
	*flags |= 1 << bit
	return nil
}
