package machine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/bus"
)

func TestTheWordsForABadPayloadAreNotCompared(t *testing.T) {
	for name, carrying := range map[string]func(*bus.Error) bus.Message{
		"a message":          func(e *bus.Error) bus.Message { return bus.Message{Topic: "hero.move", Err: e} },
		"a guest's response": func(e *bus.Error) bus.Message { return response{Seq: 7, Error: e}.message(nil) },
	} {
		same := func(a, b *bus.Error) bool { return SameMessage(new(carrying(a)), new(carrying(b))) }
		bad := bus.ErrBadPayload.Withf("json: cannot unmarshal JSON object into Go string")
		assert.True(t, same(bad, bus.ErrBadPayload.Withf("the payload is an object: want a string")), name)
		assert.False(t, same(bad, nil), name)
		assert.False(t, same(bad, bus.ErrRefused.Withf("%v", bad)), name)
		assert.False(t, same(bus.ErrRefused.Withf("a wall"), bus.ErrRefused.Withf("a box")), name)
	}
	assert.False(t, SameMessage(new(response{Seq: 7, Error: bus.ErrBadPayload}.message(nil)), new(response{Seq: 8, Error: bus.ErrBadPayload}.message(nil))))
}
