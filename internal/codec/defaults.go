package codec

import (
	"fmt"
	"reflect"
)

// DecodeWithDefaults is [Decode] for a struct whose absent top-level fields
// take their values from defaults, a struct of the same type or a pointer to
// one. A stored field is never merged with its default, and the result shares
// no memory with defaults. See also [CheckDefaults].
func DecodeWithDefaults(data []byte, target, defaults any) error {
	if err := Decode(data, target); err != nil || defaults == nil || majorOf(data) != majorMap {
		return err
	}
	p := For(reflect.TypeOf(target)).pointee()
	stored, _ := readHead(data)
	if p.form != formStruct || stored.arg == uint64(len(p.fields)) {
		return nil
	}
	encoded, err := Encode(defaults)
	if err != nil {
		return fmt.Errorf("the defaults: %w", err)
	}
	if majorOf(encoded) != majorMap {
		return nil
	}
	var absent []entry
	for _, e := range entriesOf(encoded) {
		if i, _ := p.find(e.key, 0); i >= 0 && !p.fields[i].optional() && lookup(data, e.key) == nil {
			absent = append(absent, e)
		}
	}
	return Decode(appendMap(nil, absent), target)
}

// CheckDefaults refuses a default for a field tagged omitempty or omitzero.
// Such a field is absent whenever it is zero, so it never takes a default.
func CheckDefaults(defaults any) error {
	encoded, err := Encode(defaults)
	if err != nil || majorOf(encoded) != majorMap {
		return err
	}
	p := For(reflect.TypeOf(defaults)).pointee()
	for _, f := range p.fields {
		if f.optional() && lookup(encoded, []byte(f.key)) != nil {
			return fmt.Errorf("%v.%s has a default, but its tag leaves a zero out of saves: remove omitempty or omitzero", p.typ, f.goName)
		}
	}
	return nil
}
