package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
)

// kind is a Type as one machine uses it.
type kind struct {
	*Type
	index    int
	rank     [hookCount + 1]rank
	needs    []*kind
	routes   []*route
	signals  []*route // those of routes that latch
	rebuilds bool
	vetoes   bool
	members  roster
	failed   int // members that have failed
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

// route says who gets the messages of one topic.
type route struct {
	bus.Declaration
	payload   payloadType
	spare     any           // the last payload, whose memory the next may take
	builtin   builtinFunc   // the machine's own handler, or nil
	internal  bool          // only the machine's drivers and guests may send it
	handlers  []handlerFunc // by kind index
	receivers roster
	process   string // the guest or client that handles it, if not this machine
	foreign   bool   // another process has declared it
}

// schema is a Game, checked and indexed.
type schema struct {
	kinds   []*kind
	byName  map[string]*kind // former names too
	byType  map[reflect.Type]*kind
	routes  map[string]*route
	runners map[string]*runner
}

// reservedDomains hold the machine's own topics.
var reservedDomains = []string{"lifecycle", "scene", "save", "record"}

func isReserved(topic string) bool {
	domain, _, _ := strings.Cut(topic, ".")
	return slices.Contains(reservedDomains, domain)
}

func newSchema(game *Game) (*schema, error) {
	s := &schema{byName: map[string]*kind{}, byType: map[reflect.Type]*kind{}, routes: builtinRoutes(), runners: map[string]*runner{}}
	var errs []error
	for _, module := range game.modules() {
		for i := range module.Types {
			errs = append(errs, s.addKind(&module.Types[i]))
		}
	}
	goTypes := make([]reflect.Type, len(s.kinds))
	for i, k := range s.kinds {
		goTypes[i] = k.goType
	}
	for _, k := range s.kinds {
		if err := errors.Join(codec.Check(k.goType, goTypes...), s.connect(k)); err != nil {
			errs = append(errs, fmt.Errorf("type %q: %w", k.name, err))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return s, s.rankKinds()
}

// versions returns the version of each type.
func (s *schema) versions() map[string]int {
	versions := make(map[string]int, len(s.kinds))
	for _, k := range s.kinds {
		versions[k.name] = k.version()
	}
	return versions
}

// modules returns the game's modules, and then the game itself as one.
func (g *Game) modules() []Module {
	return append(slices.Clone(g.Modules), Module{g.Name, g.Types, g.Setup})
}

func (s *schema) addKind(t *Type) error {
	if t.goType == nil {
		return errors.New("one of its types is empty: make each with lifecycle.Define")
	}
	k := &kind{Type: t, index: len(s.kinds), members: roster{order: byPriority}}
	_, k.rebuilds = t.newValue().(rebuilder)
	_, k.vetoes = t.newValue().(vetoer)
	if other := s.byType[t.goType]; other != nil {
		return fmt.Errorf("%v is defined twice, as %q and as %q", t.goType, other.name, t.name)
	}
	for _, name := range append([]string{t.name}, t.formerNames...) {
		if other := s.byName[name]; other != nil {
			return fmt.Errorf("the type name %q is used by both %v and %v", name, other.goType, t.goType)
		}
		s.byName[name] = k
	}
	s.byType[t.goType] = k
	s.kinds = append(s.kinds, k)
	return errors.Join(t.errs...)
}

// connect enters a kind's handlers, events, tasks and dependencies.
func (s *schema) connect(k *kind) error {
	var errs []error
	for _, h := range k.handlers {
		errs = append(errs, s.addHandler(k, h))
	}
	for _, d := range k.raises {
		if d.Kind == bus.KindEvent {
			_, err := s.declare(d)
			errs = append(errs, err)
		}
	}
	for _, t := range k.runners {
		if other, taken := s.runners[t.name]; taken && other != t {
			errs = append(errs, fmt.Errorf("two tasks are named %q", t.name))
		}
		s.runners[t.name] = t
	}
	for _, name := range k.dependsOn {
		if s.byName[name] == nil {
			errs = append(errs, fmt.Errorf("it comes after %q, which is not a type of this game", name))
			continue
		}
		k.needs = append(k.needs, s.byName[name])
	}
	return errors.Join(errs...)
}

func (s *schema) declare(d bus.Declaration) (*route, error) {
	r := s.routes[d.Topic]
	switch {
	case r == nil && isReserved(d.Topic):
		return nil, fmt.Errorf("%s is in a reserved domain (%s)", d.Topic, strings.Join(reservedDomains, ", "))
	case r == nil:
		r = newRoute(d)
		s.routes[d.Topic] = r
	case r.Kind != d.Kind || r.Access != d.Access || r.Latches != d.Latches:
		return nil, fmt.Errorf("%s is declared twice, in different ways", d.Topic)
	}
	return r, nil
}

func newRoute(d bus.Declaration) *route {
	return &route{Declaration: d, receivers: roster{order: byPriority}}
}

func (s *schema) addHandler(k *kind, h handler) error {
	r, err := s.declare(h.Declaration)
	if err != nil {
		return err
	}
	if r.payload.goType != nil && r.payload.goType != h.payload.goType {
		return fmt.Errorf("%s is declared with two payloads, %v and %v", h.Topic, r.payload.goType, h.payload.goType)
	}
	if r.builtin != nil && h.Kind != bus.KindEvent {
		return fmt.Errorf("the %v %s is built in, and can have no second handler", h.Kind, h.Topic)
	}
	if r.handlers == nil {
		r.handlers = make([]handlerFunc, len(s.kinds))
	}
	for i, other := range r.handlers {
		if other != nil && (i == k.index || h.Kind != bus.KindEvent) {
			return fmt.Errorf("the %v %s already has a handler in type %q", h.Kind, h.Topic, s.kinds[i].name)
		}
	}
	r.payload, r.handlers[k.index] = h.payload, h.call
	k.routes = append(k.routes, r)
	if r.Latches {
		k.signals = append(k.signals, r)
	}
	return nil
}

// rankKinds turns priorities and dependencies into one rank per kind and hook.
func (s *schema) rankKinds() error {
	ranked := map[*kind]bool{}
	var visit func(k *kind, path []string) error
	visit = func(k *kind, path []string) error {
		if at := slices.Index(path, k.name); at >= 0 {
			return fmt.Errorf("types depend on each other in a cycle: %s", strings.Join(append(path[at:], k.name), " -> "))
		}
		if ranked[k] {
			return nil
		}
		for h := range k.rank {
			priority, overridden := k.priorityIn[Hook(h)]
			if !overridden {
				priority = k.priority
			}
			k.rank[h] = rank{priority: priority}
		}
		for _, need := range k.needs {
			if err := visit(need, append(path, k.name)); err != nil {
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
	for _, k := range s.kinds {
		if err := visit(k, nil); err != nil {
			return err
		}
	}
	return nil
}
