package jetstream_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// restart stops the only server, calls meanwhile with the folder of its store, and starts it again.
func (c *cluster) restart(meanwhile func(store string)) {
	c.servers.Stop()
	meanwhile(filepath.Join(filepath.Dir(c.places[0].Config), c.places[0].Name))
	running, err := c.places.Start()
	require.NoError(c.t, err)
	copy(c.servers, running)
}

// backUp copies the server's store, and returns a function that puts the copy in its place.
func (c *cluster) backUp() (rollBack func()) {
	var backup string
	c.restart(func(store string) { backup = copyOf(c.t, store) })
	return func() {
		c.restart(func(store string) {
			require.NoError(c.t, os.RemoveAll(store))
			require.NoError(c.t, os.CopyFS(store, os.DirFS(backup)))
			// A lease in the copy would have lapsed, if these tests' were not so long.
			require.NoError(c.t, os.RemoveAll(filepath.Join(store, "jetstream", "$G", "streams", leaseStream, "msgs")))
		})
	}
}

// cutLater returns a function that cuts the file of the log's messages to its present length.
func (c *cluster) cutLater() func() {
	file := func(store string) string {
		return filepath.Join(store, "jetstream", "$G", "streams", logStream, "msgs", "1.blk")
	}
	var size int64
	c.restart(func(store string) {
		info, err := os.Stat(file(store))
		require.NoError(c.t, err)
		size = info.Size()
	})
	return func() { c.restart(func(store string) { require.NoError(c.t, os.Truncate(file(store), size)) }) }
}

func copyOf(t *testing.T, dir string) string {
	to := t.TempDir()
	require.NoError(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

func (c *cluster) remove(streams ...string) {
	for _, name := range streams {
		require.NoError(c.t, c.api().DeleteStream(c.t.Context(), name))
	}
}

// losses are the ways in which a cluster loses the end of a game. Each is called
// at the point to which the cluster goes back, and returns the blow.
var losses = map[string]func(c *cluster) (strike func()){
	"the tail": (*cluster).backUp,
	"the log":  func(c *cluster) func() { return func() { c.remove(logStream) } },
	"everything": func(c *cluster) func() {
		return func() { c.restart(func(store string) { require.NoError(c.t, os.RemoveAll(store)) }) }
	},
	"a cut file": (*cluster).cutLater,
	"a purge": func(c *cluster) func() {
		return func() {
			stream, err := c.api().Stream(c.t.Context(), logStream)
			require.NoError(c.t, err)
			require.NoError(c.t, stream.Purge(c.t.Context()))
		}
	},
}

// doomed is a game whose cluster is about to lose some of it. Its host is running.
type doomed struct {
	*cluster
	*history
	dir    string
	stale  string // a folder that has all that the cluster may keep, and a little more
	host   *jetstream.Host
	log    *logfile.Writer
	strike func()
}

var doomedSaves = map[string]string{"auto": "late", "early": "early", "late": "late"}

func forEachLoss(t *testing.T, test func(*testing.T, *doomed)) {
	t.Parallel()
	for name, loss := range losses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := &doomed{cluster: startServer(t), history: newHistory(t), dir: t.TempDir(), stale: t.TempDir()}
			d.hostASession(d.history, d.dir, 2)
			d.host = d.lead(d.dir)
			d.log = d.begin(d.dir, logfile.Options{Replica: d.host})
			d.save("auto", "early")
			d.save("early", "early")
			d.strike = loss(d.cluster)
			d.play(d.log, 2)
			d.pull(d.stale)
			d.commit(d.log, d.noise(1<<20))
			d.save("auto", "late")
			d.save("late", "late")
			test(t, d)
		})
	}
}

// save saves between two steps, as a game does.
func (d *doomed) save(name, mark string) {
	d.play(d.log, 1)
	require.NoError(d.cluster.t, d.host.Saves().Write(slot(d.cluster.t, name, mark), 0))
	d.play(d.log, 1)
}

func (d *doomed) stop() {
	require.NoError(d.cluster.t, d.log.Close())
	d.host.Close()
}

func (c *cluster) pull(dir string) {
	require.NoError(c.t, jetstream.PullAll(c.t.Context(), jetstream.Source{URL: c.options.URL}, dir, c.options.Logger))
}

