package lifecycle

import (
	"fmt"
	"reflect"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/byname"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/state"
)

// Type is the definition of a component type. Make one with [Define].
type Type struct{ box[erased.Type[Context]] }

// box holds the part of a public type that only the machine reads.
type box[T any] = erased.Box[T]

func (t *Type) spec() *erased.Type[Context] { return erased.Open(t) }

const defaultPriority = 100

// Option adds to the definition of a type.
type Option func(*Type)

// Define defines the component type T. Saves know the type by name, so keep
// the name when you rename T, or use [Renamed].
//
// Every field of T must be one that can be saved, or be unexported and tagged
// `reprise:"transient"`. Mistakes in a definition stop the game from starting.
func Define[T any](name string, options ...Option) Type {
	var t Type
	spec := t.spec()
	spec.Name, spec.GoType, spec.Priority = name, reflect.TypeFor[T](), defaultPriority
	t.check(bus.CheckName("type name", name))
	for h, method := range hooks {
		if t.implements(method.iface) {
			name := fmt.Sprintf("%s.(*%s).%v", spec.GoType.PkgPath(), spec.GoType.Name(), Hook(h))
			spec.Hooks[h] = &erased.Hook[Context]{Name: name, Call: method.call}
		}
	}
	t.implements(reflect.TypeFor[erased.Rebuilder]())
	t.implements(reflect.TypeFor[erased.Vetoer]())
	for _, option := range options {
		option(&t)
	}
	if n := len(spec.Migrations); n > 0 && spec.Migrations[n-1].To != spec.GoType {
		t.check(fmt.Errorf("its last migration gives a %v", spec.Migrations[n-1].To))
	}
	return t
}

// implements reports whether the type has the one method of iface. A method of
// that name with another signature would never be called, so it is a mistake.
func (t *Type) implements(iface reflect.Type) bool {
	pointer, want := reflect.PointerTo(t.spec().GoType), byname.Sole(iface)
	if pointer.Implements(iface) {
		return true
	}
	if _, named := byname.Method(pointer, want.Name); named {
		t.check(fmt.Errorf("its method %s is a hook, and must be a %v", want.Name, want.Type))
	}
	return false
}

func (t *Type) check(err error) {
	if err != nil {
		t.spec().Errs = append(t.spec().Errs, fmt.Errorf("type %q (%v): %w", t.spec().Name, t.spec().GoType, err))
	}
}

// checkReceiver catches an option that was written for another type.
func checkReceiver[T any](t *Type, what string) {
	if got := reflect.TypeFor[T](); got != t.spec().GoType {
		t.check(fmt.Errorf("%s belongs to %v", what, got))
	}
}

// Priority places the type in the order of hooks and of listeners: lower goes
// first, and the default is 100. Ties go by registration order. Unloading and
// destruction run in reverse.
func Priority(priority int) Option {
	return func(t *Type) { t.spec().Priority = priority }
}

// PriorityIn overrides the type's priority for one hook.
func PriorityIn(hook Hook, priority int) Option {
	return func(t *Type) { put(&t.spec().PriorityIn, int(hook), priority) }
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// After puts the type after the named types, whatever their priorities. If a
// component of one of them fails, components of this type do not start.
func After(types ...string) Option {
	return func(t *Type) { t.spec().After = append(t.spec().After, types...) }
}

// Required stops boot if a component of the type fails.
func Required() Option {
	return func(t *Type) { t.spec().Required = true }
}

// Profile keeps the type's components, which must be global, in the profile:
// a file of its own that no load or new game resets.
func Profile() Option {
	return func(t *Type) { t.spec().Flags |= state.Profile }
}

// Unsaved keeps the type's components out of saves. A global one lives on
// through loads; a scene's is new at each visit, even if it was destroyed. They
// are still logged, so their fields must still be encodable.
func Unsaved() Option {
	return func(t *Type) { t.spec().Flags |= state.Unsaved }
}

// Renamed lets the type load records that were saved under former names.
func Renamed(formerNames ...string) Option {
	return func(t *Type) { t.spec().FormerNames = append(t.spec().FormerNames, formerNames...) }
}

// Defaults gives the values of fields that a saved record lacks, at any depth.
// Fields that it has are never mixed with them.
//
// T is the component's type, or any struct that the component holds. That is how
// the items of its slices and maps get defaults:
//
//	Define[Hero]("hero", Defaults(Hero{Lives: 3}), Defaults(Item{Wear: 100}))
//
// Where both give a field a value that is not zero, the outer one counts.
// T may also be an old shape that a [Migrate] takes.
func Defaults[T any](defaults T) Option {
	return func(t *Type) { t.spec().Defaults = append(t.spec().Defaults, &defaults) }
}

// Migrate adds a version to the type. A type starts at version 1; its first
// Migrate leads to version 2, its second to version 3, and the last must give
// the type itself. An old record runs through the chain from its own version.
func Migrate[Old, New any](convert func(Old) (New, error)) Option {
	return func(t *Type) {
		if n := len(t.spec().Migrations); n > 0 && t.spec().Migrations[n-1].To != reflect.TypeFor[Old]() {
			t.check(fmt.Errorf("its migration %d gives a %v, and the next takes a %v", n, t.spec().Migrations[n-1].To, reflect.TypeFor[Old]()))
		}
		t.spec().Migrations = append(t.spec().Migrations, erased.Migration{From: reflect.TypeFor[Old](), To: reflect.TypeFor[New](), Apply: func(types *codec.Catalog, defaults *codec.Defaults, data []byte) ([]byte, error) {
			var old Old
			if err := types.For(reflect.TypeFor[Old]()).Decode(data, &old, defaults); err != nil {
				return nil, err
			}
			converted, err := convert(old)
			if err != nil {
				return nil, err
			}
			return types.Encode(&converted)
		}})
	}
}
