package jetstream_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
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

// hostASession leads from a folder, plays, and lets go. It returns the session's name.
func (c *cluster) hostASession(h *history, dir string, commits int) string {
	host := c.lead(dir)
	defer host.Close()
	w := h.begin(dir, logfile.Options{Replica: host})
	h.play(w, commits)
	require.NoError(c.t, w.Close())
	return w.Session()
}

func TestAStandbyCopiesTheLogAndSavesAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	c, h, dir, other := startServer(t), newHistory(t), t.TempDir(), t.TempDir()
	host := c.lead(dir)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() { _, err := jetstream.Lead(ctx, other, c.options); ended <- err }()

	w := h.begin(dir, logfile.Options{Replica: host})
	h.play(w, 3)
	require.NoError(t, host.Saves().Write(slot(t, "auto", "saved"), 0))
	require.Eventually(t, func() bool { return len(marks(t, savestore.New(other))) == 1 }, patience, 10*time.Millisecond)
	cancel()
	require.ErrorIs(t, <-ended, context.Canceled)
	h.requireIn(other)
	h.play(w, 1)
}

func TestACommitThatItsHostDidNotFinishIsDropped(t *testing.T) {
	c, h, dir := startServer(t), newHistory(t), t.TempDir()
	session := c.hostASession(h, dir, 2)
	c.publish("more."+session, natsgo.Header{"Reprise-Piece": {"99999 99999 0 2"}}, "half")
	c.hostASession(h, t.TempDir(), 2)
	c.lead(dir)
	h.requireIn(dir)
}

func TestAFolderIsMendedFromTheStream(t *testing.T) {
	c, h, dir := startServer(t), newHistory(t), t.TempDir()
	c.hostASession(h, dir, 40)
	path := logsIn(t, dir)[0]
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	holed := append([]byte{}, whole...)
	clear(holed[2048:2560])
	for _, data := range [][]byte{whole[:len(whole)/2], whole[:len(whole)-1], holed} {
		require.NoError(t, os.WriteFile(path, data, 0o600))
		c.lead(dir).Close()
		h.requireIn(dir)
	}
}

func TestAFolderWithAnotherHistoryIsRefused(t *testing.T) {
	c, h, dir := startServer(t), newHistory(t), t.TempDir()
	stranger, own := t.TempDir(), newHistory(t)
	require.NoError(t, own.begin(stranger, logfile.Options{}).Close())
	c.hostASession(h, dir, 1)
	require.NoError(t, h.begin(dir, logfile.Options{}).Close()) // it has run alone since
	for _, dir := range []string{stranger, dir} {
		_, err := c.tryToLead(dir)
		require.ErrorContains(t, err, "is no part of the game")
	}
}

func TestSavesThatWerePutInAFolderAreNeverLost(t *testing.T) {
	c, first, second := startServer(t), t.TempDir(), t.TempDir()
	require.NoError(t, savestore.New(first).Write(slot(t, "auto", "first"), 0))
	require.NoError(t, savestore.New(second).Write(slot(t, "auto", "second"), 0))
	require.NoError(t, savestore.New(second).Write(slot(t, "imported", "second"), 0))
	c.lead(first).Close()
	c.lead(second).Close()
	backup, err := slotfile.At(savestore.New(second).Path("auto") + ".1.bak").Read()
	require.NoError(t, err)
	assert.Equal(t, slot(t, "auto", "second").Records, backup.Records)

	require.NoError(t, os.WriteFile(savestore.New(first).Path("auto"), []byte("damaged"), 0o600))
	assert.Equal(t, map[string]string{"auto": "first", "imported": "second"}, marks(t, c.lead(first).Saves()))
}

func TestRetentionKeepsTheSavesAndWhatTheHostKeeps(t *testing.T) {
	c, h, dir, behind := startServer(t), newHistory(t), t.TempDir(), t.TempDir()
	require.NoError(t, savestore.New(behind).Write(slot(t, "old", "kept"), 0))
	first := c.hostASession(h, behind, 1)
	second := c.hostASession(h, dir, 1)
	kept := c.hostASession(h, dir, 1)
	host := c.lead(dir)
	pull := func(session string) error {
		_, err := jetstream.Pull(t.Context(), jetstream.Source{URL: c.options.URL, Session: session}, t.TempDir())
		return err
	}
	require.NoError(t, host.Prune())
	require.NoError(t, pull(first))

	require.NoError(t, logfile.Keep(filepath.Join(dir, "sessions", first+".rlog")), "which must not hold the stream back")
	_, err := logfile.Prune(filepath.Join(dir, "sessions"), eventlog.Retention{Sessions: 1})
	require.NoError(t, err)
	require.NoError(t, host.Prune())
	host.Close()
	require.ErrorContains(t, pull(second), "has no session")
	require.NoError(t, pull(kept))
	for _, dir := range []string{behind, t.TempDir()} {
		host := c.lead(dir)
		assert.Equal(t, map[string]string{"old": "kept"}, marks(t, host.Saves()))
		assert.FileExists(t, filepath.Join(dir, "sessions", kept+".rlog"))
		host.Close()
	}
}

