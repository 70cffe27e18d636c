package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

func TestTheCommandLineActsAsAPlayer(t *testing.T) {
	type mirror struct{}
	look := bus.NewQuery[bus.None, string]("mirror", "look", bus.ForPlayers)
	game := &lifecycle.Game{
		Name: "mirror",
		Types: []lifecycle.Type{lifecycle.Define[mirror]("mirror", lifecycle.Answer(look, func(_ *mirror, ctx *lifecycle.Context, _ bus.None) (string, error) {
			player, _ := ctx.Player()
			return player, nil
		}))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("mirror"), &mirror{})
			return nil
		},
	}
	tool, dir := processtest.Build(t, "cmd/reprise"), t.TempDir()
	node, err := reprise.Open(game, reprise.Options{Dir: dir, Authorize: func(_, password string) bool { return password == "right" }})
	require.NoError(t, err)
	defer node.Close()
	asAnn := func(password, command string) []string {
		t.Setenv("REPRISE_PASSWORD", password)
		return append(strings.Fields(command), "--dir", dir, "--as", "ann")
	}

	assert.Contains(t, tool.Run(t, asAnn("", "send app.mirror.look")...).Stderr, "REPRISE_PASSWORD")
	assert.Contains(t, tool.Run(t, asAnn("wrong", "send app.mirror.look")...).Stderr, "the password is wrong")
	assert.Equal(t, "\"ann\"\n", tool.Succeed(t, asAnn("right", "send app.mirror.look")...))
	assert.Contains(t, tool.Run(t, asAnn("right", "send app.lifecycle.get")...).Stderr, "players")
	assert.Contains(t, tool.Run(t, asAnn("right", "watch app.lifecycle.get")...).Stderr, "players")
	_, address, _ := strings.Cut(node.URL(), "@")
	assert.Contains(t, tool.Run(t, "send", "app.mirror.look", "--url", "nats://ann:right@"+address).Stderr, "use --as")
}
