package savecmd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/parallel"
	"github.com/reprise/reprise/state"
)

// writeDocument writes {"slot", "records"}, and between them the rest of an exported slot, unless that is nil.
// The gap goes before each record and each key.
func writeDocument(w io.Writer, name string, exported *state.Slot, records []*state.Record, gap string) error {
	var head bytes.Buffer
	member := func(key string, value any) error {
		fmt.Fprintf(&head, "%s%q:", gap, key)
		err := cmdline.PrintJSON(&head, value)
		head.Truncate(head.Len() - 1)
		head.WriteByte(',')
		return err
	}
	err := member("slot", name)
	if err == nil && exported != nil {
		err = member("meta", exported.Meta)
	}
	if err == nil && exported != nil && len(exported.Shapes) > 0 {
		err = member("shapes", shapesOf(exported).export(exported.Records))
	}
	if err != nil {
		return fmt.Errorf("%w: the slot's metadata: %w", state.ErrDamaged, err)
	}
	if _, err := fmt.Fprintf(w, "{%s", &head); err != nil {
		return err
	}
	return cmdline.PrintRecords(w, records, gap)
}

// documentReader reads what [writeDocument] writes, however it is laid out.
type documentReader struct {
	text []byte
	in   *jsontext.Decoder
	slot state.Slot

	shapes exportedShapes
	spans  []span // of the records in text
}

type span struct{ start, end int }

// readDocument returns the slot in text. Its errors start with file:line:column.
// With check set, it refuses a record that does not fit its type's shape.
func readDocument(file string, text []byte, check bool) (*state.Slot, error) {
	d := documentReader{text: text, in: jsontext.NewDecoder(bytes.NewBuffer(text))}
	err := d.document()
	if d.slot.Shapes = d.shapes.Types; err == nil && check {
		err = d.checkRecords()
	}
	if err == nil {
		return &d.slot, nil
	}
	placed, ok := errors.AsType[*codec.JSONError](err)
	if syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err); isSyntax {
		placed = &codec.JSONError{Offset: int(syntax.ByteOffset), Pointer: string(syntax.JSONPointer), Err: syntax.Err}
	} else if !ok {
		placed = &codec.JSONError{Offset: int(d.in.InputOffset()), Pointer: string(d.in.StackPointer()), Err: err}
	}
	line, column := d.place(placed.Offset)
	return nil, fmt.Errorf("%s:%d:%d: %w", file, line, column, placed)
}

func (d *documentReader) place(offset int) (line, column int) {
	before := d.text[:min(offset, len(d.text))]
	return 1 + bytes.Count(before, []byte("\n")), 1 + utf8.RuneCount(before[1+bytes.LastIndexByte(before, '\n'):])
}

func (d *documentReader) document() error {
	if token, err := d.in.ReadToken(); err != nil || token.Kind() != '{' {
		return errors.New("this is not an exported slot: want the JSON object that `save export` prints")
	}
	var name string
	found := map[string]bool{}
	for d.in.PeekKind() != '}' {
		token, err := d.in.ReadToken()
		if err != nil {
			return err
		}
		key := token.String()
		switch found[key] = true; key {
		case "slot":
			err = d.decode(&name)
		case "meta":
			err = d.decode(&d.slot.Meta)
		case "shapes":
			if err = d.decode(&d.shapes); err == nil {
				err = d.shapes.check()
			}
		case "records":
			err = d.records()
		default:
			err = errors.New("unknown key: an exported slot has slot, meta, shapes and records")
		}
		if err != nil {
			return err
		}
	}
	if _, err := d.in.ReadToken(); err != nil {
		return err
	}
	if !found["records"] {
		return errors.New(`this is not an exported slot: it has no "records"`)
	}
	end := int(d.in.InputOffset())
	if rest := bytes.TrimLeft(d.text[end:], " \t\r\n"); len(rest) > 0 {
		return &codec.JSONError{Offset: len(d.text) - len(rest), Err: errors.New("more text follows the slot")}
	}
	if found["slot"] {
		d.slot.Meta.Slot = name
	}
	return nil
}

