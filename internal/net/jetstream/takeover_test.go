package jetstream_test

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/net/jetstream"
)

// succeedRival renews the lease as another host would, until a node stands by.
// Then it falls silent, trouble strikes, and that node must take over.
func (c *cluster) succeedRival(trouble func()) *jetstream.Host {
	c.options.Lease = time.Second
	c.lead(c.t.TempDir()).Close()
	bucket, err := c.api().KeyValue(c.t.Context(), "reprise-lease-app")
	require.NoError(c.t, err)
	renewing, stop := context.WithCancel(c.t.Context())
	defer stop()
	c.options.StandingBy = func() error {
		defer stop()
		trouble()
		return nil
	}
	renew := func() { _, _ = bucket.PutString(renewing, "host", "other") }
	renew()
	go func() {
		for ; renewing.Err() == nil; time.Sleep(20 * time.Millisecond) {
			renew()
		}
	}()
	ctx, cancel := context.WithTimeout(c.t.Context(), 3*patience)
	defer cancel()
	host, err := jetstream.Lead(ctx, c.t.TempDir(), c.options)
	require.NoError(c.t, err)
	c.t.Cleanup(host.Close)
	require.True(c.t, host.StoodBy())
	return host
}

func (c *cluster) reconfigure(name string, change func(*js.StreamConfig)) js.Stream {
	api := c.api()
	stream, err := api.Stream(c.t.Context(), name)
	require.NoError(c.t, err)
	config := stream.CachedInfo().Config
	change(&config)
	stream, err = api.UpdateStream(c.t.Context(), config)
	require.NoError(c.t, err)
	return stream
}

func TestALeaseThatTheBucketDoesNotForgetLapsesToo(t *testing.T) {
	t.Parallel()
	c := startServer(t)
	c.succeedRival(func() {
		c.reconfigure("KV_reprise-lease-app", func(config *js.StreamConfig) { config.MaxAge = time.Hour })
	})
}

// Each replica expires keys by itself, and a node's direct reads all go to the nearest.
func TestAReplicaThatDisagreesAboutTheLeaseDoesNotHoldUpAStandby(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]natsgo.Header{
		"it has forgotten it": {"Status": {"404"}},
		"it has an old one": {
			js.StreamHeader: {"KV_reprise-lease-app"}, js.SubjectHeader: {"$KV.reprise-lease-app.host"},
			js.SequenceHeader: {"3"}, js.TimeStampHeaer: {time.Now().Format(time.RFC3339Nano)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startServer(t)
			c.succeedRival(func() {
				c.reconfigure("KV_reprise-lease-app", func(config *js.StreamConfig) { config.MaxAge, config.AllowDirect = time.Hour, false })
				replica := c.api().Conn()
				_, err := replica.Subscribe("$JS.API.DIRECT.GET.KV_reprise-lease-app.>", func(msg *natsgo.Msg) {
					_ = msg.RespondMsg(&natsgo.Msg{Header: answer})
				})
				require.NoError(t, err)
				_, err = replica.Request("$KV.reprise-lease-app.host", []byte("other"), patience)
				require.NoError(t, err)
			})
		})
	}
}

func TestAStandbyLeavesAServerThatIsCutOffFromTheOthers(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, jetstream.Config("app"))
	var i int
	host := c.succeedRival(func() {
		i = slices.IndexFunc(c.servers, func(s *server.Server) bool {
			list, err := s.Connz(nil)
			require.NoError(t, err)
			return slices.ContainsFunc(list.Conns, func(conn *server.ConnInfo) bool { return conn.Name == "reprise lease" })
		})
		config, err := os.ReadFile(c.places[i].Config)
		require.NoError(t, err)
		config = regexp.MustCompile(`(?s)user: route.*?\]`).ReplaceAll(config, []byte("user: route, password: another }"))
		require.NoError(t, os.WriteFile(c.places[i].Config, config, 0o600))
		require.NoError(t, c.servers[i].Reload())
		require.Eventually(t, func() bool { return c.servers[i].NumRoutes() == 0 }, patience, time.Millisecond)
	})
	require.Zero(t, c.servers[i].NumRoutes(), "the server is still cut off")
	h := newHistory(t)
	h.play(h.begin(t.TempDir(), logfile.Options{Replica: host}), 1)
}

