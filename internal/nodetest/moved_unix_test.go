//go:build unix

package nodetest

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
)

// requireStops sends the node one more entry, which it must not acknowledge.
func requireStops(t *testing.T, node *reprise.Node) {
	t.Helper()
	conn := dialPlain(t, node.URL())
	replies, err := conn.SubscribeSync(conn.NewInbox())
	require.NoError(t, err)
	require.NoError(t, conn.PublishRequest("app."+ledgertest.Add.Topic(), replies.Subject, []byte(`{"by":"late","n":1}`)))
	if reply, err := replies.NextMsgWithContext(patient(t)); err == nil {
		require.NotEmpty(t, reply.Header.Get("Nats-Service-Error"), "the entry was acknowledged")
	}
	require.ErrorContains(t, node.Wait(), "moved, deleted or replaced")
}

func TestANodeStopsWhenItsLogIsNoLongerInItsFolder(t *testing.T) {
	for name, upset := range map[string]func(dir, log string, older []byte) error{
		"the folder is deleted": func(dir, _ string, _ []byte) error { return os.RemoveAll(dir) },
		"the log is deleted":    func(_, log string, _ []byte) error { return os.Remove(log) },
		"the log is replaced": func(_, log string, older []byte) error {
			require.NoError(t, os.WriteFile(log+".new", older, 0o600))
			return os.Rename(log+".new", log)
		},
		"the log is overwritten": func(_, log string, older []byte) error { return os.WriteFile(log, older, 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "data")
			node := open(t, ledger, reprise.Options{Dir: dir})
			log := sessions(t, dir)[0]
			older, err := os.ReadFile(log)
			require.NoError(t, err)
			add(t, node, 3)
			require.NoError(t, node.Sync())

			require.NoError(t, upset(dir, log, older))
			requireStops(t, node)
			assert.NoDirExists(t, filepath.Join(dir, "saves"))
			if left, err := os.ReadFile(log); err == nil {
				assert.Equal(t, older, left, "what was put there is as it was")
			}
		})
	}
}

func TestAMovedFolderRecoversAndItsSuccessorIsLeftAlone(t *testing.T) {
	dir, moved := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "moved")
	node := open(t, ledger, reprise.Options{Dir: dir})
	add(t, node, 3)
	require.NoError(t, node.Sync())
	require.NoError(t, os.Rename(dir, moved))
	successor := open(t, ledger, reprise.Options{Dir: dir})

	require.ErrorContains(t, node.Close(), "moved, deleted or replaced")
	assert.NoDirExists(t, filepath.Join(dir, "saves"))
	assert.FileExists(t, filepath.Join(dir, "node.pid"))
	address, err := reprise.URL(dir)
	require.NoError(t, err)
	assert.Equal(t, successor.URL(), address)
	assert.Equal(t, 3, book(t, open(t, ledger, reprise.Options{Dir: moved})).Entries)
}

func TestACopiedFolderDoesNotLeadToTheOriginalsGame(t *testing.T) {
	binary, dir := buildLedger(t), t.TempDir()
	original := binary.StartNode(t, dir)
	copied := copyOf(t, dir)

	_, err := reprise.URL(copied)
	require.ErrorIs(t, err, fs.ErrNotExist)
	for _, args := range [][]string{{"url"}, {"status"}, {"send", "app.ledger.add", `{"by":"test","n":1}`}} {
		result := binary.Run(t, append(args, "--dir", copied)...)
		assert.Equal(t, 2, result.Code, args)
		assert.Contains(t, result.Stderr, "no node is running", args)
	}
	assert.Zero(t, book(t, connect(t, dir)).Entries)

	original.Kill()
	_, err = reprise.URL(dir)
	require.ErrorIs(t, err, fs.ErrNotExist, "a dead node has no URL")
	assert.NotEqual(t, passwordOf(t, original.URL), passwordOf(t, binary.StartNode(t, copied).URL))
	assert.Equal(t, passwordOf(t, original.URL), passwordOf(t, binary.StartNode(t, dir).URL))
}

func passwordOf(t *testing.T, address string) string {
	u, err := url.Parse(address)
	require.NoError(t, err)
	password, _ := u.User.Password()
	return password
}

func TestAskingForTheURLNeverKeepsANodeOut(t *testing.T) {
	dir, stop := t.TempDir(), make(chan struct{})
	defer close(stop)
	go func() {
		for !isClosed(stop) {
			_, _ = reprise.URL(dir)
		}
	}()
	for range 20 {
		require.NoError(t, open(t, ledger, reprise.Options{Dir: dir, Offline: true, NoSync: true}).Close())
	}
}
