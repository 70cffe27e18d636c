package nodetest

import (
	"iter"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

// follow returns what waits until one watch has brought an answer that counts so many entries.
func follow[A any](t *testing.T, answers iter.Seq2[bus.Watched[A], error], entries func(A) int) func(int) {
	next, stop := iter.Pull2(answers)
	t.Cleanup(stop)
	var last bus.Watched[A]
	return func(want int) {
		t.Helper()
		for entries(last.Answer) != want {
			got, err, more := next()
			require.True(t, more, "the watch has ended")
			if err != nil {
				require.ErrorIs(t, err, bus.ErrTimeout) // the guest is still looking for the host
				continue
			}
			require.Greater(t, got.Seq, last.Seq)
			require.GreaterOrEqual(t, entries(got.Answer), entries(last.Answer), "what was shown is never taken back")
			last = got
		}
	}
}

func TestWatchesOfTheHostAndOfAGuestSurviveTakeovers(t *testing.T) {
	t.Parallel()
	binary, cluster := buildLedger(t), startServers(t, 3)
	host := binary.StartNode(t, t.TempDir(), "--nats", cluster.URL)
	guest, err := reprise.Join(ledger.Guests[0], reprise.GuestOptions{URL: cluster.URL, Logger: testLogger(t)})
	require.NoError(t, err)
	defer guest.Close()
	watcher, sender := connectTo(t, cluster.URL), connectTo(t, cluster.URL)
	inBook := follow(t, ledgertest.Get.Watch(t.Context(), watcher, bus.None{}), func(b ledgertest.Book) int { return b.Entries })
	inAudit := follow(t, ledgertest.GetAudit.Watch(t.Context(), watcher, bus.None{}), func(a ledgertest.Audit) int { return a.Seen })

	for entries := 3; ; entries += 3 {
		add(t, sender, 2)
		inBook(entries - 1)
		inAudit(entries - 1)
		if entries == 9 {
			return
		}
		dir := t.TempDir()
		standby := binary.Start(t, "run", "--dir", dir, "--nats", cluster.URL)
		standby.Await("it stands by", func() bool { _, err := reprise.URL(dir); return err == nil })
		add(t, sender, 1)
		host.Kill()
		standby.AwaitNode(dir)
		inBook(entries)
		inAudit(entries)
		host = standby
	}
}

func TestOnAClusterAPlayerIsPresentWhileItIsHeardFrom(t *testing.T) {
	t.Parallel()
	const app = protocol.Subjects(bus.DefaultNamespace)
	cluster, dir := startServers(t, 1), t.TempDir()
	node := open(t, ledger, reprise.Options{Dir: dir, Cluster: cluster})
	conn := connectPlainly(t, cluster.URL)
	news, err := conn.SubscribeSync("app.lifecycle.*")
	require.NoError(t, err)
	var heard []string
	hear := func(n int) {
		eventually(t, "the game is told", func() bool {
			require.NoError(t, conn.Publish(app.PlayerIn("bob")+protocol.Here, nil))
			msg, err := news.NextMsg(time.Second)
			if err == nil {
				heard = append(heard, msg.Subject+string(msg.Data))
			}
			return len(heard) == n
		})
	}
	hear(1)
	require.NoError(t, conn.Publish(app.PlayerIn("ann")+protocol.Here, nil))
	hear(3)
	arrived, left := "app."+lifecycle.PlayerArrived.Topic(), "app."+lifecycle.PlayerLeft.Topic()
	assert.Equal(t, []string{arrived + `{"player":"bob"}`, arrived + `{"player":"ann"}`, left + `{"player":"ann"}`}, heard)

	ann, err := natsgo.Connect(cluster.URL, natsgo.CustomInboxPrefix(app.PlayerInbox("ann")))
	require.NoError(t, err)
	defer ann.Close()
	_, err = ann.Request(app.PlayerIn("ann")+ledgertest.Get.Topic(), nil, processtest.Patience)
	require.NoError(t, err)
	assert.Equal(t, []string{"ann", "bob"}, node.Status().Players, "any message brings a player back, ahead of itself")
	require.NoError(t, node.Close())
	verifyAll(t, dir)
}
