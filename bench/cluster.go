package main

import (
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/bus"
	replicated "github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/testkit/clustertest"
	"github.com/reprise/reprise/replay"
)

var clusterRows = []row{
	{"cluster", "bus-client with the log on three replicas, synced", perSecond, 5, func(t *trial) []side {
		n := t.size(100_000, 500_000)
		return []side{
			ours(func(t *trial) float64 { return clientToClientOnCluster(t, n) }),
			peer("JetStream R3, synced", func(t *trial) float64 { return publishToReplicas(t, stream.publish, n) }),
			aside("JetStream R3, fast batch publishing, synced", func(t *trial) float64 { return publishToReplicas(t, stream.publishFast, n) }),
			aside("JetStream R3, hand-packed batches, synced", func(t *trial) float64 { return publishToReplicas(t, stream.publishPacked, n) }),
		}
	}},
}

// startCluster starts three servers that sync every write, in this process, on loopback.
func (t *trial) startCluster(config string) reprise.Cluster {
	servers := must(clustertest.Lay(t.dir(), 3, config))
	t.cleanup(must(servers.Start()).Stop)
	return servers.Options()
}

func clientToClientOnCluster(t *trial, n int) float64 {
	cluster := t.startCluster(replicated.Config(bus.DefaultNamespace))
	node := t.openWith(horde.Game(monsters), reprise.Options{Dir: t.dir(), Cluster: cluster})
	took, last := clientToClient(t, cluster.URL, n)
	node.expectDurable(last)
	node.finish(t)

	pulled := t.dir()
	check(reprise.Pull(t.context(), cluster, "", pulled))
	expect("the cluster holds every message", verify(t, node.game, pulled, replay.VerifyOptions{}) >= last, true)
	expect("replicas", must(t.jetStream(cluster.URL).Stream(t.context(), "reprise-log-app")).CachedInfo().Config.Replicas, 3)
	return rate(n, took)
}

// publishToReplicas returns the rate at which n events are acknowledged. Nobody reads them.
func publishToReplicas(t *trial, publish publisher, n int) float64 {
	url, ctx, events := t.startCluster(replicated.Config()).URL, t.context(), sightings(n)
	s := stream{url: url, js: t.jetStream(url)}
	must(s.js.CreateStream(ctx, jetstream.StreamConfig{Name: "app", Subjects: []string{"app.>"}, Replicas: 3, AllowBatchPublish: true}))
	must(s.js.Publish(ctx, sightedSubject, nil, jetstream.WithRetryAttempts(20))) // until its leader is heard of
	sent := 0
	took := timed(func() { sent = publish(s, ctx, events) })
	expect("messages in the stream", s.length(ctx), sent+1)
	return rate(n, took)
}
