package explore

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/lifecycle"
)

// This file asks a game's [lifecycle.Explore].

// stateKey returns a hash of what Explore.State says.
func (r *rig) stateKey(wary bool) (uint64, error) {
	var value any
	if err := r.view(wary, func(ctx *lifecycle.Context) { value = r.game.Explore.State(ctx) }); err != nil || value == nil {
		return 0, faulty("State", err)
	}
	if t := reflect.TypeOf(value); t != r.stateType { // an unexported field would be left out in silence
		if err := r.host.Types().Check(t); err != nil {
			return 0, faulty("State", err)
		}
		r.stateType = t
	}
	data, err := r.host.Types().Encode(value)
	return xxh3.Hash(data), faulty("State", err)
}

func (r *rig) view(wary bool, read func(*lifecycle.Context)) error {
	defer r.enterGame().leave()
	return r.host.Inspect(wary, read)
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
}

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

func (o *offers) collect(r *rig, owner *sender, wary bool) error {
	o.list, o.err = o.list[:0], nil
	return faulty("Inputs", cmp.Or(r.view(wary, func(ctx *lifecycle.Context) { r.game.Explore.Inputs(ctx, owner) }), o.err))
}

// stock has inputs that were offered and chosen in earlier rounds, so that many paths hold one copy.
// All scouts have the same, since the size of a path decides what the archive forgets.
type stock map[uint64]*bus.Message

const maxStock = 4096

func stockKey(m *bus.Message) uint64 {
	return mix(mix(xxh3.HashString(m.Topic), xxh3.HashString(m.Source)), xxh3.Hash(m.Data))
}

// find returns the stock's copy of an input, or nil.
func (s stock) find(m *bus.Message) *bus.Message {
	if old := s[stockKey(m)]; old != nil && old.Topic == m.Topic && old.Source == m.Source && old.To == m.To && bytes.Equal(old.Data, m.Data) {
		return old
	}
	return nil
}

func (s stock) add(inputs []*bus.Message) {
	for _, m := range inputs {
		if key := stockKey(m); s[key] == nil && len(s) < maxStock {
			s[key] = m
		}
	}
}

// take returns the i'th offer, in memory that will not change.
func (c *scout) take(i int) *bus.Message {
	if c.stocked = c.search.stock.find(&c.offers.list[i]); c.stocked != nil {
		return c.stocked
	}
	taken := new(c.offers.list[i])
	c.report.taken = append(c.report.taken, taken)
	return taken
}
