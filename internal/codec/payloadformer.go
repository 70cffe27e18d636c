package codec

import "reflect"

// ReadOld reads a payload that an earlier release may have written. It returns a pointer to
// the value, and the payload as this release would accept it.
func (pl *Payload) ReadOld(data []byte, finite bool) (value any, updated []byte, err error) {
	target, text := reflect.New(pl.root.typ), data
	if len(text) == 0 {
		text = []byte("{}")
	}
	return target.Interface(), data, readPayload(pl.root, text, target.Elem(), "the payload", finite)
}
