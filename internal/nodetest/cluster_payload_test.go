package nodetest

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/testkit/clustertest"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/lifecycle"
)

func TestGuestsAndClientsWorkUnderASmallPayloadLimit(t *testing.T) {
	t.Parallel()
	places, err := clustertest.Lay(t.TempDir(), 1, jetstream.Config("app")+"max_payload: 32KB\n")
	require.NoError(t, err)
	running, err := places.Start()
	require.NoError(t, err)
	t.Cleanup(running.Stop)
	dir, cluster := t.TempDir(), places.Options()
	cluster.Lease = 4 * jetstream.DefaultLease
	node := open(t, ledger, reprise.Options{Dir: dir, Cluster: cluster})
	join(t, dir)

	const entries = 10_000 // with names that do not compress, so batches, receipts and blocks are all too long
	c := connectTo(t, cluster.URL)
	for range entries {
		require.NoError(t, client.Send(c, ledgertest.Add, ledgertest.Entry{By: rand.Text(), N: 1}))
	}
	require.NoError(t, c.Flush(patient(t)))
	assert.Equal(t, entries, requireBalanced(t, node))
	call(t, c, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "large"})

	assert.Equal(t, entries, book(t, c).Entries, "an answer that fits no receipt comes by the feed")
	reply, err := connectPlainly(t, cluster.URL).RequestWithContext(patient(t), bus.DefaultNamespace+".ledger.get", nil)
	require.NoError(t, err)
	assert.Equal(t, "413", reply.Header.Get("Nats-Service-Error-Code"))
}
