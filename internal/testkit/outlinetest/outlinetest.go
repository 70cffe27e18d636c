// Package outlinetest checks a game's description against its log, and with AsyncAPI's own parser.
package outlinetest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// Describe returns what `describe --json` prints. game may be nil.
func Describe(t *testing.T, game *lifecycle.Game, args ...string) []byte {
	var out bytes.Buffer
	cmd := cli.Command(game)
	cmd.SetOut(&out)
	cmd.SetArgs(append([]string{"describe", "--json"}, args...))
	require.NoError(t, cmd.Execute())
	return out.Bytes()
}

// Fits returns a check of a topic's "payload" or "answer" against a document.
func Fits(t *testing.T, document []byte) func(topic, message string, data []byte) error {
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	require.NoError(t, compiler.AddResource("game.json", parsed))
	return func(topic, message string, data []byte) error {
		schema, err := compiler.Compile("game.json#/channels/" + topic + "/messages/" + message + "/payload")
		if err != nil {
			return err
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewBufferString(cmp.Or(string(data), "{}")))
		return cmp.Or(err, schema.Validate(value))
	}
}

// Check requires that the newest log in a data folder describes the game as its code does, and that every payload there fits.
func Check(t *testing.T, game *lifecycle.Game, dir string) {
	document := Describe(t, game)
	assert.JSONEq(t, string(document), string(Describe(t, nil, dir)))
	CheckLog(t, document, dir)
}

// CheckLog requires that AsyncAPI's parser accepts a document, and that every payload in a data folder's newest log fits it.
func CheckLog(t *testing.T, document []byte, dir string) {
	log, err := replay.Open(dir)
	require.NoError(t, err)
	defer log.Close()
	fits, queries := Fits(t, document), map[uint64]bool{}
	for m, err := range log.Messages(t.Context(), replay.Filter{}) {
		require.NoError(t, err)
		switch queries[m.Seq] = m.Kind == bus.KindQuery; {
		case m.Kind != bus.KindAnswer:
			require.NoError(t, fits(m.Topic, "payload", m.Data), "seq %d: %s", m.Seq, m.Data)
		case queries[m.Cause] && m.Err == nil:
			require.NoError(t, fits(m.Topic, "answer", m.Data), "seq %d: %s", m.Seq, m.Data)
		}
	}
	t.Run("AsyncAPI's parser accepts it", func(t *testing.T) { assert.Empty(t, Complaints(t, document)) })
}

// Complaints returns the errors that AsyncAPI's parser finds in a document. It skips the test if that is not installed.
func Complaints(t *testing.T, document []byte) (complaints []string) {
	_, source, _, _ := runtime.Caller(0)
	parse := exec.CommandContext(t.Context(), "node", "parse.js")
	parse.Dir, parse.Stdin, parse.Stderr = filepath.Dir(source), bytes.NewReader(document), os.Stderr
	if _, err := os.Stat(filepath.Join(parse.Dir, "node_modules")); err != nil || parse.Err != nil {
		t.Skip("install Node.js, and run npm ci in internal/testkit/outlinetest first")
	}
	out, err := parse.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(out, &complaints))
	return complaints
}
