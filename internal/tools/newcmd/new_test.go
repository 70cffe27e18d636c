package newcmd

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

func runNew(args ...string) error {
	cmd := Command()
	cmd.SetArgs(args)
	cmd.SetOut(io.Discard)
	cmd.SetErr(io.Discard)
	return cmd.Execute()
}

func TestANewGameBuildsPlaysSavesAndReplays(t *testing.T) {
	processtest.NeedGo(t)
	dir := filepath.Join(t.TempDir(), "my games", "cove")
	require.NoError(t, runNew(dir, "--local", "../../.."))

	// With the library's checksums, the module cache is enough.
	sums, err := os.ReadFile("../../../go.sum")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o600))
	goTool := processtest.Binary{Path: "go", Dir: dir, Env: []string{"GOFLAGS=-mod=mod -ldflags=-w", "GOWORK=off"}}
	goTool.Succeed(t, "test")
	goTool.Succeed(t, "build", "-o", "cove.exe")
	cove := processtest.Binary{Path: filepath.Join(dir, "cove.exe"), Dir: dir, Env: goTool.Env}

	play := exec.Command(cove.Path, "play")
	play.Dir, play.Stdin = dir, strings.NewReader("5 5\nnorth\n0 0\n2 3\n")
	said, err := play.CombinedOutput()
	require.NoError(t, err, "%s", said)
	assert.Regexp(t, `\n(Sand|Treasure).*\nType two numbers.*\nthat is in the sea.*\n(Sand|Treasure).*\n$`, string(said))

	assert.Contains(t, cove.Succeed(t, "save", "show", "auto", "--json"), `"Holes":2`)
	assert.Contains(t, cove.Succeed(t, "replay", "verify", "data", "--json"), `"ok":true`)
	assert.Contains(t, cove.Succeed(t, "--version"), "cove 0.1.0")
	assert.Contains(t, cove.Succeed(t, "release", "check", "--json"), `"recorded":true`)

	player := processtest.Binary{Path: cove.Path, Dir: t.TempDir(), Env: []string{"REPRISE_GAMES=" + t.TempDir()}}
	assert.Contains(t, player.Succeed(t), "Treasure is buried")
	assert.FileExists(t, filepath.Join(strings.TrimSpace(player.Succeed(t, "dir")), "saves", "auto.db"))

	// The constants of package main are found by its binary and by its tests alike.
	rules, err := os.ReadFile(filepath.Join(dir, "game.go"))
	require.NoError(t, err)
	update := func(constants string) {
		text := strings.Replace(string(rules), "Treasure Point", "Treasure Point; Tide Tide", 1) + "type Tide int\nconst (" + constants + ")\n"
		require.NoError(t, os.WriteFile(filepath.Join(dir, "game.go"), []byte(text), 0o600))
	}
	update("Low Tide = iota; High")
	goTool.Succeed(t, "run", ".", "release", "record")
	update("Low Tide = iota; Rising; High")
	test := exec.Command("go", "test")
	test.Dir, test.Env = dir, append(os.Environ(), goTool.Env...)
	said, err = test.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(said), "holds High as 1, and High is now 2")
}

func TestWrongUseWritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("taken", 0o700))
	require.NoError(t, os.WriteFile("taken/main.go", []byte("mine"), 0o600))
	for want, args := range map[string][]string{
		"is not empty":        {"taken"},
		"is not a valid name": {`my "game"`},
		"with --module":       {"cove", "--module", "a b"},
		"is not a checkout":   {"cove", "--local", "taken"},
	} {
		assert.ErrorContains(t, runNew(args...), want)
	}
	files, err := filepath.Glob("*/*")
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join("taken", "main.go")}, files)
	mine, err := os.ReadFile(files[0])
	require.NoError(t, err)
	assert.Equal(t, "mine", string(mine))
}

func TestOnlyAVersionThatCanBeFetchedIsRequired(t *testing.T) {
	assert.Contains(t, requirement("v1.2.3"), "require "+library+" v1.2.3")
	assert.NotEmpty(t, requirement("v0.0.0-20270102023204-e2b5695aaaaa"))
	assert.Empty(t, requirement("v1.2.3+dirty"))
	assert.Empty(t, requirement("(devel)"))
}
