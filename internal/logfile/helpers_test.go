package logfile

import (
	"bytes"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/testkit/blocktest"
	"github.com/reprise/reprise/state"
)

// rounds returns quick, or long when REPRISE_SOAK=1. With -short it returns fewer still.
func rounds(quick, long int) int {
	if os.Getenv("REPRISE_SOAK") == "1" {
		return long
	}
	if testing.Short() {
		return min(quick, max(4, quick/15))
	}
	return quick
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

// keyframeAt returns a keyframe that depends on its seq alone.
func keyframeAt(seq uint64) *records.Keyframe {
	return &records.Keyframe{
		Seq: seq, Time: time.Duration(seq) * time.Millisecond, Machine: []byte{byte(seq), 1},
		Records: []state.Record{{ID: state.SaveID{1}, Type: "player", Version: 1, Order: seq, State: []byte{0xa0}}},
	}
}

// pointAt is a keyframe that depends on its seq alone, and is like enough to its
// neighbours to be stored as a difference.
func pointAt(seq uint64) *records.Keyframe {
	k := keyframeAt(seq)
	k.Needs = seq / 2
	k.Records = append(k.Records, state.Record{ID: state.SaveID{2}, Type: "map", State: noise(300 + int(seq%7))})
	return k
}

// isGiven says whether k is one of the two keyframes that tests give for its seq.
func isGiven(k *records.Keyframe) bool {
	return reflect.DeepEqual(k, keyframeAt(k.Seq)) || reflect.DeepEqual(k, pointAt(k.Seq))
}

// recording is a writer, and what it was given.
type recording struct {
	*Writer
	t     testing.TB
	rand  *rand.Rand
	path  string // of its first session
	steps []bus.Step
	seq   uint64
}

func record(t testing.TB, dir string, after uint64, opts Options) *recording {
	t.Helper()
	w, err := Create(dir, ThisBuild("test", "1.0"), keyframeAt(after), opts)
	require.NoError(t, err)
	t.Cleanup(func() { w.Close() })
	return &recording{Writer: w, t: t, rand: seeded(int(after)), path: logPath(dir, w.Session()), steps: []bus.Step{}, seq: after}
}

// add appends n steps.
func (r *recording) add(n int) {
	r.t.Helper()
	for _, s := range blocktest.Random(r.rand, r.seq+1, n) {
		require.NoError(r.t, r.Append(&s))
		r.steps, r.seq = append(r.steps, s), s.LastSeq()
	}
}

// point appends a step with a recovery point.
func (r *recording) point(at func(seq uint64) *records.Keyframe) {
	r.t.Helper()
	s := blocktest.Random(r.rand, r.seq+1, 1)[0]
	require.NoError(r.t, r.AppendEntry(&s, Entry{Keyframe: func() *records.Keyframe { return at(s.LastSeq()) }}))
	r.steps, r.seq = append(r.steps, s), s.LastSeq()
}

// points commits n recovery points, each after a few steps.
func (r *recording) points(n int) *recording {
	r.t.Helper()
	for range n {
		r.add(2)
		r.point(pointAt)
		require.NoError(r.t, r.Sync())
	}
	return r
}

// commit appends n steps and waits for the disk.
func (r *recording) commit(n int) {
	r.t.Helper()
	r.add(n)
	require.NoError(r.t, r.Sync())
}

// play commits segments of steps, with a keyframe between each two.
func (r *recording) play(segments, commits, steps int) *recording {
	r.t.Helper()
	for i := range segments {
		if i > 0 {
			require.NoError(r.t, r.Keyframe(keyframeAt(r.seq)))
		}
		for range commits {
			r.commit(steps)
		}
	}
	return r
}

func (r *recording) seal() *recording {
	r.t.Helper()
	require.NoError(r.t, r.Seal(keyframeAt(r.seq)))
	return r
}

func (r *recording) bytes() []byte { return readFile(r.t, r.path) }

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func open(t testing.TB, path string) *Reader {
	t.Helper()
	r, err := Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func fromBytes(data []byte) (*Reader, error) {
	return NewReader(bytes.NewReader(data), int64(len(data)), "test.rlog")
}

func stepsOf(t testing.TB, r *Reader, from uint64) []bus.Step {
	t.Helper()
	steps, err := blocktest.Collect(r.Steps(from))
	require.NoError(t, err)
	return steps
}

// framesOf returns the frames after the header, up to the first flaw.
func framesOf(t testing.TB, data []byte) (frames []frame) {
	t.Helper()
	_, start, err := readStart(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	w := walker{chain: start, window: data[start.at:], limit: int64(len(data))}
	for f, err := w.next(); err == nil; f, err = w.next() {
		frames = append(frames, f)
	}
	return frames
}
