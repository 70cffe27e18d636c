package logfile

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/testkit/blocktest"
	"github.com/reprise/reprise/state"
)

// digging records a map of which each step changes a byte, with a keyframe after every tenth.
func digging(t *testing.T, opts Options) *recording {
	rec, tiles := record(t, t.TempDir(), 0, opts), noise(20_000)
	for i := range 100 {
		tiles = bytes.Clone(tiles)
		tiles[rec.rand.IntN(len(tiles))]++
		rec.seq++
		step := bus.Step{
			Time: time.Duration(rec.seq) * time.Millisecond, Messages: []bus.Message{{Seq: rec.seq, Topic: "map.dig", To: state.SaveID{2}}},
			Captured: true, Capture: []state.Record{{ID: state.SaveID{2}, Type: "map", State: tiles}},
		}
		var e Entry
		if i%10 == 0 {
			e.Keyframe = func() *records.Keyframe {
				return &records.Keyframe{Seq: step.LastSeq(), Time: step.Time, Records: step.Capture}
			}
		}
		require.NoError(t, rec.AppendEntry(&step, e))
		if rec.steps = append(rec.steps, step); i%3 == 0 {
			require.NoError(t, rec.Sync())
		}
	}
	require.NoError(t, rec.Close())
	return rec
}

func TestPackedBlocksReadBackFromAnySeqAndAcrossRollovers(t *testing.T) {
	rec := digging(t, Options{NoSync: true})
	require.Less(t, len(rec.bytes()), 2*20_000+100*100)
	require.InDelta(t, 20_000+100*25, rec.CaptureBytes(), 100*25)
	for _, rec := range []*recording{rec, digging(t, Options{NoSync: true, MaxSize: 1000})} {
		for _, from := range []uint64{0, 50, 51, 52, 100} {
			want := rec.steps[max(from, 1)-1:]
			steps, err := blocktest.Collect(Steps(rec.dir)(from))
			require.NoError(t, err)
			require.Equal(t, want, steps)

			steps = nil
			for b, err := range Blocks(rec.dir, from) { // as the feed has them: each needs nothing but itself
				require.NoError(t, err)
				more, err := blocktest.Collect(new(block.Decoder).Steps(b))
				require.NoError(t, err)
				steps = append(steps, more...)
			}
			require.Equal(t, want, steps[len(steps)-len(want):])
		}
	}
}

func TestAPackedBlockWhoseKeyframeIsDamagedIsReported(t *testing.T) {
	data := digging(t, Options{}).bytes()
	frames := slices.DeleteFunc(framesOf(t, data), func(f frame) bool { return f.kind != kindDifference })
	frames[2].body[linkSize+5]++
	r, err := fromBytes(data)
	require.NoError(t, err)
	_, err = blocktest.Collect(r.Steps(75))
	require.ErrorIs(t, err, state.ErrDamaged)
}

func TestKeyframesOfLongStatesReadBackInAnyOrder(t *testing.T) {
	rec := digging(t, Options{NoSync: true})
	for seed := range 10 {
		r := open(t, rec.path)
		for _, i := range seeded(seed).Perm(10) {
			k, err := r.Keyframe(uint64(10*i + 1))
			require.NoError(t, err)
			require.Equal(t, rec.steps[10*i].Capture, k.Records)
		}
	}
}

func TestABlockThatFollowsNoRunIsDamage(t *testing.T) {
	rec := digging(t, Options{NoSync: true})
	whole := open(t, rec.path)
	frames := framesOf(t, rec.bytes())
	start := slices.IndexFunc(frames, func(f frame) bool { return f.kind == kindMorePacked || f.kind == kindPacked })
	data, c := rec.bytes()[:frames[start].at], walkFrom(whole.r, whole.start.salt, frames[start].at, frames[start].at).chain
	data = c.appendFrame(data, kindFollowing, frames[start].body)
	r, err := fromBytes(data)
	require.NoError(t, err)
	require.ErrorIs(t, r.Check(), state.ErrDamaged)
}
