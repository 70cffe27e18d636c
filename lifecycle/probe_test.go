package lifecycle_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// This file is the game that transcripts play: probes, which note every call
// that they get and do what the script's rules tell them.

var (
	ping    = bus.NewEvent[string]("probe", "ping")
	do      = bus.NewEvent[string]("probe", "do", bus.Open)
	order   = bus.NewCommand[string]("probe", "order")
	count   = bus.NewQuery[string, int]("probe", "count")
	dawn    = bus.NewSignal("probe", "dawn")
	setRule = bus.NewCommand[[2]string]("script", "rule")

	echo  = func(_ context.Context, in string) (string, error) { return in, nil }
	tasks = map[string]*lifecycle.Task[string, string]{
		"short": lifecycle.NewTask("short", echo).WithDeadline(5 * time.Second),
		"long":  lifecycle.NewTask("long", echo),
	}
)

// note gets each call: who got it, what it was, and any detail.
var note = func(_, _, _ string) {}

// script holds the rules in the game itself, so that a replay has them too.
type script struct {
	Rules map[string]string // "name call" -> actions
}

func (s *script) setRule(_ *lifecycle.Context, rule [2]string) error {
	s.Rules[rule[0]] = rule[1]
	return nil
}

func overhear[P any](event bus.Event[P]) lifecycle.Option {
	return lifecycle.On(event, func(_ *script, _ *lifecycle.Context, payload P) error {
		data, err := bus.Encode(payload)
		note("event", event.Topic(), string(data))
		return err
	})
}

var scriptType = lifecycle.Define[script]("script", lifecycle.Unsaved(), lifecycle.Priority(-1000),
	lifecycle.Handle(setRule, (*script).setRule),
	overhear(lifecycle.Failed), overhear(lifecycle.Started), overhear(lifecycle.PauseChanged), overhear(lifecycle.Absent),
	overhear(lifecycle.SceneProgress), overhear(lifecycle.SceneLeft), overhear(lifecycle.SceneReady), overhear(lifecycle.SceneFailed),
	overhear(lifecycle.SaveWritten), overhear(lifecycle.SaveLoaded), overhear(lifecycle.SaveFailed),
)

// probe is as many Go types as it has tags, since a game has one type for each definition.
type probe[Tag any] struct {
	Name string
	N    int
	Veto bool
	Owed lifecycle.Pending
}

type (
	first  struct{}
	second struct{}
	third  struct{}
	fourth struct{}
	fifth  struct{}
)

type ctx = *lifecycle.Context

func (p *probe[_]) Register(c ctx) error              { return p.got(c, "Register", "") }
func (p *probe[_]) Init(c ctx) error                  { return p.got(c, "Init", "") }
func (p *probe[_]) Restored(c ctx) error              { return p.got(c, "Restored", "") }
func (p *probe[_]) GlobalLoadCompleted(c ctx) error   { return p.got(c, "GlobalLoadCompleted", "") }
func (p *probe[_]) SceneRestoreCompleted(c ctx) error { return p.got(c, "SceneRestoreCompleted", "") }
func (p *probe[_]) Start(c ctx) error                 { return p.got(c, "Start", "") }
func (p *probe[_]) SceneReady(c ctx, s string) error  { return p.got(c, "SceneReady", s) }
func (p *probe[_]) Paused(c ctx) error                { return p.got(c, "Paused", "") }
func (p *probe[_]) Resumed(c ctx) error               { return p.got(c, "Resumed", "") }
func (p *probe[_]) GlobalSaveStarted(c ctx) error     { return p.got(c, "GlobalSaveStarted", "") }
func (p *probe[_]) BeforeSave(c ctx) error            { return p.got(c, "BeforeSave", "") }
func (p *probe[_]) Destroy(c ctx) error               { return p.got(c, "Destroy", "") }
func (p *probe[_]) VetoAutosave() bool                { return p.Veto }

func (p *probe[_]) SceneUnloading(c ctx, s string) error { return p.got(c, "SceneUnloading", s) }

// ticker is a probe that also ticks.
type ticker[Tag any] struct{ probe[Tag] }

func (t *ticker[_]) Tick(c ctx, dt time.Duration) error {
	return t.got(c, "Tick", fmt.Sprint(dt, " at ", c.GameTime()))
}

// anyProbe is a pointer to a probe or a ticker.
type anyProbe[T any] interface {
	*T
	got(c ctx, call, detail string) error
	act(c ctx, actions string) error
	fields() (name *string, n *int)
}

func (p *probe[_]) fields() (*string, *int) { return &p.Name, &p.N }

// probeKind makes one Go type's definition and components.
type probeKind struct {
	define func(name string, handlesRequests bool, options []lifecycle.Option) lifecycle.Type
	add    func(c ctx, name string, spawn bool)
}

var probeKinds = [][2]probeKind{kindsOf[first](), kindsOf[second](), kindsOf[third](), kindsOf[fourth](), kindsOf[fifth]()}

func kindsOf[Tag any]() [2]probeKind {
	return [2]probeKind{kindOf[probe[Tag]](), kindOf[ticker[Tag]]()}
}