// requireRestored checks that a new node gets the whole game from the cluster.
func (d *doomed) requireRestored() {
	t := d.cluster.t
	dir := t.TempDir()
	host := d.lead(dir)
	defer host.Close()
	d.requireIn(dir)
	require.Equal(t, doomedSaves, marks(t, host.Saves()))
}

func TestTheFolderThatHoldsTheGameRestoresTheCluster(t *testing.T) {
	forEachLoss(t, func(t *testing.T, d *doomed) {
		d.stop()
		d.hostASession(d.history, d.dir, 2)
		d.strike()
		d.lead(d.dir).Close()
		d.requireRestored()
		assert.Equal(t, doomedSaves, marks(t, d.lead(d.stale).Saves()))
		d.requireIn(d.stale)
		assert.Empty(t, backupsIn(t, d.stale))
	})
}

func TestOfTheNodesThatStartTogetherTheFurthestRestoresTheCluster(t *testing.T) {
	forEachLoss(t, func(t *testing.T, d *doomed) {
		d.stop()
		d.strike()
		release := d.holdLease()
		fresh := t.TempDir()
		nodes := []*standby{d.standBy(d.stale), d.standBy(fresh), d.standBy(d.dir)}
		nodes[0].await("holds more")
		nodes[2].await("holds more")
		release()
		host, err := nodes[2].result()
		require.NoError(t, err)
		d.play(d.begin(d.dir, logfile.Options{Replica: host}), 1)
		d.awaitIn(d.stale)
		d.awaitIn(fresh)
	})
}

func TestARunningHostRestoresTheClusterAsItStops(t *testing.T) {
	forEachLoss(t, func(t *testing.T, d *doomed) {
		d.strike()
		require.ErrorContains(t, ending(t, d.host), "the cluster has lost")
		d.stop()
		d.requireRestored()
	})
}

func TestARunningStandbyRestoresTheCluster(t *testing.T) {
	forEachLoss(t, func(t *testing.T, d *doomed) {
		d.stop()
		release := d.holdLease()
		standby := d.standBy(d.stale)
		standby.await("standing by")
		d.awaitIn(d.stale)
		require.Eventually(t, func() bool { _, err := savestore.New(d.stale).Meta("late"); return err == nil }, patience, 10*time.Millisecond)
		d.strike()
		release()
		host, err := standby.result()
		require.NoError(t, err)
		assert.True(t, host.StoodBy())
		host.Close()
		d.requireRestored()
	})
}

func TestAGameThatWentOnBehindAFolderStopsUntilSomebodyChooses(t *testing.T) {
	forEachLoss(t, func(t *testing.T, d *doomed) {
		d.stop()
		d.strike()
		behind, other := d.lead(d.stale), newHistory(t)
		logs := logsIn(t, d.stale)
		_, info := readLog(t, logs[len(logs)-1])
		other.seq = info.LastSeq
		w := other.begin(d.stale, logfile.Options{Replica: behind})
		other.play(w, 100)

		_, refusal := d.tryToLead(d.dir)
		stopped := ending(t, behind)
		require.NoError(t, w.Close())
		behind.Close()
		_, later := d.tryToLead(t.TempDir())
		for _, err := range []error{refusal, stopped, later} {
			require.ErrorContains(t, err, d.dir)
			require.ErrorContains(t, err, "nats stream rm "+logStream)
			require.NotContains(t, err.Error(), "empty")
		}
		d.requireIn(d.dir)
		d.pull(t.TempDir())

		d.remove(logStream)
		chosen := d.lead(d.dir)
		w = d.begin(d.dir, logfile.Options{Replica: chosen})
		_, err := d.tryToLead(d.stale)
		require.ErrorContains(t, err, "is no part of the game")
		d.play(w, 1) // the side that was not chosen does not stop the game again
		require.NoError(t, w.Close())
		chosen.Close()
		d.requireRestored()
	})
}

