package solo_test

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/solo"
	"github.com/reprise/reprise/state"
)

const frame = time.Second / 60

type kite struct{ Height, Pull int }

var pull = bus.NewCommand[int]("kite", "pull")

func (k *kite) Tick(*lifecycle.Context, time.Duration) error {
	k.Height += k.Pull
	return nil
}

// flight is a game in a bubble, where a sync takes no time.
type flight struct {
	*solo.Node
	t *testing.T
}

func fly(t *testing.T, play func(flight)) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		node, err := solo.Open(&lifecycle.Game{
			Name: "kite", AutosaveEvery: -1,
			Types: []lifecycle.Type{lifecycle.Define[kite]("kite", lifecycle.Handle(pull, func(k *kite, _ *lifecycle.Context, by int) error {
				k.Pull = by
				return nil
			}))},
			Setup: func(ctx *lifecycle.Context) error {
				lifecycle.Register(ctx, state.IDFor("kite"), &kite{})
				return nil
			},
		}, solo.Options{Dir: dir, EngineTicks: true, NoSync: true, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		defer func() { assert.NoError(t, node.Close()) }()
		time.Sleep(time.Second)
		play(flight{node, t})
	})
}

// frames runs so many, each after an input if there is one. It returns how many
// commits they took, and the longest that the log was behind the game.
func (f flight) frames(n int, input func()) (commits int, behind time.Duration) {
	durable, ran := f.Status().DurableSeq, map[uint64]time.Time{}
	defer f.Observe(func(s *bus.Step) { ran[s.Input().Seq] = time.Now() })()
	for range n {
		if input != nil {
			input()
		}
		require.NoError(f.t, f.Frame())
		for _, pause := range []time.Duration{0, frame} {
			time.Sleep(pause)
			synctest.Wait()
			if now := f.Status().DurableSeq; now != durable {
				commits, durable = commits+1, now
			}
			if at, waits := ran[durable+1]; waits {
				behind = max(behind, time.Since(at))
			}
		}
	}
	return commits, behind
}

func TestTicksShareACommitAtLeastOnceASecond(t *testing.T) {
	fly(t, func(f flight) {
		commits, behind := f.frames(20*60, nil)
		assert.InDelta(t, 21, commits, 1)
		assert.Less(t, behind, time.Second)
	})
}

func TestEachInputThatAPersonCanMakeStartsACommitAtOnce(t *testing.T) {
	fly(t, func(f flight) {
		press := func(n int, pause time.Duration) {
			for i := range n {
				require.NoError(f.t, pull.Call(f.t.Context(), f, i))
				synctest.Wait()
				status := f.Status()
				require.Equal(f.t, status.Seq, status.DurableSeq, "input %d, of one each %v", i, pause)
				time.Sleep(pause)
			}
		}
		press(100, time.Second/10)
		press(50, frame)
		time.Sleep(10 * time.Second)
		press(200, 0)
	})
}

func TestAnInputOnEveryFrameSharesTenCommitsASecond(t *testing.T) {
	fly(t, func(f flight) {
		steer := func() { require.NoError(f.t, pull.Call(f.t.Context(), f, 1)) }
		f.frames(2*60, steer)
		commits, behind := f.frames(5*60, steer)
		assert.InDelta(t, 50, commits, 3)
		assert.LessOrEqual(t, behind, time.Second/10)
	})
}
