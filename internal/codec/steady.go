package codec

import (
	"bytes"
	"errors"
	"fmt"
)

// ErrUnsteady is wrapped by the error for a marshaler that is not deterministic.
var ErrUnsteady = errors.New("is not deterministic")

// Steady calls each of the game's marshalers in a value many times, and returns an
// error that names the first whose output varies. It is slow, and meant for
// explaining a difference that has been found.
func (p *Plan) Steady(value any) error {
	e := encoder{doubting: true}
	if _, err := e.appendChecked(nil, p, p.target(value)); errors.Is(err, ErrUnsteady) {
		return err
	}
	return nil
}

// A map of two entries is read in the same order seven times in eight, so a
// few tries would prove little. A large value shows its disorder at once.
const (
	maxTries   = 100
	triedBytes = 1 << 20
)

func (e *encoder) repeatedly(buf []byte, p *Plan, at place) []byte {
	start := len(buf)
	buf = e.marshaled(buf, p, at)
	first, plain := buf[start:], encoder{depth: e.depth}
	for try := 0; e.err == nil && try < min(maxTries, 3+triedBytes/len(first)); try++ {
		if !bytes.Equal(first, plain.marshaled(nil, p, at)) {
			e.fail(fmt.Errorf("is a %v, whose %s %w: it gives different output for one value. If it walks a map, sort the keys", p.typ, p.marshaler(), ErrUnsteady))
		}
	}
	return buf
}

func (p *Plan) marshaler() string {
	switch {
	case p.form == formWrapper:
		return marshalState
	case p.form == formSpelled:
		return "MarshalText"
	case p.implements(marshalers[0].write):
		return "MarshalCBOR"
	}
	return "MarshalBinary"
}
