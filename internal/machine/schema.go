package machine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/lifecycle"
)

// route says who gets the messages of one topic.
type route struct {
	bus.Declaration
	payload  erased.Payload
	json     *codec.Payload // for payload.GoType, from its first use
	spare    any            // the last payload, whose memory the next may take
	reserved bool           // it is in one of the machine's own domains
	internal bool           // only the machine's drivers and guests may send it

	builtin   func(payload any) (answer any, err error) // the machine's own handler, or nil
	handlers  []*erased.Receiver[lifecycle.Context]     // by kind index
	receivers roster

	foreign bool        // another process has declared it
	process string      // the guest or client that handles it
	forward func(i int) // leaves the step's i'th message to that process
}

// schema is a game, checked and indexed.
type schema struct {
	types      *codec.Catalog
	changes    changes
	firstScene string
	format1    bool // see Options
	kinds      []*kind
	byName     map[string]*kind // former names too
	byType     map[reflect.Type]*kind
	routes     map[string]*route
	tickRoute  *route
	received   []string // the game's own topics that have a handler or listener, sorted
	taskCode   map[string]*erased.Task
	scenes     *erased.Scenes[lifecycle.Context]
	slotShapes func() map[string]string // see [state.Slot]. It may run on any goroutine, and the map is shared
}

func newSchema(game *lifecycle.Game) (*schema, error) {
	s := &schema{
		byName: map[string]*kind{}, byType: map[reflect.Type]*kind{}, routes: map[string]*route{},
		received: []string{}, taskCode: map[string]*erased.Task{}, scenes: erased.Open(&game.Scenes),
	}
	for _, topic := range internalTopics {
		s.route(topic).internal = true
	}
	for _, event := range ownEvents {
		s.route(event.declared).payload = event.payload
	}
	s.tickRoute = s.routes[lifecycle.Tick.Topic()]

	s.changes, s.firstScene = changesOf(game), game.FirstScene
	var err error
	if s.types, err = catalog(game); err != nil {
		return nil, fmt.Errorf("game %q: %w", game.Name, err)
	}
	var errs []error
	if s.scenes.Data != nil {
		if err := s.types.Check(s.scenes.Data); err != nil {
			errs = append(errs, fmt.Errorf("its scenes' data: %w", err))
		}
	}
	for _, module := range modules(game) {
		for i := range module.Types {
			errs = append(errs, s.addKind(erased.Open(&module.Types[i])))
		}
	}
	goTypes := slices.Collect(maps.Keys(s.byType))
	for _, k := range s.kinds {
		if err := errors.Join(k.prepare(goTypes), s.connect(k)); err != nil {
			errs = append(errs, fmt.Errorf("type %q: %w", k.Name, err))
		}
	}
	errs = append(errs, s.checkPayloads(), s.checkChanges())
	if game.TickRate < 0 || game.TickRate > maxTickRate {
		errs = append(errs, fmt.Errorf("its TickRate is %d: want 1 to %d", game.TickRate, maxTickRate))
	}
	if err := cmp.Or(errors.Join(errs...), rankKinds(s.kinds)); err != nil {
		return nil, fmt.Errorf("game %q: %w", game.Name, err)
	}
	slices.Sort(s.received)
	s.slotShapes = sync.OnceValue(func() map[string]string { return s.describeRecords(game.Guests) })
	return s, nil
}

// Types returns the plans for the game's types.
func (s *schema) Types() *codec.Catalog { return s.types }

// catalog has the cases that a game and its modules list.
func catalog(game *lifecycle.Game) (*codec.Catalog, error) {
	var cases []codec.Cases
	for _, module := range modules(game) {
		cases = append(cases, module.Cases...)
		for i := range module.Changes {
			if renamed := erased.Open(&module.Changes[i]).Cases; renamed != nil {
				cases = append(cases, *renamed)
			}
		}
	}
	return codec.NewCatalog(cases...)
}

// versions returns the version of each type.
func (s *schema) versions() map[string]int {
	versions := make(map[string]int, len(s.kinds))
	for _, k := range s.kinds {
		versions[k.Name] = k.version()
	}
	for module, count := range s.changes.migrations {
		if count > 0 {
			versions[slotVersionName(module)] = count + 1
		}
	}
	return versions
}

