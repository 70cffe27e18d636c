package replay_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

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

// truthAt returns the records that the game really had just after a seq.
func truthAt(truth []cave.Moment, seq uint64) []state.Record {
	if seq == 0 {
		return nil
	}
	return truth[slices.IndexFunc(truth, func(m cave.Moment) bool { return m.Last >= seq })].Records
}

func ownedBy(process string, list []state.Record) []state.Record {
	return slices.DeleteFunc(slices.Clone(list), func(r state.Record) bool { return r.Process != process })
}

func changesBetween(t *testing.T, from, to []state.Record) (lines []string) {
	t.Helper()
	diffs, err := records.Diff(from, to)
	require.NoError(t, err)
	for _, d := range diffs {
		for c := range d.Changes() {
			lines = append(lines, fmt.Sprintf("%s %s %s>%s", d.Type, c.Field, c.From.JSON(), c.To.JSON()))
		}
	}
	return lines
}

func fieldIn(t *testing.T, list []state.Record, id state.SaveID, path string) string {
	t.Helper()
	i := slices.IndexFunc(list, func(r state.Record) bool { return r.ID == id })
	if i < 0 {
		return ""
	}
	value, _, err := codec.Field(list[i].State, path)
	require.NoError(t, err)
	return string(value)
}

// readings calls check with sparse and whole recordings of seeded plays, and with each build that might read them.
func readings(t *testing.T, check func(t *testing.T, game *lifecycle.Game, log *replay.Log, truth []cave.Moment) (exact, all int)) {
	for _, build := range []struct {
		name        string
		game        *lifecycle.Game
		play        cave.Trade
		least, most int // percent of a sparse log's values that are exact
	}{
		{"no code", nil, cave.Trade{Loads: true}, 0, 40},
		{"the same build", cave.Rules{}.WithMarket(0), cave.Trade{Loads: true}, 80, 100},
		{"no code of the guest", cave.Rules{}.Game(), cave.Trade{Loads: true}, 40, 80},
		{"a changed host", cave.Rules{Stride: 1}.WithMarket(0), cave.Trade{}, 20, 90},
		{"a changed guest", cave.Rules{}.WithMarket(1), cave.Trade{}, 40, 90},
		{"a new version, whose difference a load can hide", cave.Rules{Version: "2", Stride: 1}.WithMarket(1), cave.Trade{Loads: true}, 0, 40},
		{"a new executable of the same version", cave.Rules{Stride: 1}.WithMarket(1), cave.Trade{Loads: true, Elsewhere: true}, 0, 40},
	} {
		t.Run(build.name, func(t *testing.T) {
			exact, all := 0, 0
			for seed := range uint64(3) {
				play := build.play
				play.Seed = seed
				whole, sparse, truth := play.RecordBoth(t)
				check(t, build.game, cave.Open(t, whole), truth)
				some, of := check(t, build.game, cave.Open(t, sparse), truth)
				exact, all = exact+some, all+of
			}
			assert.Positive(t, exact)
			assert.GreaterOrEqual(t, 100*exact/all, build.least)
			assert.LessOrEqual(t, 100*exact/all, build.most)
		})
	}
}

func TestAStateIsWhatItSaysItIs(t *testing.T) {
	readings(t, func(t *testing.T, game *lifecycle.Game, log *replay.Log, truth []cave.Moment) (exact, all int) {
		stateAt := log.StateAt
		if game != nil {
			stateAt = newPlayer(t, game, log.Path()).SurestAt
		}
		for _, i := range rand.New(rand.NewPCG(3, 4)).Perm(len(truth)) {
			s, err := stateAt(t.Context(), truth[i].Input)
			require.NoError(t, err)
			if s.Exact {
				require.Empty(t, changesBetween(t, truth[i].Records, s.Records), "seq %d", s.Seq)
			}
			recorded, err := log.StateAt(t.Context(), s.Seq)
			require.NoError(t, err)
			for _, part := range s.Parts {
				if recorded.Part(part.Process).Basis.Exact() {
					require.True(t, part.Basis.Exact(), "seq %d: the log alone is surer than %+v", s.Seq, part)
				}
				if all++; part.Basis.Exact() {
					exact++
					require.Equal(t, s.Through, part.AsOf)
				} else if part.Basis != replay.Earlier {
					continue
				}
				was, is := ownedBy(part.Process, truthAt(truth, part.Since-1)), ownedBy(part.Process, truthAt(truth, part.AsOf))
				require.Empty(t, changesBetween(t, is, ownedBy(part.Process, s.Records)), "seq %d: %+v", s.Seq, part)
				if part.Since <= part.AsOf {
					require.Equal(t, changesBetween(t, was, is), changesBetween(t, ownedBy(part.Process, s.Before), ownedBy(part.Process, s.After)), "seq %d: %+v", s.Seq, part)
				}
			}
		}
		return exact, all
	})
}

