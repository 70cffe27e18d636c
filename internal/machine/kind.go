package machine

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type definition = erased.Type[lifecycle.Context]

// byPriority stands for a hook where the order of message delivery is meant.
const byPriority lifecycle.Hook = erased.Hooks

// kind is a component type as one machine uses it.
type kind struct {
	*definition
	schema   *schema
	plan     *codec.Plan
	defaults *codec.Defaults
	reach    codec.Reach
	index    int
	rank     [byPriority + 1]rank
	needs    []*kind
	routes   []*route
	signals  []*route // those of routes that latch
	rebuilds bool
	vetoes   bool
	members  roster
	readers  kindReaders
	failed   int // members that have failed
}

func newKind(s *schema, t *definition) *kind {
	k := &kind{definition: t, schema: s, plan: s.types.For(t.GoType), index: len(s.kinds), members: roster{order: byPriority}}
	k.reach = k.plan.Reach()
	_, k.rebuilds = k.new().(erased.Rebuilder)
	_, k.vetoes = k.new().(erased.Vetoer)
	return k
}

func (k *kind) new() any     { return reflect.New(k.GoType).Interface() }
func (k *kind) version() int { return len(k.Migrations) + 1 }

// decode makes a new value from a record of this or an earlier version.
func (k *kind) decode(r *state.Record) (value any, err error) {
	defer recoverInto(&err)
	if err := k.checkVersion(r.Version); err != nil {
		return nil, err
	}
	data, err := k.migrate(r, k.version())
	if err != nil {
		return nil, err
	}
	value = k.new()
	return value, k.fill(value, data)
}

// migrate returns a record's state as a version has it, unless the record is past that.
func (k *kind) migrate(r *state.Record, to int) (data []byte, err error) {
	data = r.State
	for v := max(r.Version, 1); v < to; v++ {
		if data, err = k.Migrations[v-1].Apply(k.schema.types, k.defaults, data); err != nil {
			return nil, fmt.Errorf("migrating from version %d to %d: %w", v, v+1, err)
		}
	}
	return data, nil
}

// versionTypes returns the Go type of each version, from the first.
func (k *kind) versionTypes() (types []reflect.Type) {
	for _, m := range k.Migrations {
		types = append(types, m.From)
	}
	return append(types, k.GoType)
}

// versionOf returns the version that a Go type is of the kind, or 0.
func (k *kind) versionOf(t reflect.Type) int {
	if t == k.GoType {
		return k.version()
	}
	return slices.IndexFunc(k.Migrations, func(m erased.Migration) bool { return m.From == t }) + 1
}

// fill decodes state of this version into a zero value.
func (k *kind) fill(value any, data []byte) (err error) {
	defer recoverInto(&err)
	err = k.plan.Decode(data, value, k.defaults)
	if r, ok := value.(erased.Rebuilder); ok && err == nil {
		r.Rebuild()
	}
	return err
}

// appendState appends the state of a value.
func (k *kind) appendState(buf []byte, value any) (_ []byte, err error) {
	defer recoverInto(&err) // the type may have a marshaler of its own
	if k.schema.format1 {
		data, err := k.schema.types.EncodeFormat1(value)
		return append(buf, data...), err
	}
	return k.plan.Append(buf, value)
}

// prepare checks every type whose values the kind stores, and takes in its defaults.
func (k *kind) prepare(components []reflect.Type) (err error) {
	types := k.schema.types
	k.defaults, err = types.NewDefaults(k.Defaults...)
	errs := []error{types.Check(k.GoType, components...), err}
	for _, value := range k.Defaults {
		t := reflect.TypeOf(value).Elem()
		if !slices.ContainsFunc(k.versionTypes(), func(version reflect.Type) bool { return types.For(version).Stores(t) }) {
			errs = append(errs, fmt.Errorf("its defaults' value belongs to %v, and %v holds no such struct", t, k.GoType))
		}
	}
	for _, m := range k.Migrations {
		errs = append(errs, types.Check(m.From))
	}
	for _, t := range k.Tasks {
		errs = append(errs, types.Check(t.In), types.Check(t.Out))
	}
	return errors.Join(errs...)
}

func (k *kind) checkVersion(saved int) error {
	if saved > k.version() {
		return fmt.Errorf("type %q was saved at version %d, and this build has version %d: use the newer build", k.Name, saved, k.version())
	}
	return nil
}

// rank places a kind among the others. A kind that must follow one of higher
// priority takes that priority and goes one deeper.
type rank struct{ priority, depth int }

func (r rank) compare(other rank) int {
	if r.priority != other.priority {
		return cmp.Compare(r.priority, other.priority)
	}
	return cmp.Compare(r.depth, other.depth)
}

// rankKinds turns priorities and dependencies into one rank per kind and hook.
func rankKinds(kinds []*kind) error {
	ranked := map[*kind]bool{}
	var visit func(k *kind, path []string) error
	visit = func(k *kind, path []string) error {
		if at := slices.Index(path, k.Name); at >= 0 {
			return fmt.Errorf("types depend on each other in a cycle: %s", strings.Join(append(path[at:], k.Name), " -> "))
		}
		if ranked[k] {
			return nil
		}
		for h := range k.rank {
			priority, overridden := k.PriorityIn[h]
			if !overridden {
				priority = k.Priority
			}
			k.rank[h] = rank{priority: priority}
		}
		for _, need := range k.needs {
			if err := visit(need, append(path, k.Name)); err != nil {
				return err
			}
			for h, before := range need.rank {
				if before.compare(k.rank[h]) >= 0 {
					k.rank[h] = rank{before.priority, before.depth + 1}
				}
			}
		}
		ranked[k] = true
		return nil
	}
	for _, k := range kinds {
		if err := visit(k, nil); err != nil {
			return err
		}
	}
	return nil
}
