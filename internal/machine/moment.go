package machine

import (
	"cmp"

	"github.com/reprise/reprise/internal/records"
)

// This file lets a tool leave a moment of a game, and return to it.

// Moment returns a keyframe that is for no log, so it leaves the next capture as it would have been.
func (m *Machine) Moment() (*records.Keyframe, error) {
	defer func(was bool) { m.format1 = was }(m.format1)
	m.format1 = false
	f := m.freeze()
	if f.err != nil {
		return nil, f.err
	}
	return f.Keyframe(), nil
}

// Rewind is [Restore] into a host that exists, which spares checking the game again.
// It returns the tasks that are pending there.
func (h *Host) Rewind(keyframe *records.Keyframe) ([]*Work, error) {
	im, err := decodeImage(keyframe)
	if err != nil {
		return nil, err
	}
	h.empty()
	unfit, err := h.restore(im, keyframe)
	if err := cmp.Or(err, unfit); err != nil {
		return nil, err
	}
	return h.AllWork(), nil
}
