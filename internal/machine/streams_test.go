package machine

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
)

func TestAGuestIsNotTakenForForgottenBecauseOfManyClients(t *testing.T) {
	h, err := NewHost(&lifecycle.Game{Name: "crowd"}, Options{})
	require.NoError(t, err)
	for n := range uint64(maxStreams) {
		h.once.Streams[strconv.FormatUint(n, 10)] = &image.Stream{N: 1, Seq: n + 10}
	}
	h.state.Seq = 2 * maxStreams
	_, forgotten := h.Position(bus.GuestPrefix+"ai", "new")
	assert.Zero(t, forgotten)
	_, forgotten = h.Position(bus.SourceOwner, "new")
	assert.EqualValues(t, 9, forgotten)
}
