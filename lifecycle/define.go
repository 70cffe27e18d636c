package lifecycle

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// Type is the definition of a component type. Make one with [Define].
type Type struct {
	name     string
	goType   reflect.Type
	newValue func() any
	copy     func(value any) any // nil if only encoding a value can freeze it
	has      [hookCount]bool

	priority   int
	priorityIn map[Hook]int
	dependsOn  []string
	required   bool

	flags       state.Flags
	formerNames []string
	migrations  []migration
	defaults    any

	handlers []handler
	answers  map[string]answerFunc
	raises   []bus.Declaration
	runners  []*runner
	results  map[string]resultFunc

	errs []error // reported when a machine is made
}

// Option adds to the definition of a type.
type Option func(*Type)

// Define defines the component type T. Saves know the type by name, so keep
// the name when you rename T, or use [Renamed].
//
// Every field of T must be one that can be saved, or be unexported and tagged
// `reprise:"transient"`. Mistakes in a definition stop the game from starting.
func Define[T any](name string, options ...Option) Type {
	t := Type{name: name, goType: reflect.TypeFor[T](), newValue: func() any { return new(T) }, priority: defaultPriority}
	t.check(bus.CheckName("type name", name))
	if plan := codec.For(t.goType); plan.Copyable() {
		t.copy = plan.Copy
	}
	for h, method := range hooks {
		t.has[h] = t.implements(method.iface)
	}
	t.implements(reflect.TypeFor[rebuilder]())
	t.implements(reflect.TypeFor[vetoer]())
	for _, option := range options {
		option(&t)
	}
	if n := len(t.migrations); n > 0 && t.migrations[n-1].to != t.goType {
		t.check(fmt.Errorf("its last migration gives a %v", t.migrations[n-1].to))
	}
	return t
}

// implements reports whether the type has the one method of iface. A method of
// that name with another signature would never be called, so it is a mistake.
func (t *Type) implements(iface reflect.Type) bool {
	pointer, want := reflect.PointerTo(t.goType), iface.Method(0)
	if pointer.Implements(iface) {
		return true
	}
	if _, named := pointer.MethodByName(want.Name); named {
		t.check(fmt.Errorf("its method %s is a hook, and must be a %v", want.Name, want.Type))
	}
	return false
}

func (t *Type) check(err error) {
	if err != nil {
		t.errs = append(t.errs, fmt.Errorf("type %q (%v): %w", t.name, t.goType, err))
	}
}

// checkReceiver catches an option that was written for another type.
func checkReceiver[T any](t *Type, what string) {
	if got := reflect.TypeFor[T](); got != t.goType {
		t.check(fmt.Errorf("%s belongs to %v", what, got))
	}
}

// Priority places the type in the order of hooks and of listeners: lower goes
// first, and the default is 100. Ties go by registration order. Unloading and
// destruction run in reverse.
func Priority(priority int) Option {
	return func(t *Type) { t.priority = priority }
}

// PriorityIn overrides the type's priority for one hook.
func PriorityIn(hook Hook, priority int) Option {
	return func(t *Type) {
		if t.priorityIn == nil {
			t.priorityIn = map[Hook]int{}
		}
		t.priorityIn[hook] = priority
	}
}

// After puts the type after the named types, whatever their priorities. If a
// component of one of them fails, components of this type do not start.
func After(types ...string) Option {
	return func(t *Type) { t.dependsOn = append(t.dependsOn, types...) }
}

// Required stops boot if a component of the type fails.
func Required() Option {
	return func(t *Type) { t.required = true }
}

// Profile keeps the type's components, which must be global, in the profile:
// a file of its own that no load or new game resets.
func Profile() Option {
	return func(t *Type) { t.flags |= state.Profile }
}

// Unsaved keeps the type's components out of saves. A global one lives on
// through loads; a scene's is new at each visit, even if it was destroyed. They
// are still logged, so their fields must still be encodable.
func Unsaved() Option {
	return func(t *Type) { t.flags |= state.Unsaved }
}

// Renamed lets the type load records that were saved under former names.
func Renamed(formerNames ...string) Option {
	return func(t *Type) { t.formerNames = append(t.formerNames, formerNames...) }
}

// Defaults gives the values of fields that a saved record lacks. Fields that
// it has are never mixed with them.
func Defaults[T any](defaults T) Option {
	return func(t *Type) {
		checkReceiver[T](t, "its defaults' value")
		t.check(codec.CheckDefaults(&defaults))
		t.defaults = &defaults
	}
}

// migration takes encoded state from one version to the next.
type migration struct {
	to    reflect.Type
	apply func([]byte) ([]byte, error)
}

// Migrate adds a version to the type. A type starts at version 1; its first
// Migrate leads to version 2, its second to version 3, and the last must give
// the type itself. An old record runs through the chain from its own version.
func Migrate[Old, New any](convert func(Old) (New, error)) Option {
	return func(t *Type) {
		t.check(errors.Join(codec.Check(reflect.TypeFor[Old]()), codec.Check(reflect.TypeFor[New]())))
		if n := len(t.migrations); n > 0 && t.migrations[n-1].to != reflect.TypeFor[Old]() {
			t.check(fmt.Errorf("its migration %d gives a %v, and the next takes a %v", n, t.migrations[n-1].to, reflect.TypeFor[Old]()))
		}
		t.migrations = append(t.migrations, migration{reflect.TypeFor[New](), func(data []byte) ([]byte, error) {
			var old Old
			if err := state.Decode(data, &old); err != nil {
				return nil, err
			}
			converted, err := convert(old)
			if err != nil {
				return nil, err
			}
			return state.Encode(&converted)
		}})
	}
}

func (t *Type) version() int { return len(t.migrations) + 1 }

// decode makes a new value from a record of this or an earlier version.
func (t *Type) decode(r *state.Record) (value any, err error) {
	defer recoverInto(&err)
	if err := t.checkVersion(r.Version); err != nil {
		return nil, err
	}
	data := r.State
	for v := max(r.Version, 1); v < t.version(); v++ {
		if data, err = t.migrations[v-1].apply(data); err != nil {
			return nil, fmt.Errorf("migrating from version %d to %d: %w", v, v+1, err)
		}
	}
	value = t.newValue()
	if t.defaults != nil {
		err = codec.DecodeWithDefaults(data, value, t.defaults)
	} else {
		err = state.Decode(data, value)
	}
	if r, ok := value.(rebuilder); ok && err == nil {
		r.Rebuild()
	}
	return value, err
}

func (t *Type) checkVersion(saved int) error {
	if saved > t.version() {
		return fmt.Errorf("type %q was saved at version %d, and this build has version %d: use the newer build", t.name, saved, t.version())
	}
	return nil
}

// encodeChecked encodes a value whose type was not seen by [Define].
func encodeChecked[T any](value *T) ([]byte, error) {
	if err := codec.Check(reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	return state.Encode(value)
}