func TestAHostLeavesAServerThatHasStoppedReading(t *testing.T) {
	t.Parallel()
	relayed, relay := startServer(t).throughRelay()
	relayed.options.Lease = 10 * patience
	host := relayed.lead(t.TempDir())
	relay.brittle.Store(true)
	saved := make(chan error, 1)
	large := slot(t, "auto", strings.Repeat("more than a socket holds ", 300_000))
	go func() { saved <- host.Saves().Write(large, 0) }()
	select {
	case err := <-saved:
		require.NoError(t, err)
	case <-time.After(patience):
		relay.cut()
		t.Fatal("the host is stuck in a write")
	}
}

func TestATakeoverNeedsNoConsumer(t *testing.T) {
	t.Parallel()
	c := startServer(t)
	host := c.lead(t.TempDir())
	require.NoError(t, host.Saves().Write(slot(t, "auto", "kept"), 0))
	host.Close()
	objects := c.reconfigure("OBJ_reprise-saves-app", func(config *js.StreamConfig) { config.MaxConsumers = 1 })
	require.Eventually(t, func() bool {
		_, err := objects.CreateConsumer(t.Context(), js.ConsumerConfig{Durable: "only"})
		return err == nil
	}, patience, 10*time.Millisecond)
	assert.Equal(t, map[string]string{"auto": "kept"}, marks(t, c.lead(t.TempDir()).Saves()))
}

func TestASaveThatNeverArrivesDoesNotHoldUpAStandby(t *testing.T) {
	t.Parallel()
	c, dir := startServer(t), t.TempDir()
	host := c.lead(dir)
	newHistory(t).begin(dir, logfile.Options{Replica: host})
	require.NoError(t, host.Saves().Write(slot(t, "auto", "old"), 0))
	api := c.api()
	reads, err := api.Conn().SubscribeSync("$JS.API.DIRECT.GET.OBJ_reprise-saves-app")
	require.NoError(t, err)
	objects, err := api.Stream(t.Context(), "OBJ_reprise-saves-app")
	require.NoError(t, err)
	require.NoError(t, objects.Purge(t.Context(), js.WithPurgeSubject("$O.reprise-saves-app.C.>"))) // as a deletion does halfway through a read
	ctx, cancel := context.WithTimeout(t.Context(), patience/2)
	defer cancel()
	go func() {
		_, err := reads.NextMsgWithContext(ctx)
		assert.NoError(t, err)
		assert.NoError(t, host.Saves().Write(slot(t, "auto", "new"), 0))
		host.Close()
	}()
	next, err := jetstream.Lead(ctx, t.TempDir(), c.options)
	require.NoError(t, err)
	defer next.Close()
	assert.Equal(t, map[string]string{"auto": "new"}, marks(t, next.Saves()))
}

func TestTheNextHostRemovesAnUploadThatWasCutShort(t *testing.T) {
	t.Parallel()
	c := startServer(t)
	host := c.lead(t.TempDir())
	require.NoError(t, host.Saves().Write(slot(t, "auto", "kept"), 0))
	host.Close()
	const orphan = "$O.reprise-saves-app.C.orphan"
	_, err := c.api().Publish(t.Context(), orphan, []byte("the first chunk"))
	require.NoError(t, err)

	host = c.lead(t.TempDir())
	objects, err := c.api().Stream(t.Context(), "OBJ_reprise-saves-app")
	require.NoError(t, err)
	require.Eventually(t, func() bool { _, err := objects.GetLastMsgForSubject(t.Context(), orphan); return err != nil }, patience, 10*time.Millisecond)
	host.Close()
	assert.Equal(t, map[string]string{"auto": "kept"}, marks(t, c.lead(t.TempDir()).Saves()))
}
