package explore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/examples/arena/game"
	"github.com/reprise/reprise/state"
)

// The game may be running in the same folder, and write the slot again before a child reads it.
func TestAChildBeginsWhereItsParentDoes(t *testing.T) {
	origin := func(seq uint64) *Origin {
		list := []state.Record{{ID: state.IDFor("hero"), Type: "hero", Order: seq, State: []byte{0xa0}}}
		o, err := NewGame(game.New(&game.Config{}), 1, &state.Slot{Meta: state.Meta{Slot: "auto", Seq: seq, Lineage: []byte{1}}, Records: list}, list)
		require.NoError(t, err)
		o.keyframe.Seq = seq
		return o
	}
	parent, child, d := origin(1), origin(2), &desk{dir: t.TempDir()}
	require.NoError(t, parent.writeGround(d))
	require.NoError(t, child.readGround(d))
	require.Equal(t, parent.store, child.store)
	require.Equal(t, parent.keyframe.Seq, child.keyframe.Seq)
}
