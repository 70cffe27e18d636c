package released

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

type titleScreen struct{}

func (*titleScreen) VetoAutosave() bool { return true }

// porch is the game of the sample of that name.
var porch = &lifecycle.Game{
	Name: "porch", FirstScene: "yard", BarrierDeadline: 50 * time.Millisecond,
	Types: []lifecycle.Type{lifecycle.Define[titleScreen]("title"), lifecycle.Define[struct{ Open bool }]("gate")},
	Scenes: lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{
		"yard": func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("gate"), &struct{ Open bool }{})
			return nil
		},
		"lane": func(*lifecycle.Context) error { return nil },
		"title": func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("title"), &titleScreen{})
			return nil
		},
	}),
}

func TestVerifyNamesTheNewRulesOfVetoesAndBarriers(t *testing.T) {
	dir := unpack(t, "porch")
	logs := logsIn(t, dir)
	require.Len(t, logs, 3)
	for i, rule := range []string{"autosaved before", "autosaved before", "missed a barrier"} {
		result, err := replay.Verify(t.Context(), porch, openLog(t, logs[i]), replay.VerifyOptions{})
		require.NoError(t, err)
		assert.Contains(t, result.String(), ruleChanged)
		assert.Contains(t, result.String(), rule)
	}
	node, err := reprise.Open(porch, reprise.Options{Dir: dir, Offline: true, Logger: logger(t)})
	require.NoError(t, err)
	assert.Equal(t, []string{"yard"}, node.Status().Scenes)
	require.NoError(t, node.Close())
}
