package replay_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/records"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

func newPlayer(t *testing.T, game *lifecycle.Game, path string) *replay.Player {
	t.Helper()
	player, err := replay.NewPlayer(game, cave.Open(t, path))
	require.NoError(t, err)
	t.Cleanup(player.Close)
	return player
}

func look(t *testing.T, game bus.Caller) cave.View {
	t.Helper()
	view, err := cave.Look.Call(t.Context(), game, bus.None{})
	require.NoError(t, err)
	return view
}

func TestSeekingInAnyOrderReachesTheSameMoments(t *testing.T) {
	dir, seqs := record(t, sound, walks(1500)...)
	for _, c := range []cave.Cadence{{Capture: 1}, {Capture: 7, Keyframe: 200}, {Unsealed: true}} {
		player := newPlayer(t, sound, cave.Rerecord(t, sound, dir, c))
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(seqs))[:25] {
			require.NoError(t, player.Seek(t.Context(), seqs[i]))
			require.Equal(t, i+1, look(t, player).X)
		}
	}
}

func TestReplayingTwiceInOneProcessGivesTheSameStates(t *testing.T) {
	dir, _ := record(t, sound, cave.Do(cave.Arm), cave.By(cave.Walk, 2), cave.By(cave.Hit, 3), cave.By(cave.Loot, 4), cave.Do(cave.Rest))
	player := newPlayer(t, sound, dir)
	var runs [2][][]state.Record
	for i := range runs {
		require.NoError(t, player.Seek(t.Context(), 0))
		for {
			if _, err := player.Next(t.Context()); err != nil {
				require.ErrorIs(t, err, replay.ErrOutside)
				break
			}
			records, err := player.Records()
			require.NoError(t, err)
			runs[i] = append(runs[i], records)
		}
	}
	assert.Greater(t, len(runs[0]), 5)
	assert.Equal(t, runs[0], runs[1])
}

func TestASeqInsideAStepMeansAfterThatStep(t *testing.T) {
	dir, seqs := record(t, sound, cave.By(cave.Hit, 1), cave.By(cave.Hit, 10))
	player := newPlayer(t, sound, dir)
	for _, seq := range []uint64{seqs[0] + 1, seqs[0], seqs[0] + 2} {
		require.NoError(t, player.Seek(t.Context(), seq))
		assert.Equal(t, seqs[1]-1, player.Seq())
		assert.Equal(t, 999, look(t, player).Health)
	}
}

func TestAPlayerStopsAtADivergenceAndCanGoBack(t *testing.T) {
	dir, seqs := record(t, sound, cave.By(cave.Hit, 1), cave.By(cave.Walk, 1), cave.By(cave.Hit, 1))
	player := newPlayer(t, cave.Rules{Stride: 5}.Game(), dir)
	for range 2 {
		var d *replay.Divergence
		require.ErrorAs(t, player.Seek(t.Context(), seqs[2]), &d)
		assert.Equal(t, seqs[1], d.Seq)
		assert.Equal(t, 6, look(t, player).X)
	}
	_, err := player.Fork("wrong")
	require.Error(t, err)
	require.NoError(t, player.Seek(t.Context(), seqs[0]))
	assert.Equal(t, cave.View{Health: 999, Asker: "owner"}, look(t, player))
}

func TestAForkPlaysOnFromItsMoment(t *testing.T) {
	dir, seqs := record(t, sound, walks(6)...)
	player := newPlayer(t, sound, dir)
	require.NoError(t, player.Seek(t.Context(), seqs[3]))
	slot, err := player.Fork("auto")
	require.NoError(t, err)
	assert.Equal(t, seqs[3], slot.Meta.Seq)

	other := t.TempDir()
	require.NoError(t, savestore.New(other).Write(slot, 0))
	node := cave.Start(t, sound, other)
	cave.Play(t, node, cave.By(cave.Walk, 10))
	assert.Equal(t, 14, look(t, node).X)
}

func heroX(t *testing.T, s *replay.State) string {
	t.Helper()
	i := slices.IndexFunc(s.Records, func(r state.Record) bool { return r.ID == cave.HeroID })
	if i < 0 {
		return "0"
	}
	x, _, err := codec.Field(s.Records[i].State, ".At.X")
	require.NoError(t, err)
	return string(x)
}

func TestStateFromCapturesIsTheGamesOwnAsOfTheSeqThatItNames(t *testing.T) {
	dir, seqs := record(t, sound, walks(30)...)
	for _, c := range []cave.Cadence{{Capture: 1}, {Capture: 4, Keyframe: 9}, {Keyframe: 5}} {
		path := cave.Rerecord(t, sound, dir, c)
		log, player, exact := cave.Open(t, path), newPlayer(t, sound, path), 0
		for i, seq := range seqs {
			s, err := log.StateAt(t.Context(), seq)
			require.NoError(t, err)
			require.Equal(t, s.AsOf == seq, s.Exact)
			if s.Exact {
				exact++
			}
			require.NoError(t, player.Seek(t.Context(), s.AsOf))
			live, err := player.Records()
			require.NoError(t, err)
			differences, err := records.Diff(live, s.Records)
			require.NoError(t, err)
			require.Empty(t, differences)

			played, err := player.StateAt(t.Context(), seq)
			require.NoError(t, err)
			require.Equal(t, fmt.Sprint(i+1), heroX(t, played))
			if c.Capture == 1 {
				for _, s := range []*replay.State{s, played} {
					changes, err := records.Diff(s.Before, s.After)
					require.NoError(t, err)
					require.Len(t, changes, 1)
					fields := slices.Collect(changes[0].Changes())
					require.Len(t, fields, 1)
					require.Equal(t, codec.Change{Field: ".At.X", From: fmt.Append(nil, i), To: fmt.Append(nil, i+1)}, fields[0].Change())
				}
			}
		}
		assert.GreaterOrEqual(t, exact, 6)
		assert.Equal(t, c.Capture == 1, exact == len(seqs))
	}
}

func TestAStatesChangesOutliveAnEditOfItsRecords(t *testing.T) {
	dir, seqs := record(t, sound, walks(1)...)
	s, err := newPlayer(t, sound, dir).StateAt(t.Context(), seqs[0])
	require.NoError(t, err)
	s.Records = slices.DeleteFunc(s.Records, func(r state.Record) bool { return r.ID == cave.TrollID })
	changes, err := records.Diff(s.Before, s.After)
	require.NoError(t, err)
	require.Len(t, changes, 1)
	assert.Equal(t, cave.HeroID, changes[0].ID)
}
