// Package jsclient tests the Node.js program in this folder against a real reprise-node.
package jsclient

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

type coins struct {
	Coins int `json:"coins"`
}

type purse struct {
	Coins int `json:"coins"`
	Saves int `json:"saves"`
}

var (
	add = bus.NewCommand[coins]("purse", "add")
	get = bus.NewQuery[bus.None, purse]("purse", "get")
)

// pair is a node, the program, and a client that plays.
type pair struct {
	*client.Client
	node, program *processtest.Process
	ctx           context.Context
	t             *testing.T
}

// nodeJS runs in a folder that has the program, and a client that is generated anew.
func nodeJS(t *testing.T) processtest.Binary {
	path, err := exec.LookPath("node")
	if err != nil {
		t.Skip("Node.js is not on PATH")
	}
	installed, err := filepath.Abs("node_modules")
	require.NoError(t, err)
	if _, err := os.Stat(installed); err != nil {
		t.Skip("run npm ci in examples/js-client first")
	}
	top := t.TempDir()
	dir := filepath.Join(top, "program")
	processtest.Build(t, "cmd/node").Succeed(t, "generate", "--lang", "ts", "-o", filepath.Join(dir, "node_modules", "reprise-node-client"))
	require.NoError(t, os.Symlink(installed, filepath.Join(top, "node_modules"))) // for what the client depends on
	for _, name := range []string{"main.js", "package.json"} {
		source, err := os.ReadFile(name)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), source, 0o600))
	}
	return processtest.Binary{Path: path, Dir: dir}
}

func start(t *testing.T, dir string) pair {
	js := nodeJS(t)
	ctx, cancel := context.WithTimeout(t.Context(), processtest.Patience)
	t.Cleanup(cancel)
	p := pair{ctx: ctx, t: t, node: processtest.Build(t, "cmd/node").StartNode(t, dir)}
	p.program = js.Start(t, "main.js", dir)
	p.program.AwaitOutput("the purse holds")
	var err error
	p.Client, err = client.Connect(p.node.URL, client.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = p.Close() }) // the test may have sent what is refused
	return p
}

func (p pair) purse() purse {
	answer, err := get.Call(p.ctx, p, bus.None{})
	require.NoError(p.t, err)
	return answer
}

func TestStateSurvivesASaveARestartAndALoad(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir)
	require.NoError(t, add.Call(p.ctx, p, coins{7}))
	assert.ErrorIs(t, add.Call(p.ctx, p, coins{-8}), bus.ErrRefused)
	require.NoError(t, lifecycle.WriteSave.Call(p.ctx, p, lifecycle.SaveRequest{Slot: "seven"}))
	require.NoError(t, add.Call(p.ctx, p, coins{5}))
	require.NoError(t, lifecycle.LoadScene.Call(p.ctx, p, lifecycle.SceneRequest{Scene: "market"}))
	assert.Contains(t, p.program.Quit().Stdout, "entering [\"market\"]\nthe game is saved, and quits")
	require.Zero(t, p.node.Wait().Code, "the program's quit ends the node")

	p = start(t, dir)
	assert.Equal(t, 12, p.purse().Coins)
	require.NoError(t, lifecycle.LoadSave.Call(p.ctx, p, lifecycle.SlotRequest{Slot: "seven"}))
	assert.Equal(t, purse{Coins: 7, Saves: 1}, p.purse())
	p.node.Quit()
	assert.Zero(t, p.program.Wait().Code, "the node's quit ends the program")

	var slot struct {
		Records []struct {
			Type  string
			State json.RawMessage
		}
	}
	shown := processtest.Build(t, "cmd/reprise").Succeed(t, "save", "show", "seven", "--dir", dir, "--json")
	require.NoError(t, json.Unmarshal([]byte(shown), &slot))
	states := map[string]string{}
	for _, r := range slot.Records {
		states[r.Type] = string(r.State)
	}
	assert.JSONEq(t, `{"coins": 7, "saves": 1}`, states["purse"])
	processtest.Build(t, "cmd/node").Succeed(t, "replay", "verify", dir)
}

func TestAcknowledgedCoinsSurviveACrashOfBoth(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir)
	require.NoError(t, add.Call(p.ctx, p, coins{3}))
	p.node.Kill()
	p.program.Kill()
	assert.Equal(t, 3, start(t, dir).purse().Coins)
}

func TestProgramOutlastsACrashOfTheNode(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir)
	require.NoError(t, add.Call(p.ctx, p, coins{3}))
	p.node.Kill()
	p.node = processtest.Build(t, "cmd/node").StartNode(t, dir)
	p.program.AwaitOutput("the purse holds 3 coins")
	assert.Contains(t, p.program.Quit().Stderr, "reconnecting")
	assert.Zero(t, p.node.Wait().Code, "the program's quit ends the new node")
}

func TestLoadWinsOverCommandsThatAreStillBeingHandled(t *testing.T) {
	p := start(t, t.TempDir())
	require.NoError(t, lifecycle.WriteSave.Call(p.ctx, p, lifecycle.SaveRequest{Slot: "empty"}))
	for range 200 {
		require.NoError(t, client.Send(p.Client, add, coins{1}))
	}
	require.NoError(t, lifecycle.LoadSave.Call(p.ctx, p, lifecycle.SlotRequest{Slot: "empty"}))
	assert.Zero(t, p.purse().Coins)
}

func TestProgramIsTheAdapter(t *testing.T) {
	js, dir := nodeJS(t), t.TempDir()
	c, err := client.Connect(processtest.Build(t, "cmd/node").StartNode(t, dir).URL, client.Options{})
	require.NoError(t, err)
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), processtest.Patience)
	program := exec.CommandContext(ctx, js.Path, "main.js", dir)
	program.Dir = js.Dir
	program.Stdin = strings.NewReader("blur\r\n")
	changes := client.Subscribe(ctx, c, application.Changed, client.Now)
	require.NoError(t, program.Start())
	defer func() {
		cancel()
		_ = program.Wait() // it reports the kill
	}()

	for changed, err := range changes {
		require.NoError(t, err)
		assert.False(t, changed.Payload.HasFocus)
		break
	}
}
