package nodetest

import (
	"encoding/json"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/testkit/clustertest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

// startServers runs a cluster in this process. Its lease is long, for tests that hand over in order.
func startServers(t *testing.T, n int) reprise.Cluster {
	t.Helper()
	places, err := clustertest.Lay(t.TempDir(), n, jetstream.Config("app"))
	require.NoError(t, err)
	running, err := places.Start()
	require.NoError(t, err)
	t.Cleanup(running.Stop)
	cluster := places.Options()
	cluster.Lease = 4 * jetstream.DefaultLease
	return cluster
}

func connectTo(t *testing.T, url string) *client.Client {
	t.Helper()
	c, err := client.Connect(url, client.Options{Patience: processtest.Patience})
	require.NoError(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func connectPlainly(t *testing.T, url string) *natsgo.Conn {
	t.Helper()
	conn, err := natsgo.Connect(url)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func TestAStandbyTakesOverFromAHostThatQuits(t *testing.T) {
	t.Parallel()
	binary, cluster := buildLedger(t), startServers(t, 1)
	first, second, third := t.TempDir(), t.TempDir(), t.TempDir()
	flags := []string{"--nats", cluster.URL, "--nats-monitor", cluster.Monitors[0], "--nats-lease", cluster.Lease.String(), "--log-level", "debug"}
	host := binary.StartNode(t, first, flags...)
	assert.Equal(t, cluster.URL, host.URL)
	c := connectTo(t, cluster.URL)
	add(t, c, 3)
	call(t, c, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "three"})

	twin := binary.Run(t, append([]string{"run", "--dir", first}, flags...)...)
	assert.Equal(t, 2, twin.Code)
	assert.Contains(t, twin.Stderr, "use another folder")

	standby := binary.Start(t, append([]string{"run", "--dir", second, "--new"}, flags...)...)
	leaver := binary.Start(t, append([]string{"run", "--dir", third}, flags...)...)
	standby.Await("it stands by", func() bool { _, err := reprise.URL(second); return err == nil })
	assert.NoFileExists(t, filepath.Join(second, "node.json"))
	add(t, connect(t, second), 1)
	leaver.AwaitOutput("standing by")
	leaver.Quit()
	assert.NoFileExists(t, filepath.Join(third, "standby.json"))

	host.Quit()
	standby.AwaitNode(second)
	assert.NoFileExists(t, filepath.Join(first, "node.json"))
	assert.Equal(t, 4, book(t, c).Entries, "--new must not end the game that is taken over")
	call(t, c, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "three"})
	assert.Equal(t, 3, book(t, c).Entries)

	out := t.TempDir()
	file, backup := filepath.Join(out, "pulled.rlog"), filepath.Join(out, "backup")
	binary.Succeed(t, "replay", "verify", cluster.URL)
	binary.Succeed(t, "replay", "pull", cluster.URL+"/app/"+filepath.Base(sessions(t, first)[0]), file)
	var info struct{ Sealed bool }
	require.NoError(t, json.Unmarshal([]byte(binary.Succeed(t, "replay", "info", file, "--json")), &info))
	assert.True(t, info.Sealed)
	assert.Contains(t, binary.Run(t, "replay", "pull", cluster.URL, file).Stderr, "exists")
	binary.Succeed(t, "replay", "pull", cluster.URL, backup, "--all")
	assert.Equal(t, 3, requireWhole(t, backup, "three"))
	verifyAll(t, backup)

	standby.Quit()
	u, err := url.Parse(cluster.URL)
	require.NoError(t, err)
	password, _ := u.User.Password()
	assert.NotContains(t, host.Stderr()+standby.Stderr()+leaver.Stderr()+twin.Stderr, password)
	for _, dir := range []string{first, second, third, out} {
		require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			assert.False(t, strings.Contains(string(data), password), name)
			return err
		}))
	}
}

func TestAGameMovesOntoAClusterAndOffIt(t *testing.T) {
	t.Parallel()
	cluster, first, second := startServers(t, 1), t.TempDir(), t.TempDir()
	for i, o := range []reprise.Options{{Dir: first}, {Dir: first, Cluster: cluster}, {Dir: second, Cluster: cluster}, {Dir: second}} {
		node := open(t, ledger, o)
		require.Equal(t, i, book(t, node).Entries)
		add(t, node, 1)
		require.NoError(t, node.Close())
	}
	verifyAll(t, second)
}

