package released

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

func TestStateThatIsNowStoredOtherwiseStillVerifies(t *testing.T) {
	logs := logsIn(t, unpack(t, "meadow"))
	require.Len(t, logs, 2)
	for _, path := range logs {
		result, err := replay.Verify(t.Context(), meadowGame, openLog(t, path), replay.VerifyOptions{})
		require.NoError(t, err)
		assert.True(t, result.OK, result.String())
	}
}

func TestStateThatIsNowStoredOtherwiseStillLoadsAndRecovers(t *testing.T) {
	for load, sown := range map[string][]int{"": {3, 4, 5, 6}, "spring": {3, 4}} {
		want := meadow{Keeper: &Keeper{"keeper"}, Plots: make([]plot, 40)}
		for _, at := range sown {
			want.Plots[at], want.Best, want.Also = plot{plant(1 + at%2), at}, &plot{Height: at}, &plot{Height: at}
			want.Seeds, want.Total = append(want.Seeds, want.Plots[at].Plant), want.Total+at
		}
		node, err := reprise.Open(meadowGame, reprise.Options{Dir: unpack(t, "meadow"), Load: load, Offline: true, Logger: logger(t)})
		require.NoError(t, err)
		require.NoError(t, node.View(func(ctx *lifecycle.Context) {
			got, _ := lifecycle.First[meadow](ctx)
			assert.Equal(t, time.Date(2026, 6, sown[len(sown)-1]-1, 22, 0, 0, 0, time.UTC), got.Mown.UTC())
			want.Mown = got.Mown
			assert.Equal(t, &want, got)
		}))
		require.NoError(t, node.Close())
	}
}
