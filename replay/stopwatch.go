package replay

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/lifecycle"
)

// stopwatch divides the time of a step among the game's functions. It works on a copy of
// the game in which each function is wrapped, so the machine knows nothing of it.
type stopwatch struct {
	now func() time.Duration
	// functions has what each has cost in this step. The first stands for Reprise's own work.
	functions []Cost
	called    []int // the indexes of those that this step has reached
	running   int
	since     time.Duration
	depth     int // of calls into the game
}

const ownWork = 0

// start begins a step, and forgets all before it.
func (w *stopwatch) start() {
	for _, i := range w.called {
		w.functions[i].Calls, w.functions[i].Took = 0, 0
	}
	w.called, w.running, w.depth = append(w.called[:0], ownWork), ownWork, 0
	w.functions[ownWork].Calls = 1
	w.since = w.now()
}

// stop ends a step, and returns how long it took.
func (w *stopwatch) stop() (took time.Duration) {
	w.switchTo(ownWork)
	for _, i := range w.called {
		took += w.functions[i].Took
	}
	return took
}

func (w *stopwatch) switchTo(function int) {
	now := w.now()
	w.functions[w.running].Took += now - w.since
	w.running, w.since = function, now
}

// enter notes a call, and returns the function to go back to after it.
func (w *stopwatch) enter(function int) (caller int) {
	if w.depth++; w.depth > 1 {
		caller = w.running
	}
	if w.functions[function].Calls++; w.functions[function].Calls == 1 {
		w.called = append(w.called, function)
	}
	if function != w.running {
		w.switchTo(function)
	}
	return caller
}

func (w *stopwatch) leave(caller int) {
	w.depth--
	w.switchTo(caller)
}

// leaveTick lets the time run on until another function is called. Reading the
// clock costs more than a small Tick, and thousands of them may follow each other.
func (w *stopwatch) leaveTick() { w.depth-- }

// add returns the index of a function of a type. It is named as in a stack trace, less its package's folder.
func (w *stopwatch) add(typ, function string) int {
	name, _, _ := strings.Cut(function, "[") // a type argument may have a folder too
	cost := Cost{Type: typ, Function: strings.TrimSuffix(path.Base(name)+function[len(name):], "-fm")}
	if i := slices.Index(w.functions, cost); i >= 0 {
		return i
	}
	w.functions = append(w.functions, cost)
	return len(w.functions) - 1
}

// timed returns a stopwatch, and a copy of the game that works it.
func timed(game *lifecycle.Game, now func() time.Duration) (*stopwatch, *lifecycle.Game) {
	w, copied := &stopwatch{now: now, functions: []Cost{{Type: OwnWork}}}, *game
	copied.Types, copied.Setup, copied.Modules = w.timeTypes(game.Types), w.timeSetup(game.Setup), slices.Clone(game.Modules)
	for i, module := range game.Modules {
		copied.Modules[i].Types, copied.Modules[i].Setup = w.timeTypes(module.Types), w.timeSetup(module.Setup)
	}
	if build := erased.Open(&game.Scenes).Build; build.Call != nil {
		f := w.add(Builders, build.Name)
		erased.Open(&copied.Scenes).Build.Call = func(ctx *lifecycle.Context, types *codec.Catalog, scene string, data []byte) error {
			defer w.leave(w.enter(f))
			return build.Call(ctx, types, scene, data)
		}
	}
	return w, &copied
}

func (w *stopwatch) timeSetup(setup func(*lifecycle.Context) error) func(*lifecycle.Context) error {
	if setup == nil {
		return nil
	}
	f := w.add(Builders, erased.NameOf(setup))
	return func(ctx *lifecycle.Context) error {
		defer w.leave(w.enter(f))
		return setup(ctx)
	}
}

func (w *stopwatch) timeTypes(types []lifecycle.Type) []lifecycle.Type {
	types = slices.Clone(types)
	for i := range types {
		t := erased.Open(&types[i])
		w.timeHooks(t)
		w.timeHandlers(t)
	}
	return types
}

func (w *stopwatch) timeHooks(t *erased.Type[lifecycle.Context]) {
	for hook, code := range t.Hooks {
		if code == nil {
			continue
		}
		f, wrapped := w.add(t.Name, code.Name), *code
		t.Hooks[hook] = &wrapped
		wrapped.Call = func(value any, ctx *lifecycle.Context, scene string, dt time.Duration) error {
			if caller := w.enter(f); lifecycle.Hook(hook) == lifecycle.HookTick {
				defer w.leaveTick()
			} else {
				defer w.leave(caller)
			}
			return code.Call(value, ctx, scene, dt)
		}
	}
}

func (w *stopwatch) timeHandlers(t *erased.Type[lifecycle.Context]) {
	t.Handlers = slices.Clone(t.Handlers)
	for i := range t.Handlers {
		code := t.Handlers[i].Receiver
		f := w.add(t.Name, code.Name)
		t.Handlers[i].Receiver = &erased.Receiver[lifecycle.Context]{Name: code.Name, Call: func(value any, ctx *lifecycle.Context, payload any) (any, error) {
			defer w.leave(w.enter(f))
			return code.Call(value, ctx, payload)
		}}
	}
	answers, results := t.Answers, t.Results
	t.Answers, t.Results = map[string]*erased.Answer[lifecycle.Context]{}, map[string]*erased.Result[lifecycle.Context]{}
	for topic, code := range answers {
		f := w.add(t.Name, code.Name)
		t.Answers[topic] = &erased.Answer[lifecycle.Context]{Name: code.Name, Call: func(value any, ctx *lifecycle.Context, answer *bus.Message) error {
			defer w.leave(w.enter(f))
			return code.Call(value, ctx, answer)
		}}
	}
	for task, code := range results {
		f := w.add(t.Name, code.Name)
		t.Results[task] = &erased.Result[lifecycle.Context]{Name: code.Name, Call: func(value any, ctx *lifecycle.Context, types *codec.Catalog, output []byte, err error) error {
			defer w.leave(w.enter(f))
			return code.Call(value, ctx, types, output, err)
		}}
	}
}