func TestABlameIsWhatItSaysItIs(t *testing.T) {
	readings(t, func(t *testing.T, game *lifecycle.Game, log *replay.Log, truth []cave.Moment) (exact, all int) {
		for id, field := range map[state.SaveID]string{cave.HeroID: ".At.X", cave.TraderID: ".Orders"} {
			for _, from := range []uint64{0, truth[len(truth)/2].Input} {
				turns, listed := map[uint64]replay.Basis{}, map[uint64]bool{}
				o := replay.BlameOptions{ID: id, Field: field, Game: game, From: from, OnBasis: func(seq uint64, _ time.Duration, b replay.Basis) { turns[seq] = b }}
				for _, c := range blame(t, log.Path(), o) {
					if listed[c.Seq] = true; c.Basis.Exact() {
						require.Equal(t, fieldIn(t, truthAt(truth, c.Since-1), id, field), string(c.From), "%+v", c)
						require.Equal(t, fieldIn(t, truthAt(truth, c.Seq), id, field), string(c.To), "%+v", c)
					}
					require.Equal(t, c.Basis.Exact() && c.Since == c.Seq, c.Exact)
				}
				var basis, before replay.Basis
				for _, m := range truth {
					if before = basis; turns[m.Input] != "" {
						basis = turns[m.Input]
					}
					if basis.Exact() && before.Exact() {
						exact++
						changed := fieldIn(t, truthAt(truth, m.Input-1), id, field) != fieldIn(t, m.Records, id, field)
						require.Equal(t, changed, listed[m.Input], "seq %d, %s", m.Input, field)
					}
					if m.Input >= from {
						all++
					}
				}
			}
		}
		return exact, all
	})
}

func TestADivergenceOfTheHostListsNothingOfItsGuest(t *testing.T) {
	for seed := range uint64(8) {
		dir, _ := cave.Trade{Seed: seed, Sparse: true}.Record(t)
		result, err := replay.Verify(t.Context(), cave.Rules{Stride: 1}.WithMarket(0), cave.Open(t, dir), replay.VerifyOptions{})
		require.NoError(t, err)
		require.NotNil(t, result.Divergence)
		require.Len(t, result.Divergence.Differences, 1, "%v", result.Divergence)
		assert.Equal(t, ".At.X", result.Divergence.Differences[0].Field)
	}
}

func TestAForkHoldsNothingOfABuildThatDiverges(t *testing.T) {
	dir, truth := cave.Trade{Seed: 1, Sparse: true}.Record(t)
	same, changed := newPlayer(t, cave.Rules{}.WithMarket(0), dir), newPlayer(t, cave.Rules{Stride: 1}.WithMarket(0), dir)
	refused := 0
	for _, m := range truth[10 : len(truth)/2] {
		for _, player := range []*replay.Player{same, changed} {
			if player.Seek(t.Context(), m.Last) != nil {
				continue
			}
			slot, err := player.Fork("auto")
			if d := new(replay.Divergence); player == changed && err != nil {
				require.ErrorAs(t, err, &d)
				refused++
				continue
			}
			require.NoError(t, err)
			require.Equal(t, fieldIn(t, m.Records, cave.HeroID, ".At.X"), fieldIn(t, slot.Records, cave.HeroID, ".At.X"))
			require.Equal(t, fieldIn(t, m.Records, cave.TraderID, ".Orders"), fieldIn(t, slot.Records, cave.TraderID, ".Orders"))
		}
	}
	assert.Positive(t, refused)
}

