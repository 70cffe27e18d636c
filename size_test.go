package reprise_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type (
	anthill struct{}
	ant     struct{ Load string }
)

func TestAGameThatIsFilledToItsLimitSavesLoadsAndRecovers(t *testing.T) {
	if os.Getenv("REPRISE_SOAK") != "1" {
		t.Skip("it takes minutes, and 12 GB with GOMEMLIMIT=12GiB; set REPRISE_SOAK=1")
	}
	for _, c := range []struct {
		bytes, brood int
		refusal      string
	}{{40, 49_999, "already has 5000000 components"}, {1 << 20, 10, "the limit is 512 MiB"}} {
		t.Run(fmt.Sprint(c.bytes, " bytes each"), func(t *testing.T) {
			breed, load := bus.NewCommand[bus.None]("hill", "breed"), strings.Repeat("x", c.bytes)
			game := &lifecycle.Game{
				Name: "ants",
				Types: []lifecycle.Type{lifecycle.Define[ant]("ant"), lifecycle.Define[anthill]("hill",
					lifecycle.Handle(breed, func(_ *anthill, ctx *lifecycle.Context, _ bus.None) error {
						for range c.brood {
							lifecycle.Spawn(ctx, &ant{load})
						}
						return nil
					}))},
				Setup: func(ctx *lifecycle.Context) error {
					lifecycle.Register(ctx, state.IDFor("hill"), &anthill{})
					return nil
				},
			}
			dir, crashed := t.TempDir(), t.TempDir()
			node, err := reprise.Open(game, reprise.Options{Dir: dir})
			require.NoError(t, err)
			for err == nil {
				err = breed.Call(t.Context(), node, bus.None{})
			}
			require.ErrorContains(t, err, c.refusal)
			want := node.Status().Components
			t.Log(want, "components")
			require.NoError(t, lifecycle.WriteSave.Call(t.Context(), node, lifecycle.SaveRequest{Slot: "full"}))
			require.NoError(t, lifecycle.LoadSave.Call(t.Context(), node, lifecycle.SlotRequest{Slot: "full"}))
			require.NoError(t, node.Sync())
			require.NoError(t, os.CopyFS(filepath.Join(crashed, "sessions"), os.DirFS(filepath.Join(dir, "sessions"))))
			require.NoError(t, node.Close())

			for _, dir := range []string{dir, crashed} {
				node, err = reprise.Open(game, reprise.Options{Dir: dir})
				require.NoError(t, err)
				require.Equal(t, want, node.Status().Components)
				require.NoError(t, node.Close())
			}
		})
	}
}
