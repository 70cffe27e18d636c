package explore

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/lifecycle"
)

// This file asks a game's [lifecycle.Explore].

// stateKey returns a hash of what Explore.State says.
func (r *rig) stateKey() (uint64, error) {
	var value any
	if err := r.view(func(ctx *lifecycle.Context) { value = r.game.Explore.State(ctx) }); err != nil || value == nil {
		return 0, faulty("State", err)
	}
	data, err := r.host.Types().Encode(value)
	return xxh3.Hash(data), faulty("State", err)
}

func (r *rig) view(read func(*lifecycle.Context)) error {
	r.pulse.Add(1)
	defer r.pulse.Add(1)
	return r.host.View(read)
}

func faulty(function string, err error) error {
	if err != nil {
		return fmt.Errorf("the game's Explore.%s: %w", function, err)
	}
	return nil
}

// offers collects what Explore.Inputs sends.
type offers struct {
	list []bus.Message
	err  error
	// shared has the inputs that have been chosen before, so that many paths hold one copy.
	shared map[uint64]*bus.Message
	reused *bus.Message // the last of them that was chosen again
}

const maxShared = 4096

// sender implements [lifecycle.Sender].
type sender struct {
	codec.Knowing
	to     *offers
	source string
}

func (s *sender) AsPlayer(user string) bus.Context {
	s.to.err = cmp.Or(s.to.err, bus.CheckName("the user", user))
	return &sender{s.Knowing, s.to, bus.PlayerPrefix + user}
}

func (s *sender) Emit(m bus.Message, invalid error) {
	m.Source = s.source
	s.to.list, s.to.err = append(s.to.list, m), cmp.Or(s.to.err, invalid)
}

func (s *sender) Query(m bus.Message, _ error) ([]byte, error) {
	s.to.err = cmp.Or(s.to.err, fmt.Errorf("it asks %s through try: use ctx for the answer, or Request to have it tried", m.Topic))
	return nil, s.to.err
}

func (o *offers) collect(r *rig, owner *sender) error {
	o.list, o.err = o.list[:0], nil
	return faulty("Inputs", cmp.Or(r.view(func(ctx *lifecycle.Context) { r.game.Explore.Inputs(ctx, owner) }), o.err))
}

// take returns the i'th offer, in memory that will not change.
func (o *offers) take(i int) *bus.Message {
	m := &o.list[i]
	key := mix(xxh3.HashString(m.Topic), xxh3.Hash(m.Data))
	if old := o.shared[key]; old != nil && old.Topic == m.Topic && old.Source == m.Source && old.To == m.To && bytes.Equal(old.Data, m.Data) {
		o.reused = old
		return old
	}
	taken := new(*m)
	if len(o.shared) < maxShared {
		o.shared[key] = taken
	}
	return taken
}