// value returns the next value and its offset.
func (d *documentReader) value() (raw []byte, start int, err error) {
	raw, err = d.in.ReadValue()
	return raw, int(d.in.InputOffset()) - len(raw), err
}

func (d *documentReader) decode(target any) error {
	raw, start, err := d.value()
	if err != nil {
		return err
	}
	var compact bytes.Buffer // so that the layout stays out of custom fields
	if err := json.Compact(&compact, raw); err != nil {
		return err
	}
	strict := json.NewDecoder(&compact)
	strict.DisallowUnknownFields()
	if err = strict.Decode(target); err == nil {
		return nil
	}
	return &codec.JSONError{Offset: start, Pointer: string(d.in.StackPointer()), Err: err}
}

// share is how many records one processor reads or checks at a time.
const share = 1024

// checkRecords refuses the first record that an edit has made unfit for its type.
func (d *documentReader) checkRecords() error {
	return parallel.Shares(len(d.spans), share, func(from, to int) error {
		shapes := shapesOf(&d.slot)
		for i := from; i < to; i++ {
			r := &d.slot.Records[i]
			for _, misfit := range shapes.misfits(r) {
				if !slices.Contains(d.shapes.Misfits[keyOf(r)], misfit.Why) {
					return &codec.JSONError{Offset: d.spans[i].start, Err: fmt.Errorf(
						"record %s (%s): %w\nthe game that saved the slot would not load that; --unchecked imports it anyway", r.ID, r.Type, misfit)}
				}
			}
		}
		return nil
	})
}

// records finds where each record lies, and then reads them on every processor.
func (d *documentReader) records() error {
	unfinished := d.findRecords()
	d.slot.Records = make([]state.Record, len(d.spans))
	err := parallel.Shares(len(d.spans), share, func(from, to int) (err error) {
		for i := from; i < to && err == nil; i++ {
			err = d.record(i)
		}
		return err
	})
	if err := cmp.Or(err, unfinished); err != nil {
		return err
	}
	places := make(map[state.SaveID]int, len(d.spans))
	for i := range d.slot.Records {
		id := d.slot.Records[i].ID
		if first, repeated := places[id]; repeated {
			line, _ := d.place(d.spans[first].start)
			return d.inRecord(i, &codec.JSONError{Err: fmt.Errorf("the SaveID %s is also that of the record on line %d", id, line)})
		}
		places[id] = i
	}
	return nil
}

func (d *documentReader) findRecords() error {
	if token, err := d.in.ReadToken(); err != nil {
		return err
	} else if token.Kind() != '[' {
		return errors.New("want a list of records")
	}
	for d.in.PeekKind() != ']' {
		raw, start, err := d.value()
		if err != nil {
			return err
		}
		d.spans = append(d.spans, span{start, start + len(raw)})
	}
	_, err := d.in.ReadToken()
	return err
}

func (d *documentReader) record(i int) error {
	r := &d.slot.Records[i]
	fault, _ := errors.AsType[*codec.JSONError](r.UnmarshalJSON(d.text[d.spans[i].start:d.spans[i].end]))
	switch {
	case fault != nil:
	case len(r.State) == 0:
		fault = &codec.JSONError{Err: errors.New(`the record has no "state"`)}
	case r.Type == "" || r.Version < 0:
		fault = &codec.JSONError{Err: errors.New("the record needs a type, and a version that is not negative")}
	default:
		return nil
	}
	return d.inRecord(i, fault)
}

// inRecord places a record's fault in the document.
func (d *documentReader) inRecord(i int, fault *codec.JSONError) error {
	return &codec.JSONError{Offset: d.spans[i].start + fault.Offset, Pointer: fmt.Sprint("/records/", i, fault.Pointer), Err: fault.Err}
}
