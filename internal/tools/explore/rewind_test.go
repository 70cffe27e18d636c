package explore

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/examples/arena/game"
)

// A scout that has been elsewhere, and returns by a checkpoint, must be where playing straight through leads.
func TestReturningToASpotIsPlayingUpToIt(t *testing.T) {
	o, err := NewGame(game.New(&game.Config{Monsters: 6}), 3, nil, nil)
	require.NoError(t, err)
	s := o.newSearch(Options{Seed: 3}, nil)
	s.lore.scenes.add(game.Camp)
	scouts, reports, random := []*scout{s.newScout()}, make([]report, roundEpisodes), rand.New(rand.NewPCG(3, 3))
	root, err := s.begin(scouts[0])
	require.NoError(t, err)
	for ; s.rounds < 5; s.rounds++ {
		starts := s.plan(random, root)
		s.playRound(t.Context(), scouts, starts, reports)
		require.NoError(t, s.takeIn(reports[:len(starts)]))
	}

	straight, late := o.newRig(nil), 0
	for range 40 {
		spot, _ := s.archive.choose(random, 1)
		late += int(bit(spot.base.path != nil))
		scouts[0].goTo(spot, aim{})
		straight.reset(aim{})
		straight.open(nil)
		straight.playAll(spot.path.since(nil), nil)
		more := script{{Wait: 3e9}}
		want, got := straight.follow(more, false), scouts[0].follow(more, false)
		require.Equal(t, want.records, got.records)
		require.Equal(t, straight.host.Status(), scouts[0].host.Status())
	}
	require.Greater(t, late, 10, "too few spots have a checkpoint of their own")
}
