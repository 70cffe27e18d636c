package main

import (
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/bench/lab"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
)

var wireFeatures = []feature{
	{"payload", "byte", 50_000, largePayloads},
	{"subjects", "subject", 100, manySubjects},
	{"clients", "client", 10, manyClients},
}

// request sends a plain NATS request, which the game must accept.
func request(conn *nats.Conn, m bus.Message) {
	reply := must(conn.Request("app."+m.Topic, m.Data, patience))
	expect("the game's error", reply.Header.Get("Nats-Service-Error"), "")
}

// listen subscribes to a subject, and adds n messages to what arrivals waits for.
func listen(conn *nats.Conn, subject string, n int, arrivals *sync.WaitGroup) {
	arrivals.Add(n)
	subscription := must(conn.Subscribe(subject, func(*nats.Msg) { arrivals.Done() }))
	check(subscription.SetPendingLimits(-1, -1))
	check(conn.Flush())
}

func repeated(n int, do func()) func() {
	return func() {
		for range n {
			do()
		}
	}
}

func largePayloads(t *laps, size int) {
	const calls = 100
	node, ctx, tiles := t.open(lab.Game(0, 0)), t.context(), lab.Tiles(size/lab.TileSize)
	c, conn, echo := t.connect(node.URL()), t.plain(node.URL()), must(lab.Echo.Message(tiles))
	t.time("100 calls", goAPI, repeated(calls, func() { check(lab.Echo.Call(ctx, node, tiles)) }))
	t.time("100 calls by a Go client", overNATS, repeated(calls, func() { check(lab.Echo.Call(ctx, c, tiles)) }))
	var arrivals sync.WaitGroup
	listen(conn, "app.lab.echoed", calls, &arrivals)
	t.time("100 plain requests, and their events", overNATS, func() {
		repeated(calls, func() { request(conn, echo) })()
		arrivals.Wait()
	})
	t.verify(node)
	t.tool("replay", "cat", node.dir, "--json")
}

func manySubjects(t *laps, n int) {
	const each = 100
	var node node
	t.time("open", goAPI, func() { node = t.open(lab.Game(n, 0)) })
	t.run(
		command{name: "describe", args: []string{"describe", "--json", "--dir", node.dir}},
		command{name: "generate TypeScript", args: []string{"generate", "--lang", "ts", "--dir", node.dir, "-o", t.dir()}},
		command{name: "generate C#", args: []string{"generate", "--lang", "csharp", "--dir", node.dir, "-o", t.dir()}},
	)
	knocks := make([]bus.Message, n)
	for i := range knocks {
		knocks[i] = must(lab.Knock(i).Message(i))
	}
	t.time("100 commands on each", goAPI, func() { node.play(knocks, each*n) })

	var arrivals sync.WaitGroup
	publisher, subscriber := t.plain(node.URL()), t.plain(node.URL())
	for _, m := range knocks {
		listen(subscriber, "app."+m.Topic, each, &arrivals)
	}
	t.time("100 to a subscription on each", overNATS, func() {
		for i := range each * n {
			check(publisher.Publish("app."+knocks[i%n].Topic, knocks[i%n].Data))
		}
		arrivals.Wait()
	})
	node.awaitDone(t, 2*each*n)
	t.verify(node)
}

func manyClients(t *laps, n int) {
	const calls, events = 100, 10_000
	node, ctx := t.open(horde.Game(monsters)), t.context()
	clients, inputs := make([]*client.Client, n), commands(orders[:events])
	together := func(do func(*client.Client)) func() {
		return func() {
			var all sync.WaitGroup
			for _, c := range clients {
				all.Go(func() { do(c) })
			}
			all.Wait()
		}
	}
	t.time("connect", overNATS, func() {
		for i := range clients {
			clients[i] = t.connect(node.URL())
		}
	})
	t.time("100 calls by each", overNATS, together(func(c *client.Client) {
		for _, in := range inputs[:calls] {
			must(c.Call(ctx, in))
		}
	}))
	t.time("10,000 commands from each", overNATS, together(func(c *client.Client) { sendOrders(ctx, c, events) }))

	var arrivals sync.WaitGroup
	deliver := func() {
		node.play(inputs, events)
		arrivals.Wait()
	}
	for _, c := range clients {
		moves := client.Subscribe(ctx, c, horde.Moved, client.Now)
		arrivals.Go(func() {
			left := events
			for _, err := range moves {
				check(err)
				if left--; left == 0 {
					return
				}
			}
		})
	}
	t.time("10,000 events to each Go client", overNATS, deliver)
	for range n {
		listen(t.plain(node.URL()), "app.horde.moved", events, &arrivals)
	}
	t.time("10,000 events to each plain subscriber", overNATS, deliver)
	node.finish(t.trial)
}
