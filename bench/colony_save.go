package main

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"reflect"

	"github.com/klauspost/compress/zstd"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bench/colony"
	"github.com/reprise/reprise/lifecycle"
)

const gobFile = "One file, gob and zstd"

var colonyRows = []row{colonySave(colony.Side), colonyLoad(colony.Side)}

func colonySave(width int) row {
	return row{"colony-save", "The colony to a new slot, until durable", milliseconds, 4, func(t *trial) []side {
		c, slots := t.openColony(width), 0
		return []side{
			ours(func(t *trial) float64 {
				slots++
				c.frames(60)
				slot, saved := fmt.Sprint("slot-", slots), c.copy(t)
				took := timed(func() { c.save(t, slot) })
				c.frames(60)
				c.load(t, slot)
				c.expectToBe(t, saved)
				return millis(took)
			}),
			peer(gobFile, func(t *trial) float64 {
				dir, plain := t.dir(), c.copy(t)
				return millis(timed(func() { writeGob(dir, plain) }))
			}),
		}
	}}
}

func colonyLoad(width int) row {
	return row{"colony-load", "That slot into live components", milliseconds, 2, func(t *trial) []side {
		c := t.openColony(width)
		c.save(t, "slot")
		saved := c.copy(t)
		path := writeGob(t.dir(), saved)
		return []side{
			ours(func(t *trial) float64 {
				c.frames(60)
				took := timed(func() { c.load(t, "slot") })
				c.expectToBe(t, saved)
				return millis(took)
			}),
			peer(gobFile, func(*trial) float64 {
				var loaded *colony.Plain
				took := timed(func() { loaded = readGob(path) })
				expect("the loaded colony is the saved one", reflect.DeepEqual(loaded, saved), true)
				return millis(took)
			}),
		}
	}}
}

// settlement is a running game of colony, which ticks when it is told to.
type settlement struct{ node }

// openColony returns a colony that has played for long enough that all its colonists have worked.
func (t *trial) openColony(side int) settlement {
	c := settlement{t.openWith(colony.Game(side), reprise.Options{Dir: t.dir(), EngineTicks: true})}
	c.frames(30 * 60)
	return c
}

func (c settlement) frames(n int) {
	for range n {
		check(c.Frame())
	}
	check(c.Sync())
}

// copy returns the colony as it comes out of the peer's file.
func (c settlement) copy(t *trial) (plain *colony.Plain) {
	check(c.View(func(ctx *lifecycle.Context) { plain = readGob(writeGob(t.dir(), colony.Live(ctx))) }))
	return plain
}

func (c settlement) expectToBe(t *trial, want *colony.Plain) {
	expect("the colony that came back is the one that was kept", reflect.DeepEqual(c.copy(t), want), true)
}

func init() {
	gob.RegisterName("tool", &colony.Tool{})
	gob.RegisterName("food", colony.Food{})
	gob.RegisterName("ore", colony.Ore{})
}

func writeGob(dir string, plain *colony.Plain) (path string) {
	return writeDurably(dir, func(file io.Writer) {
		z := must(zstd.NewWriter(file, zstd.WithConcurrentBlocks(true), zstd.WithWindowSize(256<<10))) // so that it uses every core
		check(gob.NewEncoder(z).Encode(plain))
		check(z.Close())
	})
}

func readGob(path string) (plain *colony.Plain) {
	file := must(os.Open(path))
	defer file.Close()
	z := must(zstd.NewReader(file))
	defer z.Close()
	check(gob.NewDecoder(z).Decode(&plain))
	return plain
}
