package lineage

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/state"
)

// game is a lineage beside the whole truth: every move in it, and every event that its player went through.
type game struct {
	Lineage
	moves, seen []int
}

func (g game) saved() game {
	return game{Of(state.Meta{Lineage: g.Encode()}), slices.Clone(g.moves), slices.Clone(g.seen)}
}

func TestKnowsAndHoldsAgreeWithTheWholeHistory(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		saves, event := []game{{}}, 0
		for run := range uint64(8) {
			g := saves[random.IntN(len(saves))].saved()
			for seq := range uint64(12) {
				event++
				if g.seen = append(g.seen, event); random.IntN(4) > 0 {
					g.Changed(run, seq+1)
					g.moves = append(g.moves, event)
				} else {
					loaded := saves[random.IntN(len(saves))].saved()
					g = game{loaded.After(g.Lineage), loaded.moves, append(loaded.seen, g.seen...)}
					g.Chosen(run, seq+1)
				}
				if random.IntN(3) == 0 {
					saves = append(saves, g.saved())
				}
			}
		}
		for _, a := range saves[1:] {
			for _, b := range saves[1:] {
				holds := len(a.moves) >= len(b.moves) && slices.Equal(a.moves[:len(b.moves)], b.moves)
				knows := slices.Contains(a.seen, b.seen[len(b.seen)-1])
				require.Equal(t, [4]bool{holds, holds, knows, knows}, [4]bool{a.Holds(b.Lineage), a.Holds(b.Brief()), a.Knows(b.Lineage), a.Knows(b.Brief())}, "seed %d", seed)
				require.False(t, a.Beats(b.Lineage) && b.Beats(a.Lineage), "seed %d", seed)
			}
		}
	}
}

func TestAGameThatLiesTooFarBackPassesForAnother(t *testing.T) {
	var old Lineage
	old.Changed(1, 1)
	later := Of(state.Meta{Lineage: old.Encode()})
	for run := range uint64(maxStretches) {
		assert.True(t, later.Holds(old))
		later.Changed(run+2, 1)
		later.Play++
	}
	assert.Len(t, later.Stretches, maxStretches)
	assert.False(t, later.Holds(old))
	assert.True(t, later.Beats(old))
}

func TestManyLoadsDoNotPushAnotherComputerOutOfMind(t *testing.T) {
	var laptop Lineage
	laptop.Changed(1, 1)
	desktop := Of(state.Meta{Lineage: laptop.Encode()})
	for seq := uint64(1); seq < 3000; seq += 3 {
		desktop.Changed(2, seq)
		quicksave := desktop.Encode()
		desktop.Changed(2, seq+1)
		desktop = Of(state.Meta{Lineage: quicksave}).After(desktop)
		desktop.Chosen(2, seq+2)
	}
	assert.True(t, desktop.Knows(laptop))
	assert.True(t, desktop.Holds(laptop))
}

func TestAFullLineageKeepsItsLastPlay(t *testing.T) {
	var l Lineage
	for run := range uint64(2 * maxStretches) {
		l.Changed(run, 1)
	}
	before := Of(state.Meta{Lineage: l.Encode()})
	l.Changed(999, 1)
	played := Of(state.Meta{Lineage: l.Encode()})
	for run := range uint64(2 * maxStretches) {
		l.Chosen(999+run, 2)
		assert.False(t, before.Holds(l))
		assert.True(t, l.Holds(played))
	}
}

func TestASlotOfFormat1BeginsALineage(t *testing.T) {
	meta := state.Meta{Session: "00000001-20270101T000000Z-000001", Seq: 40, PlayTime: time.Minute}
	played := Of(meta)
	played.Changed(7, 41)
	assert.True(t, played.Holds(Of(meta)))
	meta.Seq++
	assert.False(t, played.Knows(Of(meta)))
	assert.False(t, Of(meta).ByTool())
	assert.True(t, Of(state.Meta{}).ByTool())
}