func TestANewGameOnAClusterFirstSavesTheCrashedOne(t *testing.T) {
	t.Parallel()
	binary, cluster := buildLedger(t), startServers(t, 1)
	crashed := binary.StartNode(t, t.TempDir(), "--nats", cluster.URL)
	add(t, connectTo(t, cluster.URL), 3)
	crashed.Kill()
	binary.StartNode(t, t.TempDir(), "--nats", cluster.URL, "--new").Quit()

	dir := t.TempDir()
	require.NoError(t, reprise.Pull(t.Context(), cluster, "", dir))
	assert.Equal(t, 0, requireWhole(t, dir, "auto"))
	assert.Equal(t, 3, requireWhole(t, dir, "auto-1"))
}

func TestRetentionReachesTheStreamOnlyWhenItIsSet(t *testing.T) {
	t.Parallel()
	cluster, dir := startServers(t, 1), t.TempDir()
	sessionsAfter := func(keep eventlog.Retention) int {
		require.NoError(t, open(t, ledger, reprise.Options{Dir: dir, Cluster: cluster, Retention: keep}).Close())
		pulled := t.TempDir()
		require.NoError(t, reprise.Pull(t.Context(), cluster, "", pulled))
		return len(sessions(t, pulled))
	}
	assert.Equal(t, 1, sessionsAfter(eventlog.Retention{}))
	assert.Equal(t, 2, sessionsAfter(eventlog.Retention{}))
	require.NoError(t, os.Remove(sessions(t, dir)[0]))
	assert.Equal(t, 3, sessionsAfter(eventlog.Retention{}))
	assert.Equal(t, 2, sessionsAfter(eventlog.Retention{Sessions: 2}))
}

func TestTheDocumentedUsersKeepClientsAndPlayersFromTheLog(t *testing.T) {
	page, err := os.ReadFile("../../docs/deployment.md")
	require.NoError(t, err)
	for _, user := range []string{"NODE", "CLIENT", "ANN"} {
		t.Setenv(user+"_PASSWORD", "secret")
	}
	users := regexp.MustCompile(`(?ms)^authorization \{.*?^\}`).Find(page)
	places, err := clustertest.Lay(t.TempDir(), 1, jetstream.Config("app")+string(users))
	require.NoError(t, err)
	running, err := places.Start()
	require.NoError(t, err)
	t.Cleanup(running.Stop)
	as := func(user string) string { return "nats://" + user + ":secret@" + strings.Split(places[0].URL, "@")[1] }

	open(t, ledger, reprise.Options{Dir: t.TempDir(), Cluster: reprise.Cluster{URL: as("node")}})
	add(t, connectTo(t, as("client")), 1)
	for user, subjects := range map[string][]string{
		"client": {"_reprise.app.log.fence", "_reprise.app.out.ledger.added", "$KV.reprise-lease-app.host"},
		"ann":    {"app.ledger.get", "_reprise.app.feed", "_reprise.app.player.bob.in.ledger.get"},
	} {
		refusals := make(chan error, len(subjects))
		conn, err := natsgo.Connect(as(user), natsgo.CustomInboxPrefix("_reprise.app.player.ann.inbox"),
			natsgo.ErrorHandler(func(_ *natsgo.Conn, _ *natsgo.Subscription, err error) { refusals <- err }))
		require.NoError(t, err)
		defer conn.Close()
		for _, subject := range subjects {
			require.NoError(t, conn.Publish(subject, nil))
			eventually(t, user+" is refused "+subject, func() bool { return len(refusals) > 0 })
			require.ErrorIs(t, <-refusals, natsgo.ErrPermissionViolation)
		}
		if user == "ann" {
			reply, err := conn.Request("_reprise.app.player.ann.in.save.load", []byte(`{"slot":"auto"}`), processtest.Patience)
			require.NoError(t, err)
			assert.Equal(t, "403", reply.Header.Get("Nats-Service-Error-Code"))
		}
	}
}
