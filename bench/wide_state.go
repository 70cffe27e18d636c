package main

import (
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/bench/vault"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

var stateFeatures = []feature{
	{"slice", "item", 10_000, held(vault.Plain)},
	{"interfaces", "item", 10_000, held(vault.Boxed)},
	{"map", "item", 10_000, held(vault.ByName)},
	{"pointers", "item", 10_000, held(vault.Ring)},
	{"migration", "component", 10_000, migration},
	{"answer", "item", 2000, largeAnswer},
	{"watchers", "watcher", 30, manyWatchers},
}

// held times a component that holds many things in one way.
func held(kind vault.Kind) func(*laps, int) {
	return func(t *laps, n int) {
		node, ctx := t.open(vault.Game(kind, n)), t.context()
		t.time("100 small changes", goAPI, repeated(100, func() { check(vault.Polish.Call(ctx, node, n/2)) }))
		t.time("100 that are undone", goAPI, repeated(100, func() {
			expect("the command is refused", errors.Is(vault.Polish.Call(ctx, node, -1), bus.ErrRefused), true)
		}))
		t.saveAndLoad(node, "slot")
		t.verify(node)
	}
}

// veteran is what an update makes of a monster.
type veteran struct {
	Name  string
	Level int
}

func migration(t *laps, n int) {
	old := t.open(horde.Game(n))
	old.save(t.trial, "old")
	check(old.Close())

	updated := horde.Game(n)
	updated.Types[1] = lifecycle.Define[veteran]("monster",
		lifecycle.Migrate(func(m horde.Monster) (veteran, error) { return veteran{m.Name, 1}, nil }))
	updated.Changes = []lifecycle.Change{lifecycle.MigrateSlot("promote", func(slot *lifecycle.Slot) error {
		for _, v := range lifecycle.Take[veteran](slot, "monster") {
			v.State.Level++
			lifecycle.Put(slot, "monster", v)
		}
		return nil
	})}
	var node node
	t.time("continue after an update", goAPI, func() { node = t.openWith(updated, reprise.Options{Dir: old.dir}) })
	t.time("load an old slot", goAPI, func() { node.load(t.trial, "old") })
	check(node.View(func(ctx *lifecycle.Context) {
		v, _ := lifecycle.RefTo[veteran](horde.ID(n - 1)).Get(ctx)
		expect("the level after both migrations", v.Level, 2)
	}))
	t.verify(node)
}

// watchChanges times changes to a vault, each of which every watcher has seen before the next.
func (t *laps) watchChanges(what, via string, n node, watchers ...bus.Watcher) {
	ctx, shine := t.context(), must(vault.List.Call(t.context(), n, bus.None{}))[0].Shine
	var awaits []func()
	for _, w := range watchers {
		next, stop := iter.Pull2(vault.List.Watch(ctx, w, bus.None{}))
		defer stop()
		awaits = append(awaits, func() {
			seen, err, _ := next()
			check(err)
			expect("the watcher has the change", seen.Answer[0].Shine, shine)
		})
	}
	awaitAll := func() {
		var all sync.WaitGroup
		for _, await := range awaits {
			all.Go(await)
		}
		all.Wait()
	}
	awaitAll()
	t.time(what, via, repeated(20, func() {
		check(vault.Polish.Call(ctx, n, 0))
		shine++
		awaitAll()
	}))
}

func largeAnswer(t *laps, n int) {
	node := t.open(vault.Game(vault.Plain, n))
	t.watchChanges("20 changes, watched", goAPI, node, node)
	t.watchChanges("20 changes, watched by a Go client", overNATS, node, t.connect(node.URL()))
	t.verify(node)
}

func manyWatchers(t *laps, n int) {
	node, clients := t.open(vault.Game(vault.Plain, 100)), make([]bus.Watcher, n)
	for i := range clients {
		clients[i] = t.connect(node.URL())
	}
	t.watchChanges("20 changes, watched by each", goAPI, node, slices.Repeat([]bus.Watcher{node}, n)...)
	t.watchChanges("20 changes, watched by each Go client", overNATS, node, clients...)
	t.verify(node)
}