func TestABackupIsNotRolledBackWithTheCluster(t *testing.T) {
	forEachLoss(t, func(t *testing.T, d *doomed) {
		d.stop()
		d.pull(d.stale)
		d.strike()
		require.Error(t, jetstream.PullAll(t.Context(), jetstream.Source{URL: d.options.URL}, d.stale, d.options.Logger))
		assert.Equal(t, doomedSaves, marks(t, savestore.New(d.stale)))
	})
}

// A server that finds its file cut short goes on counting from where it was.
func TestOnlyTheLastHostGoesOnFromAStreamThatShowsALoss(t *testing.T) {
	t.Parallel()
	c, h, dir, other := startServer(t), newHistory(t), t.TempDir(), t.TempDir()
	c.hostASession(h, dir, 2)
	cut := c.cutLater()
	c.publish("fence", otherWriter, "")
	cut()
	c.pull(other)
	for range 2 {
		_, err := c.tryToLead(other)
		require.ErrorContains(t, err, "start the node whose folder")
	}
	c.hostASession(h, dir, 2)
	c.lead(other)
	h.requireIn(other)
}

func TestAStreamWithAHoleInASessionIsDamage(t *testing.T) {
	t.Parallel()
	c, h, dir := startServer(t), newHistory(t), t.TempDir()
	session := c.hostASession(h, dir, 2)
	c.publish("more."+session, natsgo.Header{"Reprise-Piece": {"99999 99999 0 1"}}, "beyond the end")
	_, err := c.tryToLead(t.TempDir())
	require.ErrorIs(t, err, state.ErrDamaged)
	require.ErrorContains(t, err, "start the last host first")
}

func TestANewGameDoesNotTakeThePlaceOfALostLog(t *testing.T) {
	t.Parallel()
	c, dir := startServer(t), t.TempDir()
	require.NoError(t, savestore.New(dir).Write(slot(t, "auto", "kept"), 0))
	c.hostASession(newHistory(t), dir, 1)
	c.remove(logStream)
	_, err := c.tryToLead(t.TempDir())
	require.ErrorContains(t, err, "start the node whose folder")

	c.remove(logStream, savesStream)
	assert.Empty(t, marks(t, c.lead(t.TempDir()).Saves()))
}

func TestARestorationThatWasCutShortIsNotTakenForTheGame(t *testing.T) {
	t.Parallel()
	c, h, dir := startServer(t), newHistory(t), t.TempDir()
	c.hostASession(h, dir, 1)
	host := c.lead(dir)
	w := h.begin(dir, logfile.Options{Replica: host})
	h.commit(w, h.noise(400<<10))
	require.NoError(t, w.Close())
	host.Close()
	stream := c.reconfigure(logStream, func(config *js.StreamConfig) { config.MaxMsgSize = 100 << 10 })
	require.NoError(t, stream.Purge(t.Context()))
	_, err := c.tryToLead(dir)
	require.Error(t, err)
	c.reconfigure(logStream, func(config *js.StreamConfig) { config.MaxMsgSize = -1 })

	other := t.TempDir()
	_, err = c.tryToLead(other)
	require.ErrorContains(t, err, "start the node whose folder")
	c.lead(dir).Close()
	c.lead(other)
	h.requireIn(other)
}

func TestAFolderThatHasPrunedTheStreamsLastSessionRestoresIt(t *testing.T) {
	t.Parallel()
	c, h, dir := startServer(t), newHistory(t), t.TempDir()
	c.hostASession(h, dir, 1)
	rollBack, between := c.backUp(), t.TempDir()
	c.hostASession(h, dir, 1)
	c.pull(between)
	last := c.hostASession(h, dir, 1)
	removed, err := logfile.Prune(filepath.Join(dir, "sessions"), eventlog.Retention{Sessions: 1})
	require.NoError(t, err)
	require.Len(t, removed, 2)
	rollBack()
	c.lead(dir).Close()
	path, err := jetstream.Pull(t.Context(), jetstream.Source{URL: c.options.URL}, t.TempDir())
	require.NoError(t, err)
	_, info := readLog(t, path)
	assert.Equal(t, last+".rlog", filepath.Base(path))
	assert.Equal(t, h.seq, info.LastSeq)

	c.lead(between) // the stream lacks its session, but has not gone on behind it
	h.requireIn(between)
}

