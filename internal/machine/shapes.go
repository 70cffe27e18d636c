package machine

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/shape"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Stored describes all that a game and its guests store, but for what is the library's own. Its shapes
// have no constants, which only the source has.
func Stored(game *lifecycle.Game) (shape.Release, error) {
	guests := slices.SortedFunc(slices.Values(game.Guests), func(a, b *lifecycle.Game) int { return cmp.Compare(a.Name, b.Name) })
	var release shape.Release
	for _, g := range append([]*lifecycle.Game{WithApplication(game)}, guests...) {
		s, err := newSchema(g)
		if err != nil {
			return nil, err
		}
		p := &shape.Process{Name: g.Name, AnyScene: s.scenes.Load != nil && s.scenes.Names == nil, Update: s.updateAuthored}
		library := map[string]bool{}
		for _, module := range g.Modules {
			for i := 0; module.Name == application.Domain && i < len(module.Types); i++ {
				library[erased.Open(&module.Types[i]).Name] = true
			}
		}
		for _, k := range s.kinds {
			if !library[k.Name] {
				k.listStored(p)
			}
		}
		s.listScenes(p)
		s.listChanges(p)
		if err := listAuthored(g, p); err != nil {
			return nil, err
		}
		release = append(release, p)
	}
	return release, nil
}

// SlotShapes returns the [state.Slot.Shapes] that a game writes, or nil if the game is faulty.
func SlotShapes(game *lifecycle.Game) map[string]string {
	s, err := newSchema(game)
	if err != nil {
		return nil
	}
	return s.slotShapes()
}

// describeRecords returns the shape of each version of each saved type, under each name that it has had.
func (s *schema) describeRecords(guests []*lifecycle.Game) map[string]string {
	shapes, schemas := map[string]string{}, map[string]*schema{"": s}
	for _, g := range guests {
		if theirs, err := newSchema(g); err == nil { // a faulty guest is refused when it joins
			schemas[g.Name] = theirs
		}
	}
	for process, s := range schemas {
		for name, k := range s.byName {
			for i, part := range k.versionParts() {
				if k.Flags&state.Unsaved == 0 {
					shapes[shape.Key(process, name, i+1)] = shape.Text(part.Shape)
				}
			}
		}
	}
	if marks := s.marksText("", guests); marks != "" {
		shapes[SlotMarks] = marks
	}
	return shapes
}

// statePart describes a type that is stored as state, and jsonPart one that travels as a payload.
func (s *schema) statePart(role string, t reflect.Type) shape.Part {
	return shape.Part{Role: role, Shape: s.types.For(t).Shape()}
}

func (s *schema) jsonPart(role string, t reflect.Type) shape.Part {
	return shape.Part{Role: role, Shape: s.types.Payload(t).Shape()}
}

// versionParts describes each version of the kind, from the first.
func (k *kind) versionParts() (parts []shape.Part) {
	for i, t := range k.versionTypes() {
		parts = append(parts, k.schema.statePart(shape.Version(i+1), t))
	}
	return parts
}

// listStored adds the kind, with its topics and tasks.
func (k *kind) listStored(p *shape.Process) {
	e := &shape.Entry{Class: shape.Type, Name: k.Name, Parts: k.versionParts()}
	if k.Flags&state.Unsaved != 0 {
		e.Scope = shape.Unsaved
	} else if k.Flags&state.Profile != 0 {
		e.Scope = shape.Profile
	}
	p.Entries = append(p.Entries, e)
	k.noteFacts(e)
	k.listMade(p)
	for _, former := range k.FormerNames {
		p.Changes = append(p.Changes, shape.Change{Thing: erased.ThingType, Former: former, Now: k.Name})
	}
	for _, h := range k.Handlers {
		k.listTopic(p, h.Declaration)
	}
	for _, d := range k.Raises {
		k.listTopic(p, d)
	}
	for topic := range k.Answers {
		k.listTopic(p, bus.Declaration{Topic: topic, Kind: bus.KindQuery})
	}
	for _, t := range k.Tasks {
		if p.Find(shape.Task, t.Name) == nil {
			parts := []shape.Part{k.schema.statePart(shape.Input, t.In), k.schema.statePart(shape.Result, t.Out)}
			p.Entries = append(p.Entries, &shape.Entry{Class: shape.Task, Name: t.Name, Parts: parts})
		}
	}
}

func (k *kind) noteFacts(e *shape.Entry) {
	for _, h := range k.Handlers {
		if d := h.Declaration; d.Kind == bus.KindEvent && !d.Latches && !isReserved(d.Topic) && e.Scope == "" {
			e.Note(shape.Hears, d.Topic, "")
		}
	}
	for task := range k.Results {
		if e.Scope == "" { // only such a type has tasks in saves
			e.Note(shape.Awaits, task, "")
		}
	}
	for i, t := range k.versionTypes() {
		stored := slices.DeleteFunc(slices.Clone(k.Defaults), func(value any) bool { return !k.schema.types.For(t).Stores(reflect.TypeOf(value).Elem()) })
		if len(stored) > 0 && e.Scope != shape.Unsaved {
			e.Note(shape.HasDefaults, shape.Version(i+1), strconv.Itoa(len(stored)))
		}
	}
}

func (k *kind) listTopic(p *shape.Process, d bus.Declaration) {
	s, e := k.schema, &shape.Entry{Class: shape.Class(d.Kind.String()), Name: d.Topic}
	if isReserved(d.Topic) || strings.HasPrefix(d.Topic, application.Domain+".") || p.Find(e.Class, e.Name) != nil {
		return
	}
	p.Entries = append(p.Entries, e)
	// Each use of a payload is followed by that of its answer.
	i := slices.IndexFunc(k.Payloads, func(use erased.PayloadUse) bool { return use.Topic == d.Topic })
	if d.Latches {
		e.Class = shape.Signal
	}
	if d.Latches || i < 0 {
		return
	}
	e.Parts = append(e.Parts, s.jsonPart(shape.Payload, k.Payloads[i].GoType))
	for _, c := range s.changes.converters[d.Topic] {
		e.Parts = append(e.Parts, s.jsonPart(shape.Converted, c.From))
	}
	if d.Kind == bus.KindQuery {
		e.Parts = append(e.Parts, s.jsonPart(shape.Answer, k.Payloads[i+1].GoType))
	}
}

func (s *schema) listScenes(p *shape.Process) {
	for _, name := range s.scenes.Names {
		p.Entries = append(p.Entries, &shape.Entry{Class: shape.Scene, Name: name})
	}
	if s.scenes.Remember && s.scenes.Data != nil {
		p.Entries = append(p.Entries, &shape.Entry{Class: shape.Scenes, Name: "remembered", Parts: []shape.Part{s.statePart(shape.Data, s.scenes.Data)}})
	}
}

func (s *schema) listChanges(p *shape.Process) {
	for _, c := range s.changes.list {
		switch {
		case c.Thing != "":
			p.Changes = append(p.Changes, shape.Change{Thing: c.Thing, Former: c.Former, Now: c.Now})
		case c.Migrate != nil:
			e := &shape.Entry{Class: shape.Migration, Name: shape.MigrationName(c.module, c.number)}
			e.Note(shape.Named, c.Name, "")
			for _, filled := range []bool{false, true} {
				_ = protect(func() error { return c.Migrate(standIn{s, p, e, filled}) }) // it may well fail on such a slot
			}
			p.Entries = append(p.Entries, e)
		}
	}
}
