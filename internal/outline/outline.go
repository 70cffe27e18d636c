// Package outline says which messages a game has, as plain data, as AsyncAPI and as a table.
package outline

import (
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
)

// Description is some of a game's topics. A log's header has it as JSON.
type Description struct {
	Topics  []Topic            `json:"topics"` // sorted
	Schemas map[string]*Schema `json:"schemas,omitempty"`
}

// Topic is one event, signal, command or query.
type Topic struct {
	Name    string  `json:"name"`
	Kind    string  `json:"kind"`
	Senders string  `json:"senders"`
	Public  bool    `json:"public,omitzero"`  // it is an event that every player sees
	Private bool    `json:"private,omitzero"` // it is an event that is addressed to one player at a time
	BuiltIn bool    `json:"built_in,omitzero"`
	Payload *Schema `json:"payload"`
	Answer  *Schema `json:"answer,omitempty"`
}

// Who may send on a topic. Each may do what those before it may.
const (
	Players = "players"
	Owner   = "owner"
	Game    = "game"
)

// Signal is the kind of an event that latches. The others are those of [bus.Kind].
const Signal = "signal"

// TopicOf describes all of a topic but its types.
func TopicOf(d bus.Declaration) Topic {
	t := Topic{Name: d.Topic, Kind: d.Kind.String(), Senders: Owner}
	switch forPlayers := d.Access&bus.ForPlayers != 0; {
	case d.Kind != bus.KindEvent && forPlayers:
		t.Senders = Players
	case d.Kind == bus.KindEvent:
		if t.Public, t.Private = forPlayers, d.Access&bus.ForOnePlayer != 0; d.Access&bus.Open == 0 {
			t.Senders = Game
		}
	}
	if d.Latches {
		t.Kind = Signal
	}
	return t
}

// With returns the topics of two descriptions. Of two with one name, the first counts.
func (d *Description) With(other *Description) *Description {
	both := &Description{Topics: slices.Concat(d.Topics, other.Topics), Schemas: map[string]*Schema{}}
	maps.Copy(both.Schemas, other.Schemas)
	maps.Copy(both.Schemas, d.Schemas)
	slices.SortStableFunc(both.Topics, func(a, b Topic) int { return strings.Compare(a.Name, b.Name) })
	both.Topics = slices.CompactFunc(both.Topics, func(a, b Topic) bool { return a.Name == b.Name })
	return both
}

// ForPlayers returns what players may send and see.
func (d *Description) ForPlayers() *Description {
	return d.Only(func(t Topic) bool { return t.Senders == Players || t.Public || t.Private })
}

// Only returns some of the topics, and no type that only the others have.
func (d *Description) Only(wanted func(Topic) bool) *Description {
	some := &Description{Schemas: map[string]*Schema{}}
	var keep func(s *Schema)
	keep = func(s *Schema) {
		if name := s.Name(); name != "" && some.Schemas[name] == nil && d.Schemas[name] != nil {
			some.Schemas[name] = d.Schemas[name]
			keep(d.Schemas[name])
		}
		for _, part := range s.parts() {
			keep(part)
		}
	}
	for _, t := range d.Topics {
		if wanted(t) {
			some.Topics = append(some.Topics, t)
			keep(t.Payload)
			keep(t.Answer)
		}
	}
	return some
}
