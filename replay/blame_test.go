package replay_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/replay"
)

func blame(t *testing.T, path string, o replay.BlameOptions) (changes []replay.Change) {
	t.Helper()
	for change, err := range cave.Open(t, path).Blame(t.Context(), o) {
		require.NoError(t, err)
		changes = append(changes, change)
	}
	return changes
}

func brief(changes []replay.Change) (lines []string) {
	for _, c := range changes {
		lines = append(lines, fmt.Sprintf("%d %s %s %s>%s", c.Seq, strings.TrimPrefix(c.Subject, "app."), c.Field, c.From, c.To))
	}
	return lines
}

func TestBlameFollowsParentSessionsAndPassesOverRestarts(t *testing.T) {
	dir, first := record(t, sound, cave.By(cave.Hit, 10), cave.By(cave.Walk, 1))
	cave.Record(t, sound, dir)
	third := cave.Record(t, sound, dir, cave.By(cave.Walk, 1), cave.By(cave.Hit, 5))

	o := replay.BlameOptions{ID: cave.TrollID, Field: "Health"}
	lines := brief(blame(t, dir, o))
	require.Len(t, lines, 3)
	assert.Contains(t, lines[0], ".Health >1000")
	assert.Equal(t, []string{fmt.Sprint(first[0], " cave.hit .Health 1000>990"), fmt.Sprint(third[1], " cave.hit .Health 990>985")}, lines[1:])

	o.From, o.To = first[0], third[0]
	assert.Equal(t, lines[1:2], brief(blame(t, dir, o)))
	o.From, o.To = third[0], 0
	assert.Equal(t, lines[2:], brief(blame(t, dir, o)))
}

func TestBlameDoesNotChargeARecoveryWithWhatACrashedSessionLeftUncaptured(t *testing.T) {
	recorded, seqs := record(t, sound, cave.By(cave.Walk, 2), cave.By(cave.Walk, 3))
	dir := t.TempDir()
	crashed := cave.Rerecord(t, sound, recorded, cave.Cadence{Keyframe: 3, Unsealed: true, Last: seqs[1]})
	require.NoError(t, os.Rename(crashed, filepath.Join(dir, "sessions")))
	cave.Record(t, sound, dir)

	changes := blame(t, dir, replay.BlameOptions{ID: cave.HeroID, Field: ".At.X"})
	last := changes[len(changes)-1]
	require.Equal(t, "5", string(last.To))
	require.Greater(t, last.Seq, seqs[1])
	assert.False(t, last.Exact)
	assert.LessOrEqual(t, last.Since, seqs[1])
}

func TestBlameListsLeavesOrFollowsAWholeField(t *testing.T) {
	dir, seqs := record(t, sound, cave.By(cave.Walk, 2), cave.By(cave.Grow, 0))
	o := replay.BlameOptions{ID: cave.HeroID, From: seqs[0]}
	assert.Equal(t, []string{fmt.Sprint(seqs[0], " cave.walk .At.X 0>2"), fmt.Sprint(seqs[1], " cave.grow .Growth 0.0>1.0")}, brief(blame(t, dir, o)))
	o.Field = ".At"
	assert.Equal(t, []string{fmt.Sprint(seqs[0], ` cave.walk .At {"X":0,"Y":0}>{"X":2,"Y":0}`)}, brief(blame(t, dir, o)))
}

func TestBlameOnSparseCapturesGivesRangesOrIsExactWithTheGame(t *testing.T) {
	var inputs []bus.Message
	for range 12 {
		inputs = append(inputs, cave.By(cave.Walk, 3), cave.By(cave.Hit, 1), cave.By(cave.Walk, -2))
	}
	dir, seqs := record(t, sound, inputs...)
	o := replay.BlameOptions{ID: cave.HeroID, Field: ".At.X"}
	truth := blame(t, dir, o)
	require.Len(t, truth, 25)

	sparse := cave.Rerecord(t, sound, dir, cave.Cadence{Capture: 7, Keyframe: 11})
	rough := blame(t, sparse, o)
	require.NotEmpty(t, rough)
	assert.Less(t, len(rough), len(truth))
	for _, c := range rough[1:] {
		assert.Equal(t, c.Since == c.Seq, c.Exact)
		made := false
		for _, real := range truth {
			made = made || c.Since <= real.Seq && real.Seq <= c.Seq && string(real.To) == string(c.To)
		}
		assert.True(t, made, "%+v", c)
	}

	o.Game = sound
	exact := blame(t, sparse, o)
	assert.Equal(t, brief(truth), brief(exact))
	for _, c := range exact {
		assert.True(t, c.Exact)
	}

	// A build that diverges at every hit still ends on the recorded value.
	o.Game, o.From = cave.Rules{Armour: 1}.Game(), seqs[0]
	mixed := blame(t, sparse, o)
	assert.Equal(t, "12", string(mixed[len(mixed)-1].To))
}
