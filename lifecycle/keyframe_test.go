package lifecycle_test

import (
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// checkKeyframes replays each session of a test on two machines, one of which
// is swapped for the restoration of its own keyframe after a share of the steps.
// The two must never differ.
func checkKeyframes(t *testing.T, g *gametest.Game, builds []*lifecycle.Game, share float64) {
	t.Helper()
	g.Crash()
	paths, err := logfile.Sessions(filepath.Join(g.Dir(), "sessions"))
	require.NoError(t, err)
	require.Len(t, paths, len(builds))
	random := rand.New(rand.NewPCG(1, 1))
	for i, path := range paths {
		game := machine.WithApplication(builds[i])
		log, err := logfile.Open(path)
		require.NoError(t, err)
		start, err := log.Keyframe(log.Keyframes()[0].Seq)
		require.NoError(t, err)
		steady, swapped := must(machine.Restore(game, machine.Options{}, start)), must(machine.Restore(game, machine.Options{}, start))
		for step, err := range log.Steps(start.Seq + 1) {
			require.NoError(t, err)
			require.Equal(t, outcomeOf(t, steady, step), outcomeOf(t, swapped, step), "at seq %d", step.Input().Seq)
			if random.Float64() < share {
				keyframe := must(swapped.Keyframe())
				swapped, err = machine.Restore(game, machine.Options{}, keyframe)
				require.NoError(t, err, "after seq %d", step.Input().Seq)
				require.Equal(t, must(steady.Keyframe()), keyframe, "after seq %d", step.Input().Seq)
				require.Equal(t, keyframe, must(swapped.Keyframe()), "after seq %d", step.Input().Seq)
			}
		}
		require.NoError(t, log.Close())
	}
}

// outcomeOf plays a recorded step, and returns all that a driver can see of it.
func outcomeOf(t *testing.T, m *machine.Host, recorded *bus.Step) []any {
	in := *recorded.Input()
	in.Data, in.Blob = append([]byte(nil), in.Data...), append([]byte(nil), in.Blob...)
	out, err := m.Step(recorded.Time, &in)
	require.NoError(t, err)
	var started []uint64
	for _, w := range out.Start {
		started = append(started, w.ID)
	}
	return []any{out.Step.Messages, must(m.Capture()), started, out.Due, out.HasDue, m.Busy(), m.Status()}
}

func TestReconstituteRebuildsOnlyWhatWasTouchedSinceItsLastCall(t *testing.T) {
	game, ids := horde(3)
	m := startBare(t, game.Game)
	rebuilt := func() (monsters []state.SaveID) {
		require.NoError(t, m.Reconstitute(func(r state.Record) bool {
			if r.Type == "monster" {
				monsters = append(monsters, r.ID)
			}
			return true
		}))
		return monsters
	}
	require.Subset(t, rebuilt(), ids)
	for _, id := range []state.SaveID{ids[0], ids[1], ids[1]} { // with no capture between them
		m.stepAt(0, must(strike.To(id).Message(blow{})))
		require.Equal(t, []state.SaveID{id}, rebuilt())
	}
	require.Empty(t, rebuilt())
}
