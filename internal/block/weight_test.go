package block

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

func TestAWeightIsAtLeastTheMemoryThatItStandsFor(t *testing.T) {
	assert.LessOrEqual(t, int(unsafe.Sizeof(bus.Message{})), messageWeight)
	assert.LessOrEqual(t, int(unsafe.Sizeof(state.Record{})), recordWeight)
}

func TestADecoderKeepsToItsOwnLimit(t *testing.T) {
	var b Builder
	b.Add(&bus.Step{Messages: []bus.Message{{Blob: make([]byte, 1<<20)}}})
	heavy := b.Seal()
	for limit, want := range map[int]error{0: nil, 1 << 20: errTooHeavy} {
		var got error
		for _, got = range (&Decoder{Limit: limit}).Steps(heavy) {
			continue
		}
		assert.Equal(t, want, got)
	}
}
