package explore

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

const (
	maxKnown    = 64      // of each sort of thing that is learnt
	maxRecalled = 4 << 10 // bytes in a payload that is kept to be sent again
	maxHintWord = 32      // bytes
)

// fillers are words that a refusal in English is likely to have, and a payload is not.
var fillers = strings.Fields(`an and are as at be but by can cannot do does for from has have in is it its must no not
	of only or so such that the there this to too was we with you your`)

// lore is what play has shown about the inputs that a game takes.
type lore struct {
	players, scenes known[string]
	topics          map[string]*topicLore
}

type topicLore struct {
	accepted known[string] // payloads
	refusals known[uint64] // by their gist
	words    known[string] // from those refusals, which often say what is wanted
}

// known is a short list without repeats, in the order of learning.
type known[T comparable] []T

func (k *known[T]) add(items ...T) {
	for _, item := range items {
		if k.lacks(item) {
			*k = append(*k, item)
		}
	}
}

// lacks reports whether add would take an item.
func (k known[T]) lacks(item T) bool { return len(k) < maxKnown && !slices.Contains(k, item) }

var nothingKnown topicLore

// of returns what is known of a topic, for reading.
func (l *lore) of(topic string) *topicLore { return cmp.Or(l.topics[topic], &nothingKnown) }

func (l *lore) open(topic string) *topicLore {
	if l.topics == nil {
		l.topics = map[string]*topicLore{}
	}
	if l.topics[topic] == nil {
		l.topics[topic] = new(topicLore)
	}
	return l.topics[topic]
}

// learn adds to news what a step shows, and l lacks.
func (l *lore) learn(step *bus.Step, news *lore) {
	for i := range step.Messages {
		switch m := &step.Messages[i]; {
		case m.Audience != "" && m.Audience != bus.Everyone && l.players.lacks(m.Audience):
			news.players.add(m.Audience)
		case m.Topic == lifecycle.SceneReady.Topic():
			change, _ := lifecycle.SceneReady.Payload(*m)
			news.scenes.add(change.Scene)
		}
	}
	in := step.Input()
	if !machine.IsOutside(in.Source) || machine.IsOwn(in.Topic) {
		return
	}
	switch old := l.of(in.Topic); {
	case in.Err == nil:
		if player, ok := strings.CutPrefix(in.Source, bus.PlayerPrefix); ok && l.players.lacks(player) {
			news.players.add(player)
		}
		if len(in.Data) <= maxRecalled && len(old.accepted) < maxKnown && old.accepted.lacks(string(in.Data)) {
			news.open(in.Topic).accepted.add(string(in.Data))
		}
	case old.refusals.lacks(gist(in.Err.Text)):
		topic := news.open(in.Topic)
		topic.refusals.add(gist(in.Err.Text))
		for word := range strings.FieldsFuncSeq(in.Err.Text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' }) {
			if len(word) <= maxHintWord && !slices.Contains(fillers, word) {
				topic.words.add(word)
			}
		}
	}
}

func (l *lore) merge(news *lore) {
	l.players.add(news.players...)
	l.scenes.add(news.scenes...)
	for name, from := range news.topics {
		to := l.open(name)
		to.accepted.add(from.accepted...)
		if slices.ContainsFunc(from.refusals, to.refusals.lacks) {
			to.refusals.add(from.refusals...)
			to.words.add(from.words...)
		}
	}
}
