package state

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/reprise/reprise/internal/codec"
)

// MarshalJSON writes {"id", "type", "scene", "version", "state"}, with
// "process", "order" and "flags" where they are set. The state is as [ToJSON]
// writes it, and is left out if it is empty.
func (r Record) MarshalJSON() ([]byte, error) {
	buf := append(append(make([]byte, 0, 160+2*len(r.State)), `{"id":"`...), r.ID.String()...)
	buf = codec.AppendText(append(buf, `","type":`...), []byte(r.Type))
	buf = codec.AppendText(append(buf, `,"scene":`...), []byte(r.Scene))
	buf = strconv.AppendInt(append(buf, `,"version":`...), int64(r.Version), 10)
	if r.Process != "" {
		buf = codec.AppendText(append(buf, `,"process":`...), []byte(r.Process))
	}
	if r.Order != 0 {
		buf = strconv.AppendUint(append(buf, `,"order":`...), r.Order, 10)
	}
	if r.Flags != 0 {
		buf = codec.AppendFlags(append(buf, `,"flags":`...), r.Flags)
	}
	if len(r.State) > 0 {
		text, err := ToJSON(r.State)
		if err != nil {
			return nil, fmt.Errorf("record %s (%s): %w", r.ID, r.Type, err)
		}
		buf = append(append(buf, `,"state":`...), text...)
	}
	return append(buf, '}'), nil
}

// UnmarshalJSON reads what [Record.MarshalJSON] writes. It needs "id", "type"
// and "version", and refuses unknown keys.
func (r *Record) UnmarshalJSON(text []byte) error {
	*r = Record{}
	return codec.ReadObject(text, "record", []string{"id", "type", "version"}, r.readMember)
}

func (r *Record) readMember(p *codec.Parser, key string) (err error) {
	switch key {
	case "id":
		var text string
		if text, err = p.Text(); err == nil {
			r.ID, err = ParseID(text)
		}
	case "type":
		r.Type, err = p.Text()
	case "scene":
		r.Scene, err = p.Text()
	case "process":
		r.Process, err = p.Text()
	case "version":
		err = p.Scalar(&r.Version, "a whole number")
	case "order":
		err = p.Scalar(&r.Order, "a whole number that is not negative")
	case "flags":
		err = p.List(func() error { return r.readFlag(p) })
	case "state":
		r.State, err = p.State()
	default:
		err = errors.New("unknown key: a record has id, type, scene, version, state, process, order and flags")
	}
	return err
}

func (r *Record) readFlag(p *codec.Parser) error {
	name, err := p.Text()
	if err != nil {
		return err
	}
	bit := slices.Index(codec.FlagNames[:], name)
	if bit < 0 {
		return fmt.Errorf(`want "spawned", "profile" or "unsaved", found %.40q`, name)
	}
	r.Flags |= 1 << bit
	return nil
}
