package vet_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/internal/tools/vet"
)

func TestFindsTheMarkedHazardsAndNoOthers(t *testing.T) {
	processtest.NeedGo(t)
	t.Parallel()
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	const dir = "./internal/tools/vet/testdata/"
	analysistest.Run(t, root, vet.Analyzer, dir+"hazards", dir+"order", dir+"scope", dir+"zones")
}

func run(args ...string) (output string, err error) {
	var out strings.Builder
	cmd := vet.Command()
	cmdline.AddJSONFlag(cmd)
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetOut(&out)
	cmd.SetArgs(args)
	err = cmd.Execute()
	return out.String(), err
}

func TestFindingsAreListedInOrderWithStatusOne(t *testing.T) {
	processtest.NeedGo(t)
	t.Parallel()
	output, err := run("--json", "./testdata/hazards")
	assert.Equal(t, 1, cmdline.ExitCode(err))
	first, _, _ := strings.Cut(output, "\n")
	var got map[string]any
	require.NoError(t, json.Unmarshal([]byte(first), &got))
	assert.Equal(t, map[string]any{
		"file": filepath.FromSlash("testdata/hazards/hazards.go"), "line": 19.0, "column": 11.0, "kind": "clock",
		"message": "now, reached from clock, reads the wall clock with time.Now: use ctx.Now, ctx.GameTime or a timer",
	}, got)
}

func TestWhatCannotBeCheckedIsWrongUse(t *testing.T) {
	processtest.NeedGo(t)
	t.Parallel()
	for pattern, want := range map[string]string{
		"./testdata/broken":          "broken.go:4:9: undefined: missing",
		"./testdata/absent":          "absent",
		"./testdata/broken/broken.c": "broken.c",
		"unsafe":                     "is in no module",
	} {
		output, err := run(pattern)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, 2, cmdline.ExitCode(err), pattern)
		assert.Empty(t, output)
	}
}

func TestFindsNothingInTheExamples(t *testing.T) {
	processtest.NeedGo(t)
	t.Parallel()
	output, err := run("../../../examples/...")
	assert.NoError(t, err)
	assert.Empty(t, output)
}
