package replay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

var sound = cave.Rules{Version: "1.2.0"}.Game()

// walks returns n steps that each move the hero by one.
func walks(n int) []bus.Message { return slices.Repeat([]bus.Message{cave.By(cave.Walk, 1)}, n) }

func record(t *testing.T, game *lifecycle.Game, inputs ...bus.Message) (dir string, seqs []uint64) {
	dir = t.TempDir()
	return dir, cave.Record(t, game, dir, inputs...)
}

func verify(t *testing.T, game *lifecycle.Game, path string, o replay.VerifyOptions) *replay.Result {
	t.Helper()
	result, err := replay.Verify(t.Context(), game, cave.Open(t, path), o)
	require.NoError(t, err)
	require.Equal(t, result.Divergence == nil, result.OK)
	return result
}

func diverged(t *testing.T, game *lifecycle.Game, path string, o replay.VerifyOptions) *replay.Divergence {
	t.Helper()
	result := verify(t, game, path, o)
	require.False(t, result.OK)
	return result.Divergence
}

func requireField(t *testing.T, d *replay.Divergence, kind, field string) *replay.Difference {
	t.Helper()
	difference := d.State()
	require.NotNil(t, difference, "%v", d)
	require.Equal(t, kind+field, difference.Type+difference.Field, "%v", d)
	return difference
}

func TestASoundGameVerifiesAtEveryCadence(t *testing.T) {
	inputs := slices.Concat(walks(9), []bus.Message{
		cave.By(cave.Hit, 5), cave.By(cave.Hit, 0), cave.By(cave.Loot, 30), cave.Do(cave.Rest), cave.Do(cave.Arm),
	}, walks(9))
	dir, _ := record(t, sound, inputs...)
	paths := []string{dir}
	for _, c := range []cave.Cadence{{}, {Capture: 1, Keyframe: 1}, {Capture: 4, Keyframe: 7}, {Keyframe: 3, Unsealed: true}} {
		paths = append(paths, cave.Rerecord(t, sound, dir, c))
	}
	for _, path := range paths {
		var done, total uint64
		result := verify(t, sound, path, replay.VerifyOptions{Deep: true, Repeat: 2, Progress: func(d, of uint64) { done, total = d, of }})
		require.True(t, result.OK, "%v", result)
		assert.Equal(t, cave.Open(t, path).Info().Messages, result.Messages)
		assert.Equal(t, 3*result.Messages, total)
		assert.Equal(t, total, done)
		assert.Empty(t, result.Unverified)
	}
}

