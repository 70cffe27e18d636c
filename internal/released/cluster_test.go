package released

import (
	"path/filepath"
	"strings"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/testkit/clustertest"
	"github.com/reprise/reprise/savestore"
)

// serverConfig is what the release told operators to put in each server's configuration.
const serverConfig = `
mappings {
  "app.>": "_reprise.app.in.>"
  "_reprise.app.out.>": "app.>"
}
jetstream {
  sync_interval: always
}
`

var clusterSample = sample{name: "cluster", builds: oneSession}

// stream is one of a cluster's streams, with every message that it held.
type stream struct {
	Config   jetstream.StreamConfig
	Messages []struct {
		Subject string
		Header  natsgo.Header
		Data    []byte
	}
}

// restoreCluster starts a server, and puts back the streams that a crashed host left.
func restoreCluster(t *testing.T) reprise.Cluster {
	t.Helper()
	places, err := clustertest.Lay(t.TempDir(), 1, serverConfig)
	require.NoError(t, err)
	servers, err := places.Start()
	require.NoError(t, err)
	t.Cleanup(servers.Stop)
	conn, err := natsgo.Connect(places[0].URL)
	require.NoError(t, err)
	defer conn.Close()
	api, err := jetstream.New(conn)
	require.NoError(t, err)

	for _, s := range readJSON[[]stream](t, filepath.Join(unpack(t, clusterSample.name), "streams.json")) {
		_, err := api.CreateStream(t.Context(), s.Config)
		require.NoError(t, err)
		for _, m := range s.Messages {
			for name := range m.Header {
				if strings.HasPrefix(name, "Nats-Expected-") { // a condition of the first write, and no part of the record
					delete(m.Header, name)
				}
			}
			_, err := api.PublishMsg(t.Context(), &natsgo.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data})
			require.NoError(t, err)
		}
	}
	return places.Options()
}

func TestANodeTakesOverTheCluster(t *testing.T) { takeOver(t, clusterSample.sameBuild()) }

func takeOver(t *testing.T, b build) {
	t.Parallel()
	cluster := restoreCluster(t)
	continueGame(t, clusterSample, b, reprise.Options{Dir: t.TempDir(), Cluster: cluster})

	pulled := t.TempDir()
	require.NoError(t, reprise.Pull(t.Context(), cluster, "", pulled))
	paths := logsIn(t, pulled)
	require.Greater(t, len(paths), 1)
	requireVerifies(t, orchard(clusterSample.sameBuild(), nil), openLog(t, paths[0]), false)
	for _, path := range paths[1:] {
		requireVerifies(t, orchard(b, nil), openLog(t, path), false)
	}
	for name, picks := range clusterSample.recorded(t).Slots {
		slot, err := savestore.New(pulled).Read(name)
		require.NoError(t, err)
		assert.Len(t, stateOf[farm](t, slot.Records, "farm").Weights, picks)
	}
}
