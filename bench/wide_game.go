package main

import (
	"fmt"
	"time"

	"github.com/reprise/reprise/bench/lab"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

var gameFeatures = []feature{
	{"component", "byte", 1_000_000, oneLargeComponent},
	{"scenes", "scene", 100, manyScenes},
	{"timers", "timer", 10_000, manyTimers},
	{"tasks", "task", 1000, func(t *laps, n int) {
		node := t.open(lab.Game(0, 0))
		t.time("start and finish", goAPI, func() { node.do(t, lab.Tasks, n); node.awaitDone(t, n) })
		t.verify(node)
	}},
	{"churn", "component", 100_000, churn},
	{"chain", "event", 10_000, func(t *laps, n int) {
		node := t.open(lab.Game(0, 0))
		t.time("raise", goAPI, func() { node.do(t, lab.Chain, n); node.awaitDone(t, n) })
		middle := fmt.Sprint(node.Status().Seq - uint64(n/2))
		t.verify(node)
		t.tool("replay", "why", node.dir, middle)
	}},
	{"slots", "slot", 100, manySlots},
}

// do sends one of the lab's commands, and waits for the disk.
func (n node) do(t *laps, command bus.Command[int], size int) {
	check(command.Call(t.context(), n, size))
	check(n.Sync())
}

// awaitDone waits until the lab has handled that many things.
func (n node) awaitDone(t *laps, want int) {
	for ctx := t.context(); must(lab.Done.Call(ctx, n, bus.None{})) != want; {
		time.Sleep(time.Millisecond)
	}
}

func (t *laps) saveAndLoad(n node, slot string) {
	before := n.Status().Components
	t.time("save", goAPI, func() { n.save(t.trial, slot) })
	t.time("load", goAPI, func() { n.load(t.trial, slot) })
	expect("components after the load", n.Status().Components, before)
}

// verify quits a game, and times the replay of its log.
func (t *laps) verify(n node) {
	expect("failures", n.Status().Failures, 0)
	t.time("quit", goAPI, func() { check(n.Close()) })
	t.time("verify", goAPI, func() { verify(t.trial, n.game, n.dir, replay.VerifyOptions{}) })
	t.time("verify, deep", goAPI, func() { verify(t.trial, n.game, n.dir, replay.VerifyOptions{Deep: true}) })
}

func oneLargeComponent(t *laps, size int) {
	node, tiles := t.open(lab.Game(0, 0)), size/lab.TileSize
	t.time("grow", goAPI, func() { node.do(t, lab.Grow, tiles) })
	t.saveAndLoad(node, "before")
	t.time("20 small changes", goAPI, func() {
		for i := range 20 {
			node.do(t, lab.Dig, i*tiles/20)
		}
	})
	node.save(t.trial, "after")
	end := fmt.Sprint(node.Status().Seq)
	t.verify(node)
	t.tool("replay", "state", node.dir, "--at", end, "--json")
	t.tool("replay", "blame", node.dir, "--id", lab.ID.String(), "--json")
	t.run(slotCommands(t.trial, node.dir, lab.ID, ".Tiles[1].Height")...)
}

func manyScenes(t *laps, n int) {
	node, ctx := t.open(lab.Game(0, n)), t.context()
	each := func(command bus.Command[lifecycle.SceneRequest], scenes int) func() {
		return func() {
			for i := range scenes {
				check(command.Call(ctx, node, lifecycle.SceneRequest{Scene: lab.Scene(i)}))
			}
		}
	}
	t.time("visit each", goAPI, each(lifecycle.LoadScene, n))
	t.time("add each", goAPI, each(lifecycle.AddScene, n-1))
	t.saveAndLoad(node, "slot")
	t.time("remove each", goAPI, each(lifecycle.RemoveScene, n-1))
	t.verify(node)
}

func manyTimers(t *laps, n int) {
	node := t.open(lab.Game(0, 0))
	pause := func(paused bool) {
		check(lifecycle.Pause.Call(t.context(), node, lifecycle.PauseRequest{Paused: paused}))
	}
	pause(true)
	t.time("set", goAPI, func() { node.do(t, lab.Timers, n) })
	t.time("replace", goAPI, func() { node.do(t, lab.Timers, n) })
	t.time("save", goAPI, func() { node.save(t.trial, "slot") })
	t.time("fire", goAPI, func() { pause(false); node.awaitDone(t, n) })
	t.time("load and fire", goAPI, func() { node.load(t.trial, "slot"); node.awaitDone(t, n) })
	t.verify(node)
}

// churn replaces a population of a tenth of n, ten times over.
func churn(t *laps, n int) {
	const perStep = 100
	node := t.open(lab.Game(0, 0))
	node.do(t, lab.Breed, n/10)
	t.time("destroy and spawn", goAPI, func() { node.play([]bus.Message{must(lab.Churn.Message(perStep))}, n/perStep) })
	t.time("hear a broadcast", goAPI, func() { node.do(t, lab.Shout, 10) })
	t.saveAndLoad(node, "slot")
	t.verify(node)
}

func manySlots(t *laps, n int) {
	node, ctx := t.open(lab.Game(0, 0)), t.context()
	node.do(t, lab.Breed, 100)
	each := func(do func(slot string)) func() {
		return func() {
			for i := range n {
				do(fmt.Sprint("slot ", i))
			}
		}
	}
	t.time("save each", goAPI, each(func(slot string) { node.save(t.trial, slot) }))
	t.time("load each", goAPI, each(func(slot string) { node.load(t.trial, slot) }))
	t.time("list all", goAPI, func() {
		expect("slots listed", len(must(lifecycle.ListSaves.Call(ctx, node, lifecycle.ListRequest{}))), n)
	})
	t.time("list each with its thumbnail", goAPI, each(func(slot string) {
		expect("slots listed", len(must(lifecycle.ListSaves.Call(ctx, node, lifecycle.ListRequest{Slot: slot, Thumbnails: true}))), 1)
	}))
	t.tool("save", "ls", "--dir", node.dir)
	t.time("delete each", goAPI, each(func(slot string) { check(lifecycle.DeleteSave.Call(ctx, node, lifecycle.SlotRequest{Slot: slot})) }))
	t.verify(node)
}
