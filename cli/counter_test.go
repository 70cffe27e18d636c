package cli_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

// counter is the game in testdata, in a working folder of its own. Its data
// folder is the default one.
type counter struct {
	processtest.Binary
	t *testing.T
}

func newCounter(t *testing.T) counter {
	t.Parallel()
	binary := processtest.Build(t, "cli/testdata/counter")
	binary.Dir = t.TempDir()
	return counter{binary, t}
}

// path names a file in the data folder.
func (c counter) path(names ...string) string {
	return filepath.Join(append([]string{c.Dir, "data"}, names...)...)
}

func (c counter) start(flags ...string) *processtest.Process {
	return c.StartNode(c.t, c.path(), flags...)
}

func (c counter) send(args ...string) string {
	return strings.TrimSpace(c.Succeed(c.t, append([]string{"send"}, args...)...))
}

func (c counter) decode(target any, args ...string) {
	require.NoError(c.t, json.Unmarshal([]byte(c.Succeed(c.t, append(args, "--json")...)), target))
}

type logInfo struct {
	Sealed bool
	Seed   json.Number
}

func (c counter) newestLog() (info logInfo) {
	c.decode(&info, "replay", "info", "data")
	return info
}
