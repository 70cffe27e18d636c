package logfile

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/state"
)

// samplePath is frozen: every build that reads format 1 must read it. It has
// each kind of frame, each codec and each optional field.
const samplePath = "testdata/format1.rlog"

func sampleSteps() []bus.Step {
	player, box := state.SaveID{1}, state.SaveID{2}
	steps := []bus.Step{{
		Time: time.Millisecond,
		Messages: []bus.Message{
			{Seq: 1, Kind: bus.KindCommand, Topic: "player.move", Source: "client:a", To: player, Data: []byte(`{"dir":"l"}`), Stream: "a", N: 1},
			{Seq: 2, Cause: 1, Kind: bus.KindEvent, Topic: "player.moved", Source: "host", From: player, Audience: "*", Data: []byte(`{"x":1}`)},
			{Seq: 3, Cause: 2, Kind: bus.KindEvent, Topic: "box.pushed", Source: "host", From: box, Deferred: true},
		},
		Captured: true,
		Capture: []state.Record{
			{ID: player, Type: "player", Version: 1, Order: 1, State: []byte{0xa1, 0x61, 'X', 1}},
			{ID: box, Type: "box", Scene: "cellar", Process: "ai", Version: 2, Order: 7, Flags: state.Spawned},
		},
	}, {
		Time: 4 * time.Millisecond,
		Messages: []bus.Message{
			{Seq: 4, Kind: bus.KindCommand, Topic: "player.move", Source: "owner", ID: "m-1", Err: &bus.Error{Code: 409, Text: "a wall"}},
		},
	}}
	var counting []byte
	for i := range 200 {
		counting = fmt.Append(counting, i*i, " ")
	}
	for i, blob := range [][]byte{counting, bytes.Repeat(counting, 40)} {
		seq := uint64(5 + i)
		steps = append(steps, bus.Step{
			Time:     time.Duration(seq) * time.Millisecond,
			Messages: []bus.Message{{Seq: seq, Kind: bus.KindEvent, Topic: "save.read", Source: "task", Blob: blob}},
		})
	}
	return steps
}

func TestTheFrozenSampleReads(t *testing.T) {
	r := open(t, samplePath)
	h := r.Header()
	require.Equal(t, []any{1, "sample", "1.0", uint64(42)}, []any{h.Format, h.Game, h.GameVersion, h.Seed})
	require.Equal(t, eventlog.Info{
		FirstSeq: 1, LastSeq: 6, Messages: 6, End: 6 * time.Millisecond, Sealed: true,
		Bytes: int64(len(readFile(t, samplePath))), Blocks: 3, Keyframes: 3,
	}, r.Info())
	require.Equal(t, sampleSteps(), stepsOf(t, r, 0))
	for _, seq := range []uint64{0, 4, 6} {
		k, err := r.Keyframe(seq)
		require.NoError(t, err)
		require.Equal(t, keyframeAt(seq), k)
	}
}
