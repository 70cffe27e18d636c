package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/bus/nats/embedded"
)

// point is a property that should hold, with no peer to compare with.
type point struct {
	name string
	find func(*trial) []finding
}

var points = []point{
	{"world-size", stepByWorldSize},
	{"long-session", overLongSession},
	{"idle", idleNode},
	{"disk-writes", diskWrites},
	{"frames", frameTimes},
	{"many-games", manyGames},
	{"watchers", stepByWatchers},
	{"boot-parts", bootParts},
}

// finding is one measurement of a point. It holds if its value is under its limit.
type finding struct {
	Name   string  `json:"name"`
	What   string  `json:"what"`
	Value  float64 `json:"value"`
	Limit  float64 `json:"limit,omitzero"`
	Unit   string  `json:"unit"`
	Detail string  `json:"detail,omitzero"`

	headline string // what the README calls it, if it is shown there
}

// flat is the growth that still counts as none, given the noise of timings and of the collector.
const flat = 1.25

func (p point) String() string { return p.name }

func (p point) measure(quick bool) (findings []finding) {
	try(quick, func(t *trial) { findings = p.find(t) })
	for i := range findings {
		findings[i].Name = p.name
	}
	return findings
}

func (f finding) missed() bool { return f.Limit > 0 && f.Value >= f.Limit }

func (f finding) limit() string {
	switch {
	case f.Limit == 0:
		return ""
	case f.missed():
		return digits(f.Limit) + f.Unit + ", **missed**"
	}
	return digits(f.Limit) + f.Unit
}

func alsoTable(findings []finding) table {
	t := table{{"Point", "What", "Measured", "Limit", "Detail"}}
	for _, f := range findings {
		t = append(t, []string{"`" + f.Name + "`", f.What, digits(f.Value) + f.Unit, f.limit(), f.Detail})
	}
	return t
}

// stepCosts gives two games the same orders in turn, and returns the median microseconds of a step in each.
func stepCosts(one, other node) (float64, float64) {
	inputs, costs := commands(orders), make([][]float64, 2)
	for range 9 {
		for i, n := range []node{one, other} {
			costs[i] = append(costs[i], micros(timed(func() { n.play(inputs, distinct) }))/distinct)
		}
	}
	return median(costs[0]), median(costs[1])
}

// stepByWorldSize moves the same monsters in a small world and a large one.
func stepByWorldSize(t *trial) []finding {
	large := t.size(100_000, 1_000_000)
	small, big := stepCosts(t.open(horde.Game(monsters)), t.open(horde.Game(large)))
	return []finding{{
		What:  fmt.Sprintf("A step's cost among %s components, over that among %s", count(large), count(monsters)),
		Value: big / small, Limit: flat, Unit: "×", Detail: fmt.Sprintf("%s µs and %s µs", digits(big), digits(small)),
	}}
}

// overLongSession feeds a node in another process, and then runs the tools on its log.
func overLongSession(t *trial) []finding {
	const parts = 20
	dir, ctx, messages := t.dir(), t.context(), t.size(longSession/2, longSession)
	host := startGame(nil, "run", "--dir", dir)
	sender := t.connect(host.url(dir))
	var costs, memory []float64
	for range parts {
		commands := messages / 2 / parts
		costs = append(costs, micros(timed(func() { sendOrders(ctx, sender, commands) }))/float64(commands))
		memory = append(memory, host.resident())
	}
	host.kill()

	growth := func(what, unit string, samples []float64) finding {
		early, late := median(samples[1:6]), median(samples[parts-5:]) // the first part warms up
		return finding{
			What:  fmt.Sprintf("%s late in a session of %s messages, over that early in it", what, count(messages)),
			Value: late / early, Limit: flat, Unit: "×", Detail: fmt.Sprintf("%s %s and %[3]s %[2]s", digits(late), unit, digits(early)),
		}
	}
	return []finding{growth("A step's cost", "µs", costs), growth("A node's resident memory", "MiB", memory), toolMemory(t, dir, messages)}
}

