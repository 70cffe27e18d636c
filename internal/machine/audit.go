package machine

import (
	"fmt"
	"reflect"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// This file looks for mistakes in a game that only its values show. It changes nothing.

// Sharer is one of two components that share memory. Its record has no State.
type Sharer struct {
	state.Record
	Field string
}

// FindShared returns two components whose saved fields lead to one value, if there are any. It reads every component.
func (m *Machine) FindShared() (pair [2]Sharer, found bool) {
	all := filter(m.table.all(), (*component).active)
	holders, found := codec.FindShared(func(yield func(*codec.Plan, any) bool) {
		for _, c := range all {
			if !yield(c.kind.plan, c.value) {
				return
			}
		}
	})
	if !found {
		return pair, false
	}
	for i, holder := range holders {
		pair[i] = Sharer{all[holder.Index].Record, holder.Field}
		pair[i].State = nil
	}
	return pair, true
}

// UnsteadyState returns an error that names a marshaler in a component's state, if it is not deterministic.
func (m *Machine) UnsteadyState(id state.SaveID) (unsteady error) {
	if c := m.table.byID[id]; c != nil && c.live() {
		_ = protect(func() error { // a marshaler that panics is reported when it is encoded
			if err := c.kind.plan.Steady(c.value); err != nil {
				unsteady = fmt.Errorf("%v: %w", c, err)
			}
			return nil
		})
	}
	return unsteady
}

// UnsteadyPayload is UnsteadyState for the payload of an event, command or query.
func (m *Machine) UnsteadyPayload(message *bus.Message) (unsteady error) {
	const tries = 100 // a map of two entries is read in the same order seven times in eight
	r := m.routes[message.Topic]
	if r == nil || r.payload.Decode == nil || r.Kind != message.Kind {
		return nil
	}
	_ = protect(func() error {
		payload, err := r.payload.Decode(m.types.Payload(r.payload.GoType), message.Data, false, nil)
		json := m.types.Payload(reflect.TypeOf(payload))
		var first, again []byte
		if err == nil {
			first, err = codec.EncodePayload(json, payload)
		}
		for try := 0; try < tries && err == nil && unsteady == nil; try++ {
			if again, err = codec.EncodePayload(json, payload); err == nil && !SameJSON(first, again) {
				unsteady = fmt.Errorf("the payload of %s has a MarshalJSON or MarshalText that %w: it gives different output for one value. If it walks a map, sort the keys",
					message.Topic, codec.ErrUnsteady)
			}
		}
		return err
	})
	return unsteady
}
