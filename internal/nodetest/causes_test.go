package nodetest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

type (
	spender struct{ Purse *int }
	saver   struct{ Savings *int }
)

var spend = bus.NewCommand[bus.None]("purse", "spend")

// jointAccount is a broken game, in which two components hold one pointer.
func jointAccount(name string) *lifecycle.Game {
	return &lifecycle.Game{
		Name: name,
		Types: []lifecycle.Type{
			lifecycle.Define[spender]("spender", lifecycle.Handle(spend, func(s *spender, _ *lifecycle.Context, _ bus.None) error { *s.Purse--; return nil })),
			lifecycle.Define[saver]("saver"),
		},
		Setup: func(ctx *lifecycle.Context) error {
			gold := new(1000)
			lifecycle.Register(ctx, state.IDFor("spender"), &spender{gold})
			lifecycle.Register(ctx, state.IDFor("saver"), &saver{gold})
			return nil
		},
	}
}

func TestADeepVerifyNamesAPointerThatTwoComponentsShare(t *testing.T) {
	for name, game := range map[string]*lifecycle.Game{
		"in the host": jointAccount("host"),
		"in a guest":  {Name: "host", Guests: []*lifecycle.Game{jointAccount("guest")}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			node := open(t, game, reprise.Options{Dir: dir})
			for _, build := range game.Guests {
				guest, err := reprise.Join(build, reprise.GuestOptions{Dir: dir, Logger: testLogger(t)})
				require.NoError(t, err)
				defer guest.Close()
			}
			for range 300 { // past some keyframes, at each of which a replay would part them
				call(t, node, spend, bus.None{})
			}
			require.NoError(t, node.Close())

			log, err := replay.Open(dir)
			require.NoError(t, err)
			defer log.Close()
			result, err := replay.Verify(t.Context(), game, log, replay.VerifyOptions{Deep: true})
			require.NoError(t, err)
			assert.Regexp(t, `spender \S+ at \.Purse and saver \S+ at \.Savings share one value.*\n.*lifecycle\.Ref`, result.String())
			t.Log(result)
		})
	}
}