func kindOf[T any, P anyProbe[T]]() probeKind {
	act := func(p *T, c ctx, actions string) error { return P(p).act(c, actions) }
	define := func(name string, handlesRequests bool, options []lifecycle.Option) lifecycle.Type {
		options = append(options,
			lifecycle.On(do, act),
			lifecycle.On(ping, func(p *T, c ctx, word string) error { return P(p).got(c, "hears", word) }),
			lifecycle.When(lifecycle.SystemsReady, func(p *T, c ctx) error { return P(p).got(c, "SystemsReady", "") }),
			lifecycle.When(dawn, func(p *T, c ctx) error { return P(p).got(c, "dawn", "") }),
		)
		for name, task := range tasks {
			options = append(options, lifecycle.OnDone(task, func(p *T, c ctx, _ string, err error) error {
				return errors.Join(P(p).got(c, "done", name), err)
			}))
		}
		if handlesRequests {
			options = append(options, lifecycle.Handle(order, act), lifecycle.Answer(count, func(p *T, c ctx, actions string) (int, error) {
				_, n := P(p).fields()
				return *n, act(p, c, actions)
			}))
		}
		return lifecycle.Define[T](name, options...)
	}
	return probeKind{define, func(c ctx, name string, spawn bool) {
		value := new(T)
		field, _ := P(value).fields()
		if *field = name; spawn {
			lifecycle.SpawnAs(c, idOf(name), value)
		} else {
			lifecycle.Register(c, idOf(name), value)
		}
	}}
}

// names lets a transcript show a SaveID as the name that it was made from.
var names = map[string]string{}

func idOf(name string) state.SaveID {
	id := state.IDFor(name)
	names[id.String()] = name
	return id
}

// got notes a call, and follows the rule for it.
func (p *probe[_]) got(c ctx, call, detail string) error {
	shown := detail
	if p.N != 0 {
		shown = strings.TrimSpace(fmt.Sprintf("%s (n=%d)", detail, p.N))
	}
	note(p.Name, call, shown)
	s, ok := lifecycle.First[script](c)
	if !ok {
		return nil
	}
	return p.act(c, cmp.Or(s.Rules[p.Name+" "+call+" "+detail], s.Rules[p.Name+" "+call]))
}

// act carries out actions, which are separated by semicolons.
func (p *probe[Tag]) act(c ctx, actions string) error {
	for action := range strings.SplitSeq(actions, ";") {
		verb, rest, _ := strings.Cut(strings.TrimSpace(action), " ")
		if err := p.perform(c, verb, rest); err != nil {
			return err
		}
	}
	return nil
}

func (p *probe[Tag]) perform(c ctx, verb, rest string) error {
	arg, more, _ := strings.Cut(rest, " ")
	switch verb {
	case "":
	case "add":
		p.N++
	case "fail":
		return errors.New("out of luck")
	case "panic":
		panic("out of bounds")
	case "raise": // raise WORD [NAME]
		if more != "" {
			ping.To(idOf(more)).Raise(c, arg)
		} else {
			ping.Raise(c, arg)
		}
	case "signal":
		dawn.Raise(c)
	case "send": // send TOPIC JSON
		c.Emit(bus.Message{Kind: bus.KindCommand, Topic: arg, Data: []byte(cmp.Or(more, "{}"))}, nil)
	case "ask":
		n, err := count.To(idOf(arg)).Ask(c, more)
		note(p.Name, "asks", fmt.Sprint(arg, ": ", n, " ", err))
	case "spawn", "register": // one of its own tag, which does not tick
		kindOf[probe[Tag]]().add(c, arg, verb == "spawn")
	case "destroy":
		c.Destroy(idOf(arg))
	case "move": // move NAME [SCENE]
		return c.Move(idOf(arg), more)
	case "look":
		if other, ok := lifecycle.RefTo[probe[Tag]](idOf(arg)).Get(c); ok {
			note(p.Name, "sees", fmt.Sprintf("%s with n=%d", other.Name, other.N))
		} else {
			note(p.Name, "sees", "no "+arg)
		}
	case "pause":
		c.Pause()
	case "resume":
		c.Resume()
	case "task":
		tasks[arg].Start(c, arg)
	case "timer": // timer WORD [after=D] [every=D] [real]
		o := parseOptions(more)
		lifecycle.Schedule(c, ping, arg, lifecycle.Timer{Name: arg, After: o.duration("after"), Every: o.duration("every"), Real: o.has("real")})
	case "cancel":
		c.CancelTimer(arg)
	case "defer":
		p.Owed = c.Defer()
	case "reply":
		c.Reply(p.Owed, p.N, nil)
	case "veto":
		p.Veto = arg != "off"
	case "draw":
		note(p.Name, "draws", fmt.Sprint(c.Rand().IntN(1000)))
	case "clock":
		note(p.Name, "reads", fmt.Sprint("real time ", c.Now(), ", game time ", c.GameTime()))
	case "fresh":
		note(p.Name, "is", fmt.Sprint("fresh: ", c.Fresh()))
	default:
		return fmt.Errorf("the script has an unknown action %q", verb)
	}
	return nil
}

// options are words of the form key or key=value.
type options map[string]string

func parseOptions(words string) options {
	o := options{}
	for word := range strings.FieldsSeq(words) {
		key, value, _ := strings.Cut(word, "=")
		o[key] = value
	}
	return o
}

func (o options) has(key string) bool {
	_, ok := o[key]
	return ok
}

func (o options) duration(key string) time.Duration {
	return must(time.ParseDuration(cmp.Or(o[key], "0")))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