// toolMemory finds the tool that needs the most memory to read a log.
func toolMemory(t *trial, dir string, messages int) finding {
	size := float64(diskUse(filepath.Join(dir, "sessions"))) / (1 << 20)
	most := finding{What: "The most resident memory of any tool on that log", Limit: size, Unit: " MiB"}
	for _, c := range logCommands(t, dir, messages) {
		running, peak := startGame(nil, c.args...), 0.0
		running.poll(5*time.Millisecond, func() bool {
			peak = max(peak, running.resident())
			return true
		})
		if running.wait(0, c.code); peak > most.Value {
			most.Value, most.Detail = peak, fmt.Sprintf("`%s`; the limit is the log's size", c.name)
		}
	}
	return most
}

// idleNode starts the real reprise-node, and leaves it alone.
func idleNode(t *trial) []finding {
	binary := filepath.Join(t.dir(), "reprise-node.exe")
	start(nil, "go", "build", "-C", "..", "-o", binary, "./cmd/node").wait(0)
	var node *child
	var ready []float64
	for range 9 {
		if node != nil {
			node.kill()
		}
		dir := t.dir()
		ready = append(ready, millis(timed(func() {
			node = start(nil, binary, "run", "--dir", dir)
			node.url(dir)
		})))
	}
	defer node.kill()
	time.Sleep(time.Second)
	before, span := node.cpu(), time.Duration(t.size(10, 30))*time.Second
	time.Sleep(span)
	return []finding{
		{What: "From starting `reprise-node` until it is ready", Value: median(ready), Limit: 50, Unit: " ms"},
		{What: "Its resident memory when idle", Value: node.resident(), Limit: 40, Unit: " MiB"},
		{What: "Its share of a core when idle", Value: 100 * float64(node.cpu()-before) / float64(span), Limit: 0.2, Unit: "%", Detail: fmt.Sprint("Over ", span)},
	}
}

// manyGames plays small games on one server, each through a client of its own.
func manyGames(t *trial) []finding {
	const games, size, pace = 200, 20, 100 * time.Millisecond
	server := must(embedded.Start(embedded.Options{}))
	t.cleanup(server.Close)
	debug.FreeOSMemory()
	before, calls, ctx := resident(os.Getpid()), t.size(30, 100), t.context()
	nodes := make([]node, games)
	opening := timed(func() {
		for i := range nodes {
			nodes[i] = t.openWith(horde.Game(size), reprise.Options{Dir: t.dir(), Server: server, Namespace: fmt.Sprint("game", i)})
		}
	})

	var playing sync.WaitGroup
	latencies := make([]time.Duration, games*calls)
	for i, n := range nodes {
		c := t.connect(n.URL())
		playing.Go(func() {
			time.Sleep(time.Second + pace*time.Duration(i)/games)
			beat := time.Tick(pace)
			for j, o := range horde.Orders(calls, size) {
				<-beat
				start := time.Now()
				check(horde.Move.To(o.To).Call(ctx, c, o.Motion))
				latencies[i*calls+j] = time.Since(start)
			}
		})
	}
	playing.Wait()
	debug.FreeOSMemory()
	memory := resident(os.Getpid()) - before
	for _, n := range nodes {
		n.finish(t)
	}
	slices.Sort(latencies)
	return []finding{
		{What: "Opening one of 200 games in one process, on one server", Value: millis(opening) / games, Unit: " ms", Detail: "20 components each"},
		{What: "Resident memory for each, with its client", Value: memory / games, Unit: " MiB"},
		{
			What: "Median latency, each game taking 10 commands a second", Value: millis(median(latencies)), Unit: " ms",
			Detail: fmt.Sprintf("99th percentile %s ms", digits(millis(latencies[len(latencies)*99/100]))),
		},
	}
}