func TestSavesThatTheClusterHasLostAreUploadedAgain(t *testing.T) {
	t.Parallel()
	c, dir := startServer(t), t.TempDir()
	host := c.lead(dir)
	require.NoError(t, host.Saves().Write(slot(t, "first", "kept"), 0))
	c.remove(savesStream)
	require.NoError(t, host.Saves().Write(slot(t, "second", "kept"), 0))
	host.Close()
	want := map[string]string{"first": "kept", "second": "kept"}
	host = c.lead(t.TempDir())
	assert.Equal(t, want, marks(t, host.Saves()))
	host.Close()

	c.remove(savesStream)
	_, err := c.tryToLead(t.TempDir())
	require.ErrorContains(t, err, "start the node whose folder")
	c.lead(dir).Close()
	assert.Equal(t, want, marks(t, c.lead(t.TempDir()).Saves()))
}

// A standby copies the log first, and the saves a moment later.
func TestASaveThatTheRestoringFolderLackedIsNotLost(t *testing.T) {
	t.Parallel()
	d := &doomed{cluster: startServer(t), history: newHistory(t), dir: t.TempDir(), stale: t.TempDir()}
	d.host = d.lead(d.dir)
	d.log = d.begin(d.dir, logfile.Options{Replica: d.host})
	d.save("auto", "early")
	d.pull(d.stale)
	d.save("auto", "late")
	d.save("late", "late")
	d.stop()
	require.NoError(t, os.RemoveAll(filepath.Join(d.stale, "sessions")))
	require.NoError(t, os.CopyFS(filepath.Join(d.stale, "sessions"), os.DirFS(filepath.Join(d.dir, "sessions"))))
	d.remove(logStream, savesStream)

	d.host = d.lead(d.stale)
	d.log = d.begin(d.stale, logfile.Options{Replica: d.host})
	d.save("auto", "restored")
	d.stop()
	assert.Equal(t, map[string]string{"auto": "restored", "late": "late"}, marks(t, d.lead(d.dir).Saves()))
	require.Len(t, backupsIn(t, d.dir), 1)
	backup, err := slotfile.At(backupsIn(t, d.dir)[0]).Read()
	require.NoError(t, err)
	assert.Equal(t, slot(t, "auto", "late").Records, backup.Records)
}

func backupsIn(t *testing.T, dir string) []string {
	backups, err := filepath.Glob(filepath.Join(dir, "saves", "*.bak"))
	require.NoError(t, err)
	return backups
}

func TestADeposedHostLeavesNoBackups(t *testing.T) {
	t.Parallel()
	c, dirs := startServer(t), []string{t.TempDir(), t.TempDir()}
	for i := range 6 {
		host := c.lead(dirs[i%2])
		require.NoError(t, host.Saves().Write(slot(t, "auto", string(rune('a'+i))), 2))
		c.publish("fence", otherWriter, "")
		require.ErrorIs(t, host.Saves().Write(slot(t, "auto", "never acknowledged"), 2), jetstream.ErrDeposed)
		host.Close()
	}
	assert.Equal(t, map[string]string{"auto": "f", "auto-1": "e", "auto-2": "d"}, marks(t, c.lead(dirs[1]).Saves()))
	assert.Empty(t, append(backupsIn(t, dirs[0]), backupsIn(t, dirs[1])...))
}

// holdLease keeps the lease, as another host would, until release is called.
func (c *cluster) holdLease() (release func()) {
	api := c.api()
	bucket, err := api.CreateOrUpdateKeyValue(c.t.Context(), js.KeyValueConfig{Bucket: "reprise-lease-app", TTL: patience})
	require.NoError(c.t, err)
	holding, stop := context.WithCancel(c.t.Context())
	renew := func() { _, _ = bucket.PutString(holding, "host", "other") }
	renew()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; holding.Err() == nil; time.Sleep(20 * time.Millisecond) {
			renew()
		}
	}()
	return func() {
		stop()
		<-done
		_ = api.Conn().Flush()
		if bucket, err := c.api().KeyValue(c.t.Context(), "reprise-lease-app"); err == nil { // or else it is lost too
			require.NoError(c.t, bucket.Delete(c.t.Context(), "host"))
		}
	}
}
