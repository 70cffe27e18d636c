package session_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

// A browser build runs this package, so nothing under it may bring in a server or a database.
func TestLinksNeitherNATSNorBbolt(t *testing.T) {
	processtest.NeedGo(t)
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "/internal/machine\n")
	assert.NotContains(t, string(out), "github.com/nats-io/")
	assert.NotContains(t, string(out), "go.etcd.io/bbolt")
}
