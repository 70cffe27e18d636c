package generate_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

const newtonsoft = "/usr/lib/cli/Newtonsoft.Json-5.0/Newtonsoft.Json.dll"

func run(t *testing.T, dir, program string, args ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func copyFile(t *testing.T, from, to string) {
	data, err := os.ReadFile(from)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(to, data, 0o600))
}

// play has a program walk to and fro, and then solve a level. It checks the log for moves that are lost or doubled.
func play(t *testing.T, sokoban processtest.Binary, dir string, program ...string) {
	levels, data, moves := filepath.Join(dir, "corridor.sok"), filepath.Join(dir, "a game's data"), strings.Repeat("lr", 1000)+"r"
	require.NoError(t, os.WriteFile(levels, []byte("######\n# @$.#\n######\n"), 0o600))
	assert.Contains(t, run(t, dir, program[0], append(program[1:], sokoban.Path, data, levels, moves)...), "solved")
	sokoban.Succeed(t, "replay", "verify", data)
}

// generator runs a game's command "generate".
type generator func(language, folder string)

func generatorOf(t *testing.T, game processtest.Binary) generator {
	return func(language, folder string) { game.Succeed(t, "generate", "--lang", language, "-o", folder) }
}

// compileTypeScript builds a file of testdata with a packed client, as program.mjs in a new folder.
func compileTypeScript(t *testing.T, generate generator, source string) (dir string) {
	installed, err := filepath.Abs("ts/node_modules")
	require.NoError(t, err)
	if _, err := os.Stat(installed); err != nil || exec.Command("npm").Err != nil {
		t.Skip("install Node.js, and run npm ci in internal/tools/generate/ts first")
	}
	top := t.TempDir()
	client, dir := filepath.Join(top, "client"), filepath.Join(top, "program")
	generate("ts", client)
	run(t, client, "npm", "pack", "--offline")

	// The package is unpacked by hand, and finds what it depends on a folder further up.
	packs, _ := filepath.Glob(filepath.Join(client, "*.tgz"))
	require.Len(t, packs, 1)
	name := filepath.Base(packs[0])
	unpacked := filepath.Join(dir, "node_modules", name[:strings.LastIndexByte(name, '-')])
	require.NoError(t, os.MkdirAll(unpacked, 0o700))
	run(t, unpacked, "tar", "-xzf", packs[0], "--strip-components=1")
	require.NoError(t, os.Symlink(installed, filepath.Join(top, "node_modules")))
	copyFile(t, filepath.Join("testdata", source), filepath.Join(dir, "program.mts"))
	run(t, dir, filepath.Join(installed, ".bin", "tsc"), "--strict", "--module", "nodenext", "--target", "es2023", "--types", "node", "program.mts")
	return dir
}

// compileCSharp builds a file of testdata with a client, as program.exe in a new folder.
func compileCSharp(t *testing.T, generate generator, source string) (dir string) {
	if _, err := os.Stat(newtonsoft); err != nil || exec.Command("mcs").Err != nil {
		t.Skip("install Debian's mono-mcs and libnewtonsoft-json5.0-cil first")
	}
	dir = t.TempDir()
	generate("csharp", filepath.Join(dir, "client"))
	copyFile(t, filepath.Join("testdata", source), filepath.Join(dir, source))
	copyFile(t, newtonsoft, filepath.Join(dir, filepath.Base(newtonsoft)))
	run(t, dir, "mcs", "-warnaserror", "-r:Newtonsoft.Json.dll", "-r:System.Numerics.dll", "-recurse:*.cs", "-out:program.exe")
	return dir
}

func TestATypeScriptProgramPlaysThroughAKill(t *testing.T) {
	sokoban := processtest.Build(t, "examples/sokoban")
	play(t, sokoban, compileTypeScript(t, generatorOf(t, sokoban), "play.ts"), "node", "program.mjs")
}

func TestACSharpProgramPlaysThroughAKill(t *testing.T) {
	sokoban := processtest.Build(t, "examples/sokoban")
	play(t, sokoban, compileCSharp(t, generatorOf(t, sokoban), "Play.cs"), "mono", "program.exe")
}

func TestAFileThatIsNotGeneratedIsNeverOverwritten(t *testing.T) {
	sokoban, dir := processtest.Build(t, "examples/sokoban"), t.TempDir()
	sokoban.Succeed(t, "generate", "--lang", "ts", "-o", dir)
	sokoban.Succeed(t, "generate", "--lang", "ts", "-o", dir)
	assert.Contains(t, sokoban.Run(t, "generate", "--lang", "csharp", "-o", dir).Stderr, "has the client for ts")
	assert.Contains(t, sokoban.Run(t, "generate", "--lang", "ts", "-o", "").Stderr, "name a folder")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "package.json"), []byte("{}"), 0o600))
	assert.Contains(t, sokoban.Run(t, "generate", "--lang", "ts", "-o", dir).Stderr, "package.json is not a generated file")
	assert.Contains(t, sokoban.Run(t, "generate", "--lang", "rust", "-o", dir).Stderr, "want csharp or ts")
}
