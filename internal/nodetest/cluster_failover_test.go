//go:build unix

package nodetest

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/testkit/clustertest"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

// deployment is three servers and two nodes, each a process.
type deployment struct {
	t       *testing.T
	url     string
	places  clustertest.Cluster
	servers [3]*processtest.Process
	dirs    [2]string
	nodes   [2]*processtest.Process
	probe   *client.Client
}

func deploy(t *testing.T) *deployment {
	places, err := clustertest.Lay(t.TempDir(), 3, buildLedger(t).Succeed(t, "nats-config"))
	require.NoError(t, err)
	d := &deployment{t: t, url: places.Options().URL, places: places, dirs: [2]string{t.TempDir(), t.TempDir()}}
	for i := range d.servers {
		d.startServer(i)
	}
	d.startNode(0)
	d.startNode(1)
	d.settle()
	d.probe = connectTo(t, d.url)
	return d
}

func (d *deployment) startServer(i int) {
	d.servers[i] = processtest.Build(d.t, "internal/cmd/cluster").Start(d.t, "-serve", d.places[i].Config)
	d.servers[i].AwaitOutput("ready")
}

func (d *deployment) startNode(i int) {
	os.Remove(filepath.Join(d.dirs[i], "node.json")) // so that settle cannot take the last process's for this one's
	d.nodes[i] = buildLedger(d.t).Start(d.t, "run", "--dir", d.dirs[i], "--nats", d.url, "--log-level", "debug")
}

// settle waits for one host and one standby, and returns the host. As a
// supervisor would, it restarts a node that was deposed.
func (d *deployment) settle() (host int) {
	has := func(i int, file string) bool { _, err := os.Stat(filepath.Join(d.dirs[i], file)); return err == nil }
	eventually(d.t, "there is a host and a standby", func() bool {
		for i, node := range d.nodes {
			if errors.Is(syscall.Kill(node.PID(), 0), syscall.ESRCH) {
				if result := node.Wait(); result.Code != -1 {
					require.Equal(d.t, 1, result.Code, result.Stderr)
					require.Contains(d.t, result.Stderr, reprise.ErrDeposed.Error())
				}
				d.startNode(i)
			}
		}
		host = slices.IndexFunc([]int{0, 1}, func(i int) bool { return has(i, "node.json") && has(1-i, "standby.json") })
		return host >= 0
	})
	return host
}

// outage returns how long after a blow the game answers again.
func (d *deployment) outage(blow func()) time.Duration {
	start := time.Now()
	blow()
	book(d.t, d.probe)
	return time.Since(start).Round(10 * time.Millisecond)
}

func (d *deployment) killHost() time.Duration {
	host := d.nodes[d.settle()]
	return d.outage(func() { host.Kill() })
}

func (d *deployment) freezeHost() time.Duration {
	i := d.settle()
	frozen := d.nodes[i]
	took := d.outage(func() {
		frozen.Signal(syscall.SIGSTOP)
		d.nodes[1-i].AwaitNode(d.dirs[1-i])
	})

	// These reach the frozen host too. It must not answer even those that need no log.
	conn, err := natsgo.Connect(d.url)
	require.NoError(d.t, err)
	defer conn.Close()
	replies, err := conn.SubscribeSync(conn.NewInbox())
	require.NoError(d.t, err)
	for _, subject := range []string{"app.ledger.get", "app.no.handler", "_reprise.app.status", "_reprise.app.feed"} {
		require.NoError(d.t, conn.PublishRequest(subject, replies.Subject, []byte("{}")))
		_, err := replies.NextMsg(processtest.Patience)
		require.NoError(d.t, err)
	}
	frozen.Signal(syscall.SIGCONT)
	require.Equal(d.t, 1, frozen.Wait().Code)
	reply, err := replies.NextMsg(100 * time.Millisecond)
	require.ErrorIs(d.t, err, natsgo.ErrTimeout, "the deposed host has answered: %v", reply)
	return took
}

