//go:build unix

package nodetest

import (
	"os"
	"path/filepath"
	"testing"

	js "github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/lifecycle"
)

func deleteStreams(t *testing.T, url string, names ...string) {
	t.Helper()
	api, err := js.New(connectPlainly(t, url))
	require.NoError(t, err)
	for _, name := range names {
		require.NoError(t, api.DeleteStream(patient(t), name))
	}
}

func TestAGameOutlivesTheLossOfItsStreams(t *testing.T) {
	t.Parallel()
	binary, cluster := buildLedger(t), startServers(t, 1)
	host, c := binary.StartNode(t, t.TempDir(), "--nats", cluster.URL), connectTo(t, cluster.URL)
	add(t, c, 3)
	call(t, c, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "three"})
	add(t, c, 2)

	deleteStreams(t, cluster.URL, "reprise-log-app", "OBJ_reprise-saves-app")
	result := host.Wait()
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "the cluster has lost a part of the game")
	assert.Contains(t, result.Stderr, "restored the cluster from this folder")

	dir := t.TempDir()
	next := binary.StartNode(t, dir, "--nats", cluster.URL)
	assert.Equal(t, 5, book(t, c).Entries)
	next.Quit()
	assert.Equal(t, 3, requireWhole(t, dir, "three"))
	verifyAll(t, dir)
}

func TestAGameThatWentOnWithoutItsLastInputsIsStopped(t *testing.T) {
	t.Parallel()
	binary, cluster, whole := buildLedger(t), startServers(t, 1), t.TempDir()
	first := binary.StartNode(t, whole, "--nats", cluster.URL)
	add(t, connectTo(t, cluster.URL), 5)
	first.Kill()
	deleteStreams(t, cluster.URL, "reprise-log-app", "OBJ_reprise-saves-app")

	behind := binary.StartNode(t, t.TempDir(), "--nats", cluster.URL)
	refused := binary.Run(t, "run", "--dir", whole, "--nats", cluster.URL)
	stopped := behind.Wait()
	assert.Equal(t, [2]int{2, 1}, [2]int{refused.Code, stopped.Code})
	for _, said := range []string{refused.Stderr, stopped.Stderr} {
		assert.Contains(t, said, whole)
		assert.Contains(t, said, "nats stream rm reprise-log-app")
	}

	deleteStreams(t, cluster.URL, "reprise-log-app")
	binary.StartNode(t, whole, "--nats", cluster.URL)
	assert.Equal(t, 5, book(t, connectTo(t, cluster.URL)).Entries)
}

// wipeServers is the loss of every server's disk.
func (d *deployment) wipeServers() {
	for i, server := range d.servers {
		server.Kill()
		require.NoError(d.t, os.RemoveAll(filepath.Join(filepath.Dir(d.places[i].Config), d.places[i].Name)))
	}
	for i := range d.servers {
		d.startServer(i)
	}
}

// The host has a few seconds in which to go before a standby that lacks its
// last commits, so this test wants a machine that does not stall.
func TestABusyGameLosesNothingWithEveryServersDisk(t *testing.T) {
	if rounds(0, 1) == 0 {
		t.Skip("set REPRISE_SOAK=1")
	}
	d := deploy(t)
	guest := buildLedger(t).Start(t, "join", "auditor", "--url", d.url)
	guest.Await("the guest has joined", func() bool { _, err := ledgertest.GetAudit.Call(patient(t), d.probe, bus.None{}); return err == nil })
	clients := openOffice(t, d.url)
	for range 5 {
		host := d.settle()
		clients.workThrough(func() {
			t.Log("the game answered in", d.outage(d.wipeServers))
			assert.Equal(t, 1, d.nodes[host].Wait().Code)
			d.startNode(host)
		})
	}
	host := d.settle()
	d.nodes[1-host].Quit()
	d.nodes[host].Quit()
	pulled := t.TempDir()
	require.NoError(t, reprise.Pull(t.Context(), d.places.Options(), "", pulled))
	verifyAll(t, pulled)
	assert.Equal(t, clients.last[0]+clients.last[1]+clients.last[2]+clients.bulked, requireWhole(t, pulled, "auto"))
}