func TestAChangedRuleIsTracedToItsMessageAndField(t *testing.T) {
	dir, seqs := record(t, sound, append(walks(3), cave.By(cave.Hit, 40))...)
	d := diverged(t, cave.Rules{Version: "1.3.0", Armour: 5}.Game(), dir, replay.VerifyOptions{})

	assert.Equal(t, seqs[3]+1, d.Seq)
	assert.Equal(t, seqs[3], d.Input.Seq)
	health := requireField(t, d, "troll", ".Health")
	assert.Equal(t, cave.TrollID, health.ID)
	assert.Regexp(t, fmt.Sprintf(`^diverged at seq %d \(in the step of %d, app.cave.hit from "owner", 00:00:\S+\)
  in event app.cave.hurt raised by \w{8}…
  message +\.n +recorded 40 +replayed 35
  troll \w{8}… +\.Health +recorded 960 +replayed 965
  recorded with cave 1.2.0, replayed with 1.3.0$`, d.Seq, seqs[3]), d.Error())

	text, err := json.Marshal(d)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"field":".Health","recorded":960,"replayed":965`)
}

func TestTheWallClockIsTracedToItsField(t *testing.T) {
	game := cave.Rules{WallClock: true}.Game()
	dir, seqs := record(t, game, append(walks(3), cave.Do(cave.Rest))...)
	d := diverged(t, game, dir, replay.VerifyOptions{})
	assert.Equal(t, seqs[3], d.Seq)
	requireField(t, d, "hero", ".Rested")
}

func TestMapOrderIsTracedToTheFirstMessageThatDiffers(t *testing.T) {
	game := cave.Rules{MapOrder: true}.Game()
	for items, repeat := range map[int]int{100: 1, 2: 300} {
		dir, seqs := record(t, game, cave.By(cave.Walk, 1), cave.By(cave.Loot, items))
		d := diverged(t, game, dir, replay.VerifyOptions{Repeat: repeat})

		assert.Equal(t, seqs[1], d.Input.Seq)
		step, err := cave.Open(t, dir).Step(d.Seq)
		require.NoError(t, err)
		assert.Equal(t, step.Messages[d.Seq-seqs[1]].Data, d.Recorded.Data)
		assert.NotEqual(t, d.Recorded.Data, d.Replayed.Data)
		assert.Regexp(t, `\.name +recorded "item-\d+" +replayed "item-\d+"`, d.Error())
	}
}

func TestAGlobalIsTracedToTheFieldThatItReaches(t *testing.T) {
	fuse := new(atomic.Int64)
	game := cave.Rules{Global: fuse}.Game()
	dir, seqs := record(t, game, slices.Concat(walks(4), []bus.Message{cave.Do(cave.Arm)}, walks(6))...)
	require.True(t, verify(t, game, dir, replay.VerifyOptions{}).OK, "the global starts as it did when recording")

	fuse.Store(3)
	d := diverged(t, game, dir, replay.VerifyOptions{})
	assert.Equal(t, seqs[2], d.Seq)
	requireField(t, d, "hero", ".Score")

	fuse.Store(0)
	d = diverged(t, game, dir, replay.VerifyOptions{Deep: true})
	requireField(t, d, "hero", ".Score")
	assert.Equal(t, cave.HeroID, d.Culprit.ID)
	assert.Contains(t, d.Note, "global variable")
}

func TestDeepNamesTheComponentWithAnUnsavedField(t *testing.T) {
	game := cave.Rules{Unsaved: true}.Game()
	dir, seqs := record(t, game, slices.Concat(walks(2), []bus.Message{cave.Do(cave.Arm)}, walks(8))...)
	require.True(t, verify(t, game, dir, replay.VerifyOptions{}).OK)

	// With keyframes close together, the plain replay loses the field too.
	for _, path := range []string{dir, cave.Rerecord(t, game, dir, cave.Cadence{Capture: 1, Keyframe: 2})} {
		d := diverged(t, game, path, replay.VerifyOptions{Deep: true})
		assert.Equal(t, seqs[7], d.Seq, "five walks after the trap was set")
		requireField(t, d, "hero", ".Score")
		require.NotNil(t, d.Culprit)
		assert.Equal(t, cave.TrapID, d.Culprit.ID, "the trap holds the field, though the hero shows it")
		assert.Regexp(t, `trap \w{8}… depends on state that is not saved`, d.Error())
	}
}

func TestEveryChangeToTheLastEventsFailsAtItsSeq(t *testing.T) {
	dir, seqs := record(t, sound, cave.Do(cave.Ring))
	for name, c := range map[string]struct {
		chimes             []string
		offset             uint64
		recorded, replayed string
	}{
		"one fewer":       {[]string{"a", "b"}, 3, `{"name":"c"}`, ""},
		"one more":        {[]string{"a", "b", "c", "d"}, 4, "", `{"name":"d"}`},
		"two swapped":     {[]string{"a", "c", "b"}, 2, `{"name":"b"}`, `{"name":"c"}`},
		"another payload": {[]string{"a", "b", "x"}, 3, `{"name":"c"}`, `{"name":"x"}`},
	} {
		t.Run(name, func(t *testing.T) {
			d := diverged(t, cave.Rules{Chimes: c.chimes}.Game(), dir, replay.VerifyOptions{})
			assert.Equal(t, seqs[0]+c.offset, d.Seq)
			for want, side := range map[string]*replay.Message{c.recorded: d.Recorded, c.replayed: d.Replayed} {
				if want == "" {
					assert.Nil(t, side)
				} else {
					assert.Equal(t, want, string(side.Data))
				}
			}
		})
	}
}

func TestSparseCapturesGiveTheRangeOfSeqs(t *testing.T) {
	dir, seqs := record(t, sound, walks(20)...)
	for _, c := range []cave.Cadence{{Capture: 10}, {Keyframe: 10}} {
		d := diverged(t, cave.Rules{Stride: 1}.Game(), cave.Rerecord(t, sound, dir, c), replay.VerifyOptions{})
		requireField(t, d, "hero", ".At.X")
		assert.LessOrEqual(t, d.Since, seqs[0])
		assert.Greater(t, d.Seq, seqs[0])
		assert.Contains(t, d.Error(), fmt.Sprintf("somewhere in seqs %d to %d", d.Since, d.Seq))
	}
}

func TestTheEarliestSegmentsDivergenceIsTheOneReported(t *testing.T) {
	dir, seqs := record(t, sound, slices.Concat(walks(50), slices.Repeat([]bus.Message{cave.By(cave.Hit, 9)}, 50))...)
	path := cave.Rerecord(t, sound, dir, cave.Cadence{Capture: 1, Keyframe: 3})
	for range 20 {
		result := verify(t, cave.Rules{Armour: 1}.Game(), path, replay.VerifyOptions{Workers: 8})
		require.Equal(t, seqs[50]+1, result.Divergence.Seq)
		require.Equal(t, seqs[50], result.Messages)
	}
}

func TestABuildThatLacksAHandlerOrIsAnotherGameDiverges(t *testing.T) {
	dir, _ := record(t, sound, walks(1)...)
	d := diverged(t, &lifecycle.Game{Name: "other"}, dir, replay.VerifyOptions{})
	assert.Contains(t, d.Error(), `the log is of the game "cave", and this is "other"`)
	text, err := json.Marshal(d)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"subject":""`, "no step is at fault")

	d = diverged(t, &lifecycle.Game{Name: "cave"}, dir, replay.VerifyOptions{})
	require.NotNil(t, d.State())
	assert.Nil(t, d.State().Replayed)
}

