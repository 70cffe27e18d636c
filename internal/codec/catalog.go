package codec

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// Cases lists the types that one interface may hold, by name.
type Cases struct {
	of      reflect.Type
	types   map[string]reflect.Type
	renamed map[string]string // by the former name

	joined *atomic.Pointer[Catalog] // the last catalog that was made of lists which start with this one
}

// CasesOf lists the types of some values as the cases of I.
func CasesOf[I any](examples map[string]I) Cases {
	c := Cases{of: reflect.TypeFor[I](), types: map[string]reflect.Type{}, joined: new(atomic.Pointer[Catalog])}
	for name, example := range examples {
		c.types[name] = reflect.TypeOf(example)
	}
	return c
}

// Catalog holds the plans of one game, which depend on the cases that it lists.
// It is safe for concurrent use. A nil Catalog has no cases.
type Catalog struct {
	cases   map[reflect.Type]map[string]reflect.Type // by interface and name
	renamed map[reflect.Type]map[string]string       // the same for former names
	plans   sync.Map                                 // reflect.Type to *Plan
	mu      sync.Mutex                               // held while planning

	lists    []Cases  // that it was made of
	payloads sync.Map // reflect.Type to *Payload
}

// common has no cases. Every catalog shares its plans for types without interfaces.
var common Catalog

// NewCatalog joins lists of cases, of which several may be for one interface.
// The same lists give the same catalog again, with all that it has planned.
func NewCatalog(lists ...Cases) (*Catalog, error) {
	if len(lists) == 0 {
		return nil, nil
	}
	if lists[0].joined != nil {
		if c := lists[0].joined.Load(); c != nil && slices.EqualFunc(c.lists, lists, func(a, b Cases) bool { return a.joined == b.joined }) {
			return c, nil
		}
	}
	c := &Catalog{cases: map[reflect.Type]map[string]reflect.Type{}, renamed: map[reflect.Type]map[string]string{}, lists: slices.Clone(lists)}
	var errs []error
	for _, list := range lists {
		if list.of == nil || list.of.Kind() != reflect.Interface {
			errs = append(errs, fmt.Errorf("only an interface has cases, and %v is none: write state.CasesOf(map[string]YourInterface{...})", list.of))
			continue
		}
		if c.cases[list.of] == nil {
			c.cases[list.of], c.renamed[list.of] = map[string]reflect.Type{}, map[string]string{}
		}
		maps.Copy(c.renamed[list.of], list.renamed)
		for _, name := range slices.Sorted(maps.Keys(list.types)) {
			if err := addCase(c.cases[list.of], name, list.types[name]); err != nil {
				errs = append(errs, fmt.Errorf("the case %q of %v %w", name, list.of, err))
			}
		}
	}
	if errs == nil {
		lists[0].joined.Store(c)
	}
	return c, errors.Join(append(errs, c.checkRenamed(lists))...)
}

func addCase(known map[string]reflect.Type, name string, t reflect.Type) error {
	switch {
	case name == "" || strings.HasPrefix(name, "$") || !utf8.ValidString(name) || isGUID([]byte(name)):
		return errors.New(`needs another name, such as "sword": it may not be empty, start with $, or be a GUID`)
	case t == nil:
		return errors.New("is nil: give a value of its type, such as &Sword{}")
	case known[name] != nil && known[name] != t:
		return fmt.Errorf("is both %v and %v: rename one", known[name], t)
	}
	for other, same := range known {
		if same == t && other != name {
			return fmt.Errorf("is a %v, which is already the case %q", t, other)
		}
	}
	known[name] = t
	return nil
}

// For returns the plan for a type, in a game that lists no cases.
func For(t reflect.Type) *Plan { return common.For(t) }

// For returns the plan for a type.
func (c *Catalog) For(t reflect.Type) *Plan {
	if c == nil {
		c = &common
	}
	if p, known := c.plans.Load(t); known {
		return p.(*Plan)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	w := planner{catalog: c, seen: map[reflect.Type]*Plan{}}
	p := w.shape(t)
	w.finish()
	for t, p := range w.seen {
		c.plans.Store(t, p)
	}
	return p
}

// variant is one case of an interface.
type variant struct {
	name, key string // the key is the encoded name
	plan      *Plan
	direct    bool // it is shaped like a pointer, so it lies in the interface itself
}

// held returns the case that an interface holds and its place, or nil if the
// interface is nil or holds another type.
func (p *Plan) held(at place) (*variant, place) {
	c := p.byTab[*as[place](at)]
	if c == nil {
		return nil, place{}
	}
	return c, c.in(at)
}

// caseNamed takes former names too.
func (p *Plan) caseNamed(name string) *variant {
	i, found := slices.BinarySearchFunc(p.cases, Latest(p.renamed, name), func(c *variant, name string) int { return strings.Compare(c.name, name) })
	if !found {
		return nil
	}
	return p.cases[i]
}

func (p *Plan) caseNames() string {
	names := make([]string, len(p.cases))
	for i, c := range p.cases {
		names[i] = c.name
	}
	return strings.Join(names, ", ")
}

// UnknownCase is the error for a stored case that the game does not list.
type UnknownCase struct {
	Name string
	of   *Plan
}

func (e *UnknownCase) Error() string {
	return fmt.Sprintf("holds the case %.80q, which this build does not list for %v: it has %.300s", e.Name, e.of.typ, e.of.caseNames())
}