func TestPullCopiesOneSessionExactly(t *testing.T) {
	c, h, dir := startServer(t), newHistory(t), t.TempDir()
	w := h.begin(dir, logfile.Options{Replica: c.lead(dir), MaxSize: 1})
	h.play(w, 2)
	first := w.Session()
	require.NoError(t, w.Keyframe(h.keyframe()))
	h.play(w, 2)
	require.NoError(t, w.Seal(h.keyframe()))
	for i, session := range []string{first, ""} {
		path, err := jetstream.Pull(t.Context(), jetstream.Source{URL: c.options.URL, Session: session}, t.TempDir())
		require.NoError(t, err)
		want, _ := os.ReadFile(logsIn(t, dir)[i])
		got, _ := os.ReadFile(path)
		assert.Equal(t, want, got)
	}
	_, err := jetstream.Pull(t.Context(), jetstream.Source{URL: c.options.URL, Namespace: "other"}, t.TempDir())
	require.ErrorContains(t, err, "no game has run there")
}

func TestARecordThatNoHostWroteIsDamage(t *testing.T) {
	for kind, data := range map[string]string{"saves": `{"../outside.db": {"object": "1-1"}}`, "more.x": "noise"} {
		c := startServer(t)
		c.hostASession(newHistory(t), t.TempDir(), 1)
		c.publish(kind, nil, data)
		_, err := c.tryToLead(t.TempDir())
		require.ErrorIs(t, err, state.ErrDamaged)
	}
}

func TestAStreamThatHasLostTheStartOfItsSessionIsDamage(t *testing.T) {
	c := startServer(t)
	c.hostASession(newHistory(t), t.TempDir(), 5)
	stream, err := c.api().Stream(t.Context(), "reprise-log-app")
	require.NoError(t, err)
	require.NoError(t, stream.Purge(t.Context(), js.WithPurgeKeep(2)))
	_, err = c.tryToLead(t.TempDir())
	require.ErrorIs(t, err, state.ErrDamaged)
}

func TestANodeSaysWhatTheServersLack(t *testing.T) {
	c := startCluster(t, 1, "jetstream {}\nmappings { \"app.>\": \"_reprise.app.in.>\" }\n")
	_, err := c.tryToLead(t.TempDir())
	require.ErrorContains(t, err, `lacks the mapping "_reprise.app.out.>": "app.>"`)
	require.ErrorContains(t, err, `lacks "sync_interval: always"`)
	require.ErrorContains(t, err, "reprise nats-config app")
	require.NotContains(t, err.Error(), "app.in")

	c.options.NoSync = true
	_, err = c.tryToLead(t.TempDir())
	require.NotContains(t, err.Error(), "sync_interval")

	_, err = startCluster(t, 1, "jetstream: false\n").tryToLead(t.TempDir())
	require.ErrorContains(t, err, "lacks JetStream")
}

func TestANamespaceBelongsToOneGame(t *testing.T) {
	c := startServer(t)
	c.lead(t.TempDir())
	c.options.Game = "other"
	_, err := c.tryToLead(t.TempDir())
	require.ErrorContains(t, err, `belongs to the game "test"`)
}

func TestNoErrorQuotesAPassword(t *testing.T) {
	c := startServer(t)
	_, address, _ := strings.Cut(c.options.URL, "@")
	for _, credential := range []string{"game:secret", "secret", "game:secret%zz", "game:secret/x", "game:1#secret", "game:x,secret", "secret,x", "game:1,secret"} {
		c.options.URL = "nats://" + credential + "@" + address
		_, err := c.tryToLead(t.TempDir())
		require.Error(t, err, credential)
		assert.NotContains(t, err.Error(), "secret")
	}
}
