package main

import (
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

const savedMonsters = 100_000

var saveRows = []row{
	{"save-first", "100,000 components to a new slot, until durable", milliseconds, 2, func(t *trial) []side {
		w, slots := t.openWorld(savedMonsters), 0
		return []side{ours(func(t *trial) float64 {
			slots++
			slot := fmt.Sprint("slot-", slots)
			took := timed(func() { w.save(t, slot) })
			w.expectSaved(t, slot)
			return millis(took)
		}), w.writing(gobCodec), w.writing(standardJSON), w.writing(goccyJSON)}
	}},
	{"save-again", "The same slot after 1% changed", milliseconds, 6, func(t *trial) []side {
		w := t.openSavedWorld(savedMonsters)
		return []side{ours(func(t *trial) float64 {
			w.change()
			return millis(timed(func() { w.save(t, "slot") }))
		}), w.writing(gobCodec), w.writing(standardJSON), w.writing(goccyJSON)}
	}},
	{"save-pause", "How long that save holds the loop", milliseconds, 1.5, func(t *trial) []side {
		w := t.openSavedWorld(savedMonsters)
		return []side{ours(func(t *trial) float64 {
			w.change()
			return millis(w.longestHold(func() { w.save(t, "slot") }))
		}), peer("A deep copy, written by hand", w.copying)}
	}},
	{"load", "That slot into live components", milliseconds, 1, func(t *trial) []side {
		w := t.openSavedWorld(savedMonsters)
		return []side{
			ours(func(t *trial) float64 { return millis(w.expectSaved(t, "slot")) }),
			w.reading(t, gobCodec), w.reading(t, standardJSON), w.reading(t, goccyJSON),
		}
	}},
}

// world is a running game of horde, and a model of what its monsters should be.
type world struct {
	node
	model   []entry
	orders  []horde.Order
	changes int
}

// entry is a component in the peer's file.
type entry struct {
	ID state.SaveID
	horde.Monster
}

func entries(n int) (all []entry) {
	for i, m := range horde.Monsters(n) {
		all = append(all, entry{horde.ID(i), m})
	}
	return all
}

func (t *trial) openWorld(n int) *world {
	return &world{node: t.open(horde.Game(n)), model: entries(n), orders: horde.Orders(n/100, n)}
}

// openSavedWorld returns a world that is saved to "slot", and checks at the
// end of the trial that the slot holds every change.
func (t *trial) openSavedWorld(n int) *world {
	w := t.openWorld(n)
	w.save(t, "slot")
	t.cleanup(func() { try(t.quick, func(t *trial) { w.expectSaved(t, "slot") }) })
	return w
}

// change moves one monster in a hundred, and others at each call.
func (w *world) change() {
	for i := range w.orders {
		o := &w.orders[i]
		o.Monster = (100*i + w.changes) % len(w.model)
		o.To = w.model[o.Monster].ID
		w.model[o.Monster].Apply(o.Motion)
	}
	w.changes++
	w.play(commands(w.orders), len(w.orders))
}

func (n node) save(t *trial, slot string) {
	check(lifecycle.WriteSave.Call(t.context(), n, lifecycle.SaveRequest{Slot: slot}))
	check(n.Sync())
}

func (n node) load(t *trial, slot string) {
	check(lifecycle.LoadSave.Call(t.context(), n, lifecycle.SlotRequest{Slot: slot}))
	check(n.Sync())
}

// expectSaved disturbs the game, loads a slot, and compares every monster with
// the model. It returns how long the load took.
func (w *world) expectSaved(t *trial, slot string) time.Duration {
	w.play(commands(w.orders), len(w.orders))
	took := timed(func() { w.load(t, slot) })
	check(w.View(func(ctx *lifecycle.Context) {
		expect("monsters loaded", lifecycle.Count[horde.Monster](ctx), len(w.model))
		for i := range w.model {
			m, _ := lifecycle.RefTo[horde.Monster](w.model[i].ID).Get(ctx)
			expect("the loaded monster is the saved one", reflect.DeepEqual(m, &w.model[i].Monster), true)
		}
	}))
	return took
}

// longestHold returns the longest time for which a caller could not reach the game during work.
func (n node) longestHold(work func()) (longest time.Duration) {
	timed(func() {
		var probing sync.WaitGroup
		defer probing.Wait()
		done := make(chan struct{})
		defer close(done)
		last := time.Now()
		probing.Go(func() {
			for finished := false; !finished; {
				select {
				case <-done:
					finished = true
				case <-time.After(100 * time.Microsecond):
				}
				check(n.View(func(*lifecycle.Context) {}))
				longest, last = max(longest, time.Since(last)), time.Now()
			}
		})
		work()
	})
	return longest
}