// modules returns the game's modules, and then the game itself as one.
func modules(g *lifecycle.Game) []lifecycle.Module {
	return append(slices.Clone(g.Modules), lifecycle.Module{Name: g.Name, Types: g.Types, Cases: g.Cases, Setup: g.Setup, Changes: g.Changes})
}

func (s *schema) addKind(t *definition) error {
	if t.GoType == nil {
		return errors.New("one of its types is empty: make each with lifecycle.Define")
	}
	k := newKind(s, t)
	if other := s.byType[t.GoType]; other != nil {
		return fmt.Errorf("%v is defined twice, as %q and as %q", t.GoType, other.Name, t.Name)
	}
	for _, name := range append([]string{t.Name}, t.FormerNames...) {
		if other := s.byName[name]; other != nil {
			return fmt.Errorf("the type name %q is used by both %v and %v", name, other.GoType, t.GoType)
		}
		s.byName[name] = k
	}
	s.byType[t.GoType] = k
	s.kinds = append(s.kinds, k)
	return errors.Join(t.Errs...)
}

// connect enters a kind's handlers, events, tasks and dependencies.
func (s *schema) connect(k *kind) error {
	var errs []error
	for _, h := range k.Handlers {
		errs = append(errs, s.addHandler(k, h))
	}
	for _, d := range k.Raises {
		if d.Kind == bus.KindEvent {
			_, err := s.declare(d)
			errs = append(errs, err)
		}
	}
	for _, t := range k.Tasks {
		if other, taken := s.taskCode[t.Name]; taken && other != t {
			errs = append(errs, fmt.Errorf("two tasks are named %q", t.Name))
		}
		s.taskCode[t.Name] = t
	}
	for _, name := range k.After {
		if s.byName[name] == nil {
			errs = append(errs, fmt.Errorf("it comes after %q, which is not a type of this game", name))
			continue
		}
		k.needs = append(k.needs, s.byName[name])
	}
	return errors.Join(errs...)
}

// declare returns the route of a topic that the game uses.
func (s *schema) declare(d bus.Declaration) (*route, error) {
	switch r := s.routes[d.Topic]; {
	case isReserved(d.Topic) && d.Kind != bus.KindEvent:
		return nil, fmt.Errorf("the %v %s is built in, or in a reserved domain (%s), so a game cannot handle it", d.Kind, d.Topic, strings.Join(reservedDomains, ", "))
	case isReserved(d.Topic) && r == nil:
		return nil, fmt.Errorf("%s is in a reserved domain (%s)", d.Topic, strings.Join(reservedDomains, ", "))
	case r != nil && (r.Kind != d.Kind || r.Access != d.Access || r.Latches != d.Latches):
		return nil, fmt.Errorf("%s is declared twice, in different ways", d.Topic)
	}
	return s.route(d), nil
}

// route returns the route of a topic, which it adds if there is none.
func (s *schema) route(d bus.Declaration) *route {
	if s.routes[d.Topic] == nil {
		s.routes[d.Topic] = &route{Declaration: d, reserved: isReserved(d.Topic), receivers: roster{order: byPriority}}
	}
	return s.routes[d.Topic]
}

func (s *schema) addHandler(k *kind, h erased.Handler[lifecycle.Context]) error {
	r, err := s.declare(h.Declaration)
	if err != nil {
		return err
	}
	if r.payload.GoType != nil && r.payload.GoType != h.Payload.GoType {
		return fmt.Errorf("%s is declared with two payloads, %v and %v", h.Topic, r.payload.GoType, h.Payload.GoType)
	}
	if r.handlers == nil {
		r.handlers = make([]*erased.Receiver[lifecycle.Context], len(s.kinds))
		if !r.reserved {
			s.received = append(s.received, r.Topic)
		}
	}
	for i, other := range r.handlers {
		if other != nil && (i == k.index || h.Kind != bus.KindEvent) {
			return fmt.Errorf("the %v %s already has a handler in type %q", h.Kind, h.Topic, s.kinds[i].Name)
		}
	}
	r.payload, r.handlers[k.index] = h.Payload, h.Receiver
	k.routes = append(k.routes, r)
	if r.Latches {
		k.signals = append(k.signals, r)
	}
	return nil
}