func TestAGuestPlaysOnFromAFork(t *testing.T) {
	dir, truth := cave.Trade{Seed: 2, Sparse: true}.Record(t)
	game, moment := cave.Rules{}.WithMarket(0), truth[len(truth)/2]
	player := newPlayer(t, game, dir)
	require.NoError(t, player.Seek(t.Context(), moment.Last))
	slot, err := player.Fork("auto")
	require.NoError(t, err)
	other := t.TempDir()
	require.NoError(t, savestore.New(other).Write(slot, 0))

	_, guest := startWithGuest(t, game, other)
	require.NoError(t, guest.View(func(ctx *lifecycle.Context) {
		trader, _ := lifecycle.First[cave.Trader](ctx)
		assert.Equal(t, fieldIn(t, moment.Records, cave.TraderID, ".Orders"), fmt.Sprint(trader.Orders))
	}))
}

func TestAGuestThatQuitsWithTheGameLeavesNoDoubt(t *testing.T) {
	game, dir := cave.Rules{}.WithMarket(0), t.TempDir()
	node, guest := startWithGuest(t, game, dir)
	cave.Play(t, node, cave.By(cave.Hit, 1), cave.By(cave.Hit, 1))
	require.NoError(t, node.Close())
	require.NoError(t, guest.Wait())

	log := cave.Open(t, dir)
	for _, stateAt := range []func(context.Context, uint64) (*replay.State, error){log.StateAt, newPlayer(t, game, dir).StateAt} {
		s, err := stateAt(t.Context(), log.Info().LastSeq)
		require.NoError(t, err)
		assert.True(t, s.Exact)
		assert.Equal(t, "2", fieldIn(t, s.Records, cave.TraderID, ".Orders"))
	}
	assert.Len(t, blame(t, dir, replay.BlameOptions{ID: cave.TraderID, Game: game, OnBasis: func(seq uint64, _ time.Duration, b replay.Basis) {
		assert.True(t, b.Exact(), "seq %d is %s", seq, b)
	}}), 3)
}

func TestALiveGuestIsReplayedThroughARestart(t *testing.T) {
	game, dir := cave.Rules{}.WithMarket(0), t.TempDir()
	var hits []uint64
	for range 2 {
		node, guest := startWithGuest(t, game, dir)
		hits = append(hits, cave.Play(t, node, cave.By(cave.Hit, 1), cave.By(cave.Hit, 1))...)
		// The guest's reports are in the log once it has saved. Its leaving could overtake them.
		cave.Play(t, node, cave.Input(lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "camp"}))
		require.NoError(t, guest.Close())
		require.NoError(t, node.Close())
	}
	var made []uint64
	for _, c := range blame(t, dir, replay.BlameOptions{ID: cave.TraderID, Field: ".Orders", Game: game})[1:] {
		made = append(made, c.Seq)
		assert.True(t, c.Exact, "%+v", c)
	}
	assert.Equal(t, hits, made)
}

func TestAGuestIsNotStartedOverWheneverItsLogGrows(t *testing.T) {
	var heard atomic.Int64
	game, dir := cave.Rules{}.WithMarket(0), t.TempDir()
	game.Guests[0].Types = []lifecycle.Type{lifecycle.Define[cave.Trader]("trader", lifecycle.On(cave.Hurt, func(t *cave.Trader, _ *lifecycle.Context, _ cave.Amount) error {
		heard.Add(1)
		t.Orders++
		return nil
	}))}
	node, _ := startWithGuest(t, game, dir)
	hits := cave.Play(t, node, slices.Repeat([]bus.Message{cave.By(cave.Hit, 1)}, 60)...)
	cave.Play(t, node, cave.By(cave.Loot, 900), cave.By(cave.Loot, 900), cave.Input(lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "camp"}))

	log := cave.Open(t, dir)
	player, err := replay.NewPlayer(game, log)
	require.NoError(t, err)
	defer player.Close()
	heard.Store(0)
	for i, seq := range hits {
		s, err := player.StateAt(t.Context(), seq)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(i+1), fieldIn(t, s.Records, cave.TraderID, ".Orders"))
		cave.Play(t, node, cave.By(cave.Walk, 1))
		_, err = log.Refresh()
		require.NoError(t, err)
	}
	assert.LessOrEqual(t, heard.Load(), int64(3*len(hits)))
}
