package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

func TestANodeWithNoGameCodeKeepsScenesSavesAndALog(t *testing.T) {
	binary := processtest.Build(t, "cmd/node")
	binary.Dir = t.TempDir()
	dir := filepath.Join(binary.Dir, "data")

	node := binary.StartNode(t, dir)
	binary.Succeed(t, "send", "app.scene.load", `{"scene": "Main Menu"}`)
	binary.Succeed(t, "send", "app.weather.changed", `{"rain":true}`, "--event")
	node.Quit()
	assert.Contains(t, binary.Succeed(t, "replay", "cat", dir, "--subject", "app.weather.*", "--json"), `"data":{"rain":true}`)
	binary.Succeed(t, "replay", "verify", dir)

	binary.StartNode(t, dir)
	assert.Contains(t, binary.Succeed(t, "status", "--json"), `"scenes":["Main Menu"]`)
}
