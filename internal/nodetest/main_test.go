package nodetest

import (
	"context"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

var ledger = ledgertest.Game("1.0", ledgertest.Rules{Deadline: processtest.Patience})

// rounds returns the long count under REPRISE_SOAK=1, and otherwise the short one.
func rounds(short, long int) int {
	if os.Getenv("REPRISE_SOAK") == "1" {
		return long
	}
	return short
}

// seeds is rounds for a seeded test, of which -short runs only two.
func seeds(short, long int) int {
	if testing.Short() {
		return 2
	}
	return rounds(short, long)
}

func testLogger(t *testing.T) *slog.Logger { return slog.New(slog.NewTextHandler(t.Output(), nil)) }

func open(t *testing.T, game *lifecycle.Game, o reprise.Options) *reprise.Node {
	t.Helper()
	if o.Logger == nil {
		o.Logger = testLogger(t)
	}
	node, err := reprise.Open(game, o)
	require.NoError(t, err)
	t.Cleanup(func() { _ = node.Close() })
	return node
}

func connect(t *testing.T, dir string) *client.Client {
	t.Helper()
	c, err := client.Connect("", client.Options{Locate: func() (string, error) { return reprise.URL(dir) }, Patience: processtest.Patience})
	require.NoError(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), processtest.Patience)
	t.Cleanup(cancel)
	return ctx
}

func call[P any](t *testing.T, game bus.Caller, command bus.Command[P], payload P) {
	t.Helper()
	require.NoError(t, command.Call(patient(t), game, payload))
}

func book(t *testing.T, game bus.Caller) ledgertest.Book {
	t.Helper()
	b, err := ledgertest.Get.Call(patient(t), game, bus.None{})
	require.NoError(t, err)
	return b
}

// add makes n entries, after those that the book has from the test.
func add(t *testing.T, game bus.Caller, n int) {
	t.Helper()
	last := book(t, game).Last["test"]
	for i := range n {
		call(t, game, ledgertest.Add, ledgertest.Entry{By: "test", N: last + i + 1})
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(processtest.Patience); !done(); time.Sleep(2 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "still waiting until %s", what)
	}
}

func sessions(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := logfile.Sessions(dir + "/sessions")
	require.NoError(t, err)
	return paths
}

func verify(t *testing.T, game *lifecycle.Game, path string) *replay.Result {
	t.Helper()
	log, err := replay.Open(path)
	require.NoError(t, err)
	defer log.Close()
	result, err := replay.Verify(t.Context(), game, log, replay.VerifyOptions{})
	require.NoError(t, err)
	return result
}

func verifyAll(t *testing.T, dir string) {
	t.Helper()
	for _, path := range sessions(t, dir) {
		result := verify(t, ledger, path)
		require.True(t, result.OK, "%s: %v", path, result)
	}
}