func (d *deployment) killLeader() time.Duration {
	conn, err := natsgo.Connect(d.url)
	require.NoError(d.t, err)
	defer conn.Close()
	api, err := js.New(conn)
	require.NoError(d.t, err)
	leader := -1
	eventually(d.t, "every replica is current", func() bool {
		for _, name := range []string{"KV_reprise-lease-app", "OBJ_reprise-saves-app", "reprise-log-app"} {
			stream, err := api.Stream(d.t.Context(), name)
			if err != nil {
				return false
			}
			group := stream.CachedInfo().Cluster
			leader = slices.IndexFunc(d.places, func(s clustertest.Server) bool { return s.Name == group.Leader })
			if leader < 0 || len(group.Replicas) != 2 || !group.Replicas[0].Current || !group.Replicas[1].Current {
				return false
			}
		}
		return true
	})
	defer d.startServer(leader)
	return d.outage(func() { d.servers[leader].Kill() })
}

func TestFailoversLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	d, random := deploy(t), rand.New(rand.NewPCG(3, 3))
	guest := buildLedger(t).Start(t, "join", "auditor", "--url", d.url)
	guest.Await("the guest has joined", func() bool { _, err := ledgertest.GetAudit.Call(patient(t), d.probe, bus.None{}); return err == nil })
	clients := openOffice(t, d.url)

	for _, trouble := range []struct {
		name   string
		strike func() time.Duration
	}{{"killing the host", d.killHost}, {"freezing the host", d.freezeHost}, {"killing the stream's leader", d.killLeader}} {
		var outages []time.Duration
		for range rounds(1, 20) {
			d.settle()
			clients.workThrough(func() {
				time.Sleep(time.Duration(100+random.IntN(400)) * time.Millisecond)
				outages = append(outages, trouble.strike())
			})
		}
		slices.Sort(outages)
		t.Logf("after %s, the game answered in %v", trouble.name, outages)
	}

	host := d.settle()
	d.nodes[1-host].Quit()
	d.nodes[host].Quit()
	assert.Zero(t, guest.Wait().Code, guest.Stderr())
	pulled := t.TempDir()
	require.NoError(t, reprise.Pull(t.Context(), d.places.Options(), "", pulled))
	verifyAll(t, pulled)
	assert.Equal(t, clients.last[0]+clients.last[1]+clients.last[2]+clients.bulked, requireWhole(t, pulled, "auto"))
	assert.Positive(t, requireWhole(t, pulled, "busy"))
	t.Logf("%d entries in %d sessions", requireWhole(t, pulled, "auto"), len(sessions(t, pulled)))
}

func TestAStandbyTakesOverALongBusySession(t *testing.T) {
	t.Parallel()
	d, entries := deploy(t), rounds(50_000, 20_000_000)
	for n := range entries {
		require.NoError(t, client.Send(d.probe, ledgertest.Add, ledgertest.Entry{By: "bulk", N: n + 1}))
	}
	require.NoError(t, d.probe.Flush(patient(t)))
	t.Logf("after %d entries, the standby answered in %v", entries, d.killHost())
	b := book(t, d.probe)
	assert.Equal(t, [2]int{entries, 0}, [2]int{b.Entries, b.Faults})
}

func TestAnInputThatKillsEveryHostIsShutOut(t *testing.T) {
	t.Parallel()
	binary, url, dirs := buildLedger(t), startServers(t, 1).URL, [2]string{t.TempDir(), t.TempDir()}
	node := binary.StartNode(t, dirs[0], "--nats", url, "--nats-lease", "1s")
	c, refused := connectTo(t, url), make(chan error, 1)
	go func() { refused <- ledgertest.Die.Call(t.Context(), c, bus.None{}) }()
	for turn := 1; turn <= 6; turn++ {
		require.Equal(t, 7, node.Wait().Code)
		node = binary.Start(t, "run", "--dir", dirs[turn%2], "--nats", url)
	}
	require.ErrorContains(t, <-refused, "twice killed the process")
	add(t, c, 1)
}