func TestBreakAtStopsJustBeforeTheStep(t *testing.T) {
	fuse := new(atomic.Int64)
	game := cave.Rules{Global: fuse}.Game()
	dir, seqs := record(t, game, append([]bus.Message{cave.Do(cave.Arm)}, walks(5)...)...)
	var seen []int64
	verify(t, game, dir, replay.VerifyOptions{BreakAt: seqs[3], Break: func() { seen = append(seen, fuse.Load()) }})
	assert.Equal(t, []int64{3}, seen)

	_, err := replay.Verify(t.Context(), game, cave.Open(t, dir), replay.VerifyOptions{BreakAt: 9999})
	assert.ErrorIs(t, err, replay.ErrOutside)
}

func TestVerifyEndsWithItsContext(t *testing.T) {
	dir, _ := record(t, sound, walks(3)...)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := replay.Verify(ctx, sound, cave.Open(t, dir), replay.VerifyOptions{})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAClientThatJoinedIsNamedAsUnverified(t *testing.T) {
	dir, _ := record(t, sound, bus.Message{Topic: "lifecycle.join", Data: []byte(`{"process":"hud"}`)},
		bus.Message{Topic: "lifecycle.leave", Data: []byte(`{"process":"hud","gone":true}`)})
	result := verify(t, sound, dir, replay.VerifyOptions{})
	assert.True(t, result.OK)
	assert.Equal(t, []string{"hud"}, result.Unverified)
	assert.Contains(t, result.String(), "did not run: hud")
}
