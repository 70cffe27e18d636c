package image

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// New returns the image of a machine that has had no input.
func New(build Build) *Machine {
	m := &Machine{Version: Version, State: State{Build: build, Horizon: PhaseInit}, Unstarted: records.Append(nil, nil)}
	m.fill()
	return m
}

// fields is an image, or a part of one, before its version is known.
type fields map[string]cbor.RawMessage

// Decode reads an image of this version or an earlier one. Its Version says
// which it was. The error wraps [state.ErrNewer] or [state.ErrDamaged].
func Decode(data []byte) (*Machine, error) {
	m := new(Machine)
	err := codec.Decode(data, m)
	if err != nil || m.Version != Version {
		m, err = decodeOtherVersion(data)
	}
	switch {
	case errors.Is(err, state.ErrNewer):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w: %w", state.ErrDamaged, err)
	case m.Version < 1 || m.malformed():
		return nil, fmt.Errorf("%w: its machine is malformed", state.ErrDamaged)
	}
	m.fill()
	return m, nil
}

// decodeOtherVersion looks at an image's version first, since that says what its fields mean.
func decodeOtherVersion(data []byte) (*Machine, error) {
	var top fields
	version, m := 1, new(Machine)
	err := codec.Decode(data, &top)
	if err == nil && top["Version"] != nil {
		err = codec.Decode(top["Version"], &version)
	}
	if version > Version {
		return nil, newer("its machine", version, Version)
	}
	if err == nil && top["Version"] == nil { // a report may have one of version 1 in today's layout, which says so
		data, err = fromVersion1(top)
	}
	if err == nil {
		err = codec.Decode(data, m)
	}
	m.Version = version
	return m, err
}

func newer(what string, found, known int) error {
	return fmt.Errorf("%w: %s has version %d, and this build of Reprise reads version %d: use the newer build", state.ErrNewer, what, found, known)
}

// malformed finds what the machine would trip over. Logs come from strangers.
func (m *Machine) malformed() bool {
	return m.TickEvery <= 0 || !m.Speed.Valid() || !m.Rate.Valid() || !m.World.Speed.Valid() || m.Carry < 0 ||
		m.Horizon >= PhaseRunning || slices.Contains(m.Jobs, nil) || slices.Contains(m.Once.Recent, nil) ||
		hasNil(m.Tasks) || hasNil(m.Pending) || hasNil(m.Processes) || hasNil(m.Once.Streams)
}

func hasNil[K comparable, V any](m map[K]*V) bool {
	return slices.Contains(slices.Collect(maps.Values(m)), nil)
}

func (m *Machine) fill() {
	m.World.fill()
	for _, j := range m.Jobs {
		if j.World != nil {
			j.World.fill()
		}
	}
	ensure(&m.Pausers)
	ensure(&m.Asked)
	ensure(&m.Processes)
	ensure(&m.Tasks)
	ensure(&m.Pending)
	ensure(&m.Once.Streams)
}

// Diff lists the fields in which a replayed image differs from a recorded one, and may change
// both. What the recorded one's version did not have is no difference.
func Diff(was, is *Machine) ([]codec.Change, error) {
	if was.Version == 1 {
		is.keepToVersion1()
		was.Once.Recent, is.Once.Recent = nil, nil // it forgot ids by other rules
	}
	for _, j := range slices.Concat(was.Jobs, is.Jobs) { // a save says which build made it
		j.Meta.GameVersion, j.Meta.Types = "", nil
	}
	recorded, errWas := codec.Encode(was)
	replayed, errIs := codec.Encode(is)
	if err := cmp.Or(errWas, errIs); err != nil {
		return nil, err
	}
	return codec.Diff(recorded, replayed)
}
