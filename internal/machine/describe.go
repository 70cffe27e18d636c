package machine

import (
	"encoding/json"
	"reflect"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/outline"
	"github.com/reprise/reprise/lifecycle"
)

// Describe returns the topics of a game and its guests, but for the built-in ones.
func Describe(game *lifecycle.Game) (*outline.Description, error) {
	var b outline.Builder
	seen := map[string]bool{}
	for _, g := range append([]*lifecycle.Game{game}, game.Guests...) {
		s, err := newSchema(g)
		if err != nil && g == game { // a faulty guest is refused when it joins
			return nil, err
		}
		for i := 0; err == nil && i < len(s.kinds); i++ {
			for _, d := range s.kinds[i].declarations() {
				if !seen[d.Topic] && !isReserved(d.Topic) {
					seen[d.Topic] = true
					s.addTopic(&b, outline.TopicOf(d), s.payloadType(d.Topic), s.answerType(d.Topic))
				}
			}
		}
	}
	return b.With(new(outline.Description)), nil
}

func (k *kind) declarations() (list []bus.Declaration) {
	for _, h := range k.Handlers {
		list = append(list, h.Declaration)
	}
	return append(list, k.Raises...)
}

func (s *schema) addTopic(b *outline.Builder, t outline.Topic, payload, answer reflect.Type) {
	shape := func(t reflect.Type) *codec.Shape {
		if t == nil {
			return nil
		}
		return s.types.Payload(t).Shape()
	}
	if t.Kind == outline.Signal {
		payload = reflect.TypeFor[bus.None]()
	}
	if t.Kind != bus.KindQuery.String() {
		answer = nil
	}
	b.Add(t, shape(payload), shape(answer))
}

// DescribeBuiltIn returns the topics that every game has.
func DescribeBuiltIn() *outline.Description {
	h, _ := emptyHost(&lifecycle.Game{}, Options{}) // a game with nothing in it has no faults
	b, answers := outline.Builder{Prefix: "Reprise"}, map[string]reflect.Type{}
	for _, query := range []bus.Declared{lifecycle.GetStatus, lifecycle.ListSaves, getRecord, listRecords} {
		_, answers[query.Declaration().Topic] = codec.TypesOf(query)
	}
	for _, topic := range sortedKeys(h.routes) {
		r := h.routes[topic]
		t := outline.TopicOf(r.Declaration)
		if t.BuiltIn = true; r.internal {
			t.Senders = outline.Game
		}
		h.addTopic(&b, t, r.payload.GoType, answers[topic])
	}
	return &b.Description
}

// DescribeJoined returns the topics that other processes have said they handle. Their types are not known.
func (h *Host) DescribeJoined() *outline.Description {
	var b outline.Builder
	for _, topic := range sortedKeys(h.routes) {
		if r := h.routes[topic]; r.foreign {
			b.Add(outline.TopicOf(r.Declaration), nil, nil)
		}
	}
	return &b.Description
}

// maxDescription is the most bytes of a description that a log's header takes.
const maxDescription = 256 << 10

// DescriptionText returns [Describe] as a log's header has it, or "" if the game is faulty or has too many types.
func DescriptionText(game *lifecycle.Game) string {
	d, err := Describe(game)
	if err != nil {
		return ""
	}
	text, err := json.Marshal(d)
	if err != nil || len(text) > maxDescription {
		return ""
	}
	return string(text)
}
