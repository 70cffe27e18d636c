package machine

import "github.com/reprise/reprise/internal/records"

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
