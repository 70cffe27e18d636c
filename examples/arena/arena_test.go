package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

func build(t *testing.T) processtest.Binary { return processtest.Build(t, "examples/arena") }

// verdict is what "replay verify --json" prints.
type verdict struct {
	OK         bool
	Unverified []string
	Divergence struct{ Process, Type, Field string }
}

func verify(t *testing.T, arena processtest.Binary, dir string) (v verdict) {
	t.Helper()
	result := arena.Run(t, "replay", "verify", "--json", dir)
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &v), result.Stderr)
	assert.Equal(t, v.OK, result.Code == 0)
	return v
}

// edit replaces text in a source file, for one build.
type edit struct{ file, old, new string }

// buildWith compiles Arena for a processor, with edits to its source.
func buildWith(t *testing.T, arch string, edits ...edit) processtest.Binary {
	t.Helper()
	processtest.NeedGo(t)
	dir, replace := t.TempDir(), map[string]string{}
	for _, e := range edits {
		source, err := os.ReadFile(e.file)
		require.NoError(t, err)
		require.Contains(t, string(source), e.old)
		replace[e.file] = filepath.Join(dir, filepath.Base(e.file))
		require.NoError(t, os.WriteFile(replace[e.file], []byte(strings.ReplaceAll(string(source), e.old, e.new)), 0o600))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))

	program := filepath.Join(dir, "arena.exe")
	compile := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-overlay", filepath.Join(dir, "overlay.json"), "-o", program, ".")
	compile.Env = append(os.Environ(), "GOARCH="+arch)
	output, err := compile.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return processtest.Binary{Path: program}
}

func soak(t *testing.T) {
	if os.Getenv("REPRISE_SOAK") != "1" {
		t.Skip("set REPRISE_SOAK=1")
	}
}

func TestDemoVerifiesWithoutItsFlags(t *testing.T) {
	arena, dir := build(t), t.TempDir()
	arena.Succeed(t, "demo", "--dir", dir, "--monsters", "300", "--for", "1s")
	assert.True(t, verify(t, arena, dir).OK)

	var slot struct{ Records []struct{ Type string } }
	require.NoError(t, json.Unmarshal([]byte(arena.Succeed(t, "save", "show", "auto", "--dir", dir, "--type", "monster", "--json")), &slot))
	assert.InDelta(t, 300, len(slot.Records), 100, "less those that the bot has killed")
}

func TestCommentaryStaysOffStandardOutput(t *testing.T) {
	trio := build(t).Start(t, "trio", "--dir", t.TempDir(), "--json")
	trio.AwaitOutput("health")
	result := trio.Quit()
	assert.Empty(t, result.Stdout)
	assert.Contains(t, result.Stderr, "join ai")
}

func TestWrongFlagsStartNothing(t *testing.T) {
	for flag, want := range map[string]string{
		"--monsters=-1":      "give 0 to 200000",
		"--monsters=9999999": "give 0 to 200000",
		"--for=-1s":          "--for cannot be negative",
	} {
		dir := filepath.Join(t.TempDir(), "data")
		result := build(t).Run(t, "run", "--dir", dir, flag)
		assert.Equal(t, 2, result.Code)
		assert.Contains(t, result.Stderr, want)
		assert.NoDirExists(t, dir)
	}
}

func TestLogFromAMD64VerifiesOnARM64(t *testing.T) {
	soak(t)
	qemu, err := exec.LookPath("qemu-aarch64")
	if err != nil || runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("needs qemu-aarch64 on linux/amd64")
	}
	dir := t.TempDir()
	build(t).Succeed(t, "trio", "--dir", dir, "--monsters", "100", "--for", "10s")
	emulate := func(arena processtest.Binary) processtest.Result {
		return processtest.Binary{Path: qemu}.Run(t, arena.Path, "replay", "verify", dir)
	}

	result := emulate(buildWith(t, "arm64"))
	assert.Zero(t, result.Code, result.Stdout+result.Stderr)

	fused := edit{"game/vec.go", "Vec{float64(v.X * k), float64(v.Y * k)}", "Vec{v.X * k, v.Y * k}"}
	assert.True(t, verify(t, buildWith(t, "amd64", fused), dir).OK, "amd64 does not fuse")
	result = emulate(buildWith(t, "arm64", fused))
	assert.Equal(t, 1, result.Code, "arm64 does\n%s%s", result.Stdout, result.Stderr)
}

func TestTenThousandMonstersVerify(t *testing.T) {
	soak(t)
	arena, dir := build(t), t.TempDir()
	arena.Succeed(t, "demo", "--dir", dir, "--monsters", "10000", "--for", "60s")
	t.Logf("%d ticks in a minute", strings.Count(arena.Succeed(t, "replay", "cat", dir, "--json", "--subject", "app.lifecycle.tick"), "\n"))
	assert.True(t, verify(t, arena, dir).OK)
}
