package lookup_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/cmdline"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

var sound = cave.Rules{Version: "1.2.0"}.Game()

func TestPositionsAreSeqsOrTimes(t *testing.T) {
	dir := t.TempDir()
	node := cave.Start(t, sound, dir)
	var seqs []uint64
	for range 3 {
		time.Sleep(3 * time.Millisecond)
		seqs = append(seqs, cave.Play(t, node, cave.By(cave.Hit, 1))...)
	}
	require.NoError(t, node.Close())
	log := cave.Open(t, dir)
	step, err := log.Step(seqs[1])
	require.NoError(t, err)

	for text, want := range map[string]uint64{
		"17": 17, "start": 1, "END": log.Info().LastSeq, cmdline.Clock(log.Info().End): log.Info().LastSeq,
		step.Time.String(): step.LastSeq(), cmdline.Clock(step.Time): step.LastSeq(), (step.Time - 1).String(): seqs[1] - 1,
	} {
		seq, err := lookup.Position(log, text)
		require.NoError(t, err)
		assert.Equal(t, want, seq, text)
	}
	for _, bad := range []string{"", "-1", "-1s", "1.5", "1:99", "soon"} {
		_, err := lookup.Position(log, bad)
		assert.ErrorContains(t, err, "is not a position", bad)
	}
	for _, late := range []string{"100h", "99:00:00", (log.Info().End + 1).String()} {
		_, err := lookup.Position(log, late)
		assert.ErrorIs(t, err, replay.ErrOutside, late)
		_, to, err := lookup.Range(log, "", late)
		require.NoError(t, err)
		assert.Equal(t, log.Info().LastSeq, to)
	}
	from, to, err := lookup.Range(log, cmdline.Clock(step.Time), cmdline.Clock(step.Time))
	require.NoError(t, err)
	assert.Equal(t, []uint64{seqs[1], step.LastSeq()}, []uint64{from, to})
	_, _, err = lookup.Range(log, "9", "8")
	assert.Error(t, err)
}

func TestComponentsAreFoundByTypeOrTheStartOfTheirID(t *testing.T) {
	dir := t.TempDir()
	cave.Record(t, sound, dir)
	log, guid := cave.Open(t, dir), cave.TrollID.String()
	for _, name := range []string{"troll", guid, guid[:8] + "…", fmt.Sprintf("%X", cave.TrollID[:3])} {
		id, err := lookup.ID(t.Context(), log, name)
		require.NoError(t, err)
		assert.Equal(t, cave.TrollID, id)
	}
	_, err := lookup.ID(t.Context(), log, "wizard")
	assert.ErrorContains(t, err, "no component is called")
}

// crowd returns a game of two traps whose SaveIDs start alike, and as the name of a third type does.
func crowd() (game *lifecycle.Game, traps []state.SaveID) {
	traps = []state.SaveID{state.MustID("bee00000-0000-4000-8000-000000000001"), state.MustID("bee00000-0000-4000-8000-000000000002")}
	return &lifecycle.Game{
		Name:  "crowd",
		Types: []lifecycle.Type{lifecycle.Define[cave.Trap]("trap"), lifecycle.Define[cave.Troll]("bee")},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, traps[0], &cave.Trap{})
			lifecycle.Register(ctx, traps[1], &cave.Trap{})
			lifecycle.Register(ctx, cave.TrollID, &cave.Troll{})
			return nil
		},
	}, traps
}

func TestAnAmbiguousNameIsAnsweredWithIDsThatCanBeUsed(t *testing.T) {
	game, traps := crowd()
	dir := t.TempDir()
	cave.Record(t, game, dir)
	_, err := lookup.ID(t.Context(), cave.Open(t, dir), "trap")
	assert.ErrorContains(t, err, traps[0].String())
	assert.ErrorContains(t, err, traps[1].String())
}

func TestATypeWinsOverTheIDsThatStartAsItsNameDoes(t *testing.T) {
	game, _ := crowd()
	dir := t.TempDir()
	cave.Record(t, game, dir)
	id, err := lookup.ID(t.Context(), cave.Open(t, dir), "bee")
	require.NoError(t, err)
	assert.Equal(t, cave.TrollID, id)
}
