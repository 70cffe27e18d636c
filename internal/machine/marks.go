package machine

import (
	"fmt"
	"reflect"

	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/lifecycle"
)

// SlotMarks is the key under which a slot's shapes have the marks of secrets. A report is often made with no
// game code, so the marks also travel in a log's header, and in a guest's joining and then the host's keyframes.
const SlotMarks = "reprise.secrets"

// AddMarks adds the marks of a game and of the guests that it lists. A faulty game has none, since it never runs.
func AddMarks(to *secret.Marks, game *lifecycle.Game) {
	if s, err := newSchema(game); err == nil {
		s.addMarks(to, "", game.Guests)
	}
}

// MarksText returns the marks for a log's header. They include those of the log before it, since
// a save may still hold what an earlier build marked.
func MarksText(game *lifecycle.Game, before string) (string, error) {
	var marks secret.Marks
	_ = marks.Read(before) // a report of that log says what is wrong with them
	AddMarks(&marks, game)
	text := marks.Text()
	switch {
	case len(text) <= secret.MaxText:
		return text, nil
	case before != "":
		return MarksText(game, "")
	}
	return "", fmt.Errorf("game %q: the marks of its secrets take %d bytes, and the limit is %d: keep secrets in fewer types", game.Name, len(text), secret.MaxText)
}

func (s *schema) marksText(process string, guests []*lifecycle.Game) string {
	var marks secret.Marks
	s.addMarks(&marks, process, guests)
	return marks.Text()
}

func (s *schema) addMarks(to *secret.Marks, process string, guests []*lifecycle.Game) {
	all := s.typed(process)
	for _, g := range guests {
		if theirs, err := newSchema(g); err == nil { // a faulty guest is refused when it joins
			all = append(all, theirs.typed(g.Name)...)
		}
	}
	to.Describe(all)
	to.AddWords(s.scenes.Names...)
	to.AddWords(s.firstScene, autoSlot)
}

// typed lists all that the game stores or sends, in each shape and under each name that it has had.
func (s *schema) typed(process string) (all []secret.Typed) {
	present := map[secret.Thing]reflect.Type{} // a thing's present type is added first
	add := func(class secret.Class, thing erased.Thing, name string, t reflect.Type) {
		if t == nil {
			return
		}
		typed := secret.Typed{Thing: secret.Thing{Class: class, Process: process, Name: name}, Go: t, Cases: s.types}
		if typed.Now = present[typed.Thing]; typed.Now == nil {
			present[typed.Thing] = t
		}
		all = append(all, typed)
		for _, former := range sortedKeys(s.changes.renamed[thing]) {
			if s.changes.nameOf(thing, former) == name {
				typed.Name = former
				all = append(all, typed)
			}
		}
	}
	for _, name := range sortedKeys(s.byName) {
		add(secret.Type, erased.ThingType, name, s.byName[name].GoType)
		for _, m := range s.byName[name].Migrations {
			add(secret.Type, erased.ThingType, name, m.From)
		}
	}
	listed := map[string]bool{}
	for _, k := range s.kinds {
		for _, use := range k.Payloads {
			if topic := use.Topic; !listed[topic] && !isReserved(topic) {
				listed[topic] = true
				payload, answer := s.listedTypes(topic)
				add(secret.Payload, erased.ThingTopic, topic, payload)
				add(secret.Answer, erased.ThingTopic, topic, answer)
				for _, c := range s.changes.converters[topic] {
					add(secret.Payload, erased.ThingTopic, topic, c.From)
				}
			}
		}
	}
	for _, name := range sortedKeys(s.taskCode) {
		add(secret.Input, erased.ThingTask, name, s.taskCode[name].In)
		add(secret.Result, erased.ThingTask, name, s.taskCode[name].Out)
	}
	add(secret.Scene, "", "", s.scenes.Data)
	return all
}

// Lists reports whether the game's marks cover a topic.
func (s *schema) Lists(topic string) bool { return s.payloadType(topic) != nil }
