package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

var toolFeatures = []feature{
	{"log", "message", sessionLength, longLog},
	{"world", "component", savedMonsters, largeWorld},
	{"explore", "try", 10_000, func(t *laps, n int) {
		t.run(command{name: "explore", args: []string{"explore", "--tries", fmt.Sprint(n), "--dir", t.dir()}})
	}},
	{"shrink", "input", 5000, shrinkToOne},
}

// command is one use of the command line.
type command struct {
	name string
	args []string
	code int    // an exit status that is as good as 0
	out  string // a file for its standard output
}

// line makes a command that is named by its first two words.
func line(args ...string) command { return command{name: strings.Join(args[:2], " "), args: args} }

func (t *laps) tool(args ...string) { t.run(line(args...)) }

func (t *laps) run(commands ...command) {
	for _, c := range commands {
		var out *os.File
		if c.out != "" {
			out = must(os.Create(c.out))
		}
		t.time(c.name, commandLine, func() { startGame(out, c.args...).wait(0, c.code) })
		out.Close()
	}
}

// logCommands uses each tool on a session of horde with that many messages.
func logCommands(t *trial, dir string, messages int) []command {
	early, middle, other := fmt.Sprint(messages/10), fmt.Sprint(messages/2), t.dir()
	return []command{
		line("replay", "info", dir, "--check"),
		line("replay", "cat", dir),
		{name: "replay cat --json", args: []string{"replay", "cat", dir, "--json"}},
		line("replay", "state", dir, "--at", middle, "--json"),
		line("replay", "ask", dir, "--at", middle, "app.horde.sightings"),
		line("replay", "why", dir, middle),
		line("replay", "blame", dir, "--id", horde.ID(0).String(), "--json"),
		{name: "replay diff of two moments", args: []string{"replay", "diff", dir, "--from", early, "--to", middle}, code: 1},
		{name: "replay diff of two logs", args: []string{"replay", "diff", dir, dir}},
		line("replay", "fork", dir, "--at", middle, "--dir", other, "--slot", "fork"),
		line("replay", "verify", dir),
		{name: "replay verify --deep", args: []string{"replay", "verify", dir, "--deep"}},
		{name: "report", args: []string{"report", dir, "-o", filepath.Join(other, "report.zip")}},
	}
}

// slotCommands uses each tool on the slots "before" and "after", which differ.
func slotCommands(t *trial, dir string, id state.SaveID, field string) []command {
	exported := filepath.Join(t.dir(), "slot.json")
	return []command{
		line("save", "check", "after", "--dir", dir),
		line("save", "show", "after", "--dir", dir),
		{name: "save diff", args: []string{"save", "diff", "before", "after", "--dir", dir}, code: 1},
		{name: "save export", args: []string{"save", "export", "after", "--dir", dir}, out: exported},
		line("save", "import", exported, "--slot", "imported", "--dir", dir),
		line("save", "set", "after", "--id", id.String(), "--field", field, "--value", "1.5", "--dir", dir),
	}
}

func longLog(t *laps, messages int) {
	dir, ctx := t.dir(), t.context()
	host := startGame(nil, "run", "--dir", dir)
	c := t.connect(host.url(dir))
	t.time("record", overNATS, func() { sendOrders(ctx, c, messages/2) })
	t.time("read from the start", overNATS, func() {
		for step, err := range c.Steps(ctx, 1) {
			if check(err); step.LastSeq() >= uint64(messages) {
				break
			}
		}
	})
	host.kill()
	t.run(logCommands(t.trial, dir, messages)...)
	t.tool("replay", "profile", dir, "--runs", "1")
	t.time("recover from a crash", goAPI, func() { t.openWith(horde.Game(monsters), reprise.Options{Dir: dir}) })
}

func largeWorld(t *laps, n int) {
	var w *world
	t.time("new game", goAPI, func() { w = t.openWorld(n) })
	t.saveAndLoad(w.node, "before")
	w.change()
	w.save(t.trial, "after")
	end := fmt.Sprint(w.Status().Seq)
	t.verify(w.node)
	t.time("continue", goAPI, func() { check(t.openWith(w.game, reprise.Options{Dir: w.dir}).Close()) })
	t.tool("replay", "state", w.dir, "--at", end, "--json")
	t.run(slotCommands(t.trial, w.dir, horde.ID(0), ".X")...)
	t.tool("save", "migrate", "after", "--dir", w.dir)
}

// shrinkToOne has a log of which only the last input matters.
func shrinkToOne(t *laps, inputs int) {
	node := t.open(horde.Game(monsters))
	node.play(commands(orders), inputs)
	node.play([]bus.Message{must(horde.Sighted.Message(orders[0].Motion))}, 1)
	check(node.Close())
	t.tool("replay", "shrink", node.dir, "--until", sightedSubject, "-o", filepath.Join(t.dir(), "short.rlog"))
}
