package lifecycle_test

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"strconv"
	"strings"

	"github.com/reprise/reprise/lifecycle"
)

// build is a game of probes, as a transcript declares it.
type build struct {
	types    []lifecycle.Type
	kinds    map[string]probeKind
	scenes   map[string][]string // the globals are under ""
	first    string
	rules    map[string]string
	settings options
}

func (b *build) declare(verb, arg, more string) {
	if verb == "build" {
		*b = build{}
		return
	}
	if b.kinds == nil {
		b.kinds, b.scenes = map[string]probeKind{}, map[string][]string{}
	}
	switch verb {
	case "type":
		b.declareType(arg, parseOptions(more))
	case "global":
		b.scenes[""] = strings.Fields(arg + " " + more)
	case "scene":
		b.scenes[arg], b.first = strings.Fields(more), cmp.Or(b.first, arg)
	case "game":
		b.settings = parseOptions(arg + " " + more)
	}
}

func (b *build) setRule(call, actions string) {
	if b.rules == nil {
		b.rules = map[string]string{}
	}
	b.rules[call] = actions
}

func (b *build) declareType(name string, o options) {
	var with []lifecycle.Option
	for key, option := range map[string]lifecycle.Option{"required": lifecycle.Required(), "profile": lifecycle.Profile(), "unsaved": lifecycle.Unsaved()} {
		if o.has(key) {
			with = append(with, option)
		}
	}
	if o.has("priority") {
		with = append(with, lifecycle.Priority(must(strconv.Atoi(o["priority"]))))
	}
	if o.has("after") {
		with = append(with, lifecycle.After(o["after"]))
	}
	for hook := range lifecycle.HookDestroy + 1 {
		if o.has(hook.String()) {
			with = append(with, lifecycle.PriorityIn(hook, must(strconv.Atoi(o[hook.String()]))))
		}
	}
	kind := probeKinds[len(b.types)][0]
	if o.has("ticks") {
		kind = probeKinds[len(b.types)][1]
	}
	b.kinds[name], b.types = kind, append(b.types, kind.define(name, len(b.types) == 0, with))
}

func (b *build) game() *lifecycle.Game {
	if len(b.types) == 0 {
		b.declare("type", "thing", "")
	}
	rules, scenes, kinds := maps.Clone(b.rules), maps.Clone(b.scenes), maps.Clone(b.kinds)
	register := func(c ctx, members []string) error {
		for _, member := range members {
			if member == "FAIL" {
				return errors.New("the builder gave up")
			}
			name, kind, _ := strings.Cut(member, ":")
			kinds[cmp.Or(kind, "thing")].add(c, name, false)
		}
		return nil
	}
	load := func(ctx context.Context, scene string) ([]string, error) {
		if scenes[scene] == nil {
			return nil, fs.ErrNotExist
		}
		lifecycle.Progress(ctx, 0.5)
		return scenes[scene], nil
	}
	return &lifecycle.Game{
		Name: "probes", Types: append([]lifecycle.Type{scriptType}, b.types...), FirstScene: b.first,
		TickRate: 10, AutosaveEvery: b.settings.duration("autosave"),
		Scenes: lifecycle.LoadedScenes(load, func(c ctx, _ string, members []string) error { return register(c, members) }),
		Setup: func(c ctx) error {
			s := &script{Rules: map[string]string{}}
			maps.Copy(s.Rules, rules)
			lifecycle.Register(c, idOf("script"), s)
			return register(c, scenes[""])
		},
	}
}
