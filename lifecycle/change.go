package lifecycle

import (
	"fmt"
	"reflect"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
)

// Change says how an update differs from the releases before it, so that their
// saves, logs and clients go on working. A game lists its changes in
// [Game.Changes], oldest first, and keeps them for good.
type Change struct{ box[erased.Change] } //nolint:unused // erased.Open reaches it

func change(spec erased.Change) (c Change) {
	*erased.Open(&c) = spec
	return c
}

func renamed(thing erased.Thing, former, now string) Change {
	spec := erased.Change{Thing: thing, Former: former, Now: now}
	if now == "" {
		spec.Err = fmt.Errorf("the %s %q is renamed to nothing", thing, former)
	}
	return change(spec)
}

func removed(thing erased.Thing, name string) Change {
	return change(erased.Change{Thing: thing, Former: name})
}

// RenamedTopic says that an event, command, query or signal once had another
// topic, given as "domain.verb". Timers, signals and logged inputs with that topic
// count as having the new one, and clients may go on sending to its subject.
func RenamedTopic(former string, now bus.Declared) Change {
	if err := now.Declaration().Err; err != nil {
		return change(erased.Change{Err: err})
	}
	return renamed(erased.ThingTopic, former, now.Declaration().Topic)
}

// RenamedTask says that a task once had another name.
func RenamedTask(former, now string) Change { return renamed(erased.ThingTask, former, now) }

// RenamedScene says that a scene once had another name. A request for that
// name, such as one that a saved door holds, enters the scene.
func RenamedScene(former, now string) Change { return renamed(erased.ThingScene, former, now) }

// RenamedCase says that a case of the interface I once had another name.
func RenamedCase[I any](former, now string) Change {
	return change(erased.Change{Cases: new(codec.RenamedCase[I](former, now))})
}

// RemovedType says that a component type is gone for good. A load drops its records.
func RemovedType(name string) Change { return removed(erased.ThingType, name) }

// RemovedTopic says that a topic is gone for good. A load drops its timers, and forgets it as a signal.
func RemovedTopic(topic string) Change { return removed(erased.ThingTopic, topic) }

// RemovedTask says that a task is gone for good. A load drops its pending runs.
func RemovedTask(name string) Change { return removed(erased.ThingTask, name) }

// RemovedScene says that a scene is gone for good. A load drops all that is in
// it. A game that was saved there, and in no other scene, goes on in [Game.FirstScene].
func RemovedScene(name string) Change { return removed(erased.ThingScene, name) }

// Converted says that a topic's payload once had the shape Old. A stored or
// sent payload that does not fit the present type, and fits Old, goes through convert.
// New is the present type, or the Old of a later conversion.
//
// For a member that has only been renamed or removed, a tag is enough.
func Converted[Old, New any](topic bus.Declared, convert func(Old) (New, error)) Change {
	d := topic.Declaration()
	return change(erased.Change{Err: d.Err, Converter: &erased.Converter{
		Topic: d.Topic, From: reflect.TypeFor[Old](), To: reflect.TypeFor[New](),
		Apply: func(old any) (any, error) {
			converted, err := convert(*old.(*Old))
			return &converted, err
		},
	}})
}
