package logfile

import (
	"bytes"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/blocktest"
)

func TestEverySeqIsFoundInLiveClosedAndSealedLogs(t *testing.T) {
	for name, end := range map[string]func(*recording){
		"live":   func(*recording) {},
		"closed": func(r *recording) { require.NoError(t, r.Close()) },
		"sealed": func(r *recording) { r.seal() },
	} {
		t.Run(name, func(t *testing.T) {
			rec := record(t, t.TempDir(), 100, Options{}).play(4, 3, 4)
			end(rec)
			r := open(t, rec.path)
			info, marks := r.Info(), r.Keyframes()
			require.Equal(t, []any{uint64(101), rec.seq, rec.seq - 100, name == "sealed", name == "live", false, len(marks)},
				[]any{info.FirstSeq, info.LastSeq, info.Messages, info.Sealed, info.Live, info.Cut, info.Keyframes})
			require.Equal(t, rec.Session(), r.Header().Session)
			require.Equal(t, rec.steps, stepsOf(t, r, 0))
			require.Empty(t, stepsOf(t, r, rec.seq+1))

			for i, s := range rec.steps {
				require.Equal(t, rec.steps[i:], stepsOf(t, r, s.Input().Seq))
				require.Equal(t, rec.steps[i:], stepsOf(t, r, s.LastSeq()))
				for at, want := range map[time.Duration]uint64{s.Time: s.LastSeq(), s.Time - 1: s.Input().Seq - 1} {
					seq, err := r.SeqAt(at)
					require.NoError(t, err)
					require.Equal(t, want, seq)
				}
			}
			for seq := uint64(100); seq <= rec.seq+1; seq++ {
				if len(marks) > 1 && marks[1].Seq <= seq {
					marks = marks[1:]
				}
				k, err := r.Keyframe(seq)
				require.NoError(t, err)
				require.Equal(t, keyframeAt(marks[0].Seq), k)
			}
			_, err := r.Keyframe(99)
			require.ErrorContains(t, err, "earlier session")
		})
	}
}

func TestALogWithNoStepsHasItsKeyframes(t *testing.T) {
	r := open(t, record(t, t.TempDir(), 7, Options{}).seal().path)
	info := r.Info()
	require.Equal(t, []any{uint64(8), uint64(7), uint64(0), 2}, []any{info.FirstSeq, info.LastSeq, info.Messages, info.Keyframes})
	require.Empty(t, stepsOf(t, r, 0))
	require.NoError(t, r.Check())
}

func TestReadersFollowAWriter(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{})
	r := open(t, rec.path)
	var readers sync.WaitGroup
	readers.Go(func() {
		for seen := uint64(0); !r.Info().Sealed; time.Sleep(time.Millisecond) {
			_, err := r.Refresh()
			for b, err := range r.Blocks(seen + 1) {
				assert.NoError(t, err)
				assert.Equal(t, seen+1, b.First)
				seen = b.Last
			}
			if !assert.NoError(t, err) {
				return
			}
		}
	})
	readers.Go(func() { // this one has no sidecar to ask
		for sealed := false; !sealed; time.Sleep(time.Millisecond) {
			stat, _ := r.file.Stat()
			raw, err := NewReader(r.file, stat.Size(), "raw")
			if !assert.NoError(t, err) {
				return
			}
			sealed = raw.Info().Sealed
		}
	})
	rec.play(10, 20, 10).seal()
	readers.Wait()
	require.Equal(t, rec.steps, stepsOf(t, r, 0))
	grew, err := r.Refresh()
	require.NoError(t, err)
	require.False(t, grew)
}

type countingReader struct {
	io.ReaderAt
	reads, bytes int
}

func (c *countingReader) ReadAt(p []byte, at int64) (int, error) {
	c.reads, c.bytes = c.reads+1, c.bytes+len(p)
	return c.ReaderAt.ReadAt(p, at)
}

func TestASeekReadsLittleOfALongLogSealedOrNot(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{NoSync: true})
	steps := blocktest.Typical(5000)
	for range 100 {
		for i := range steps {
			rec.seq++
			steps[i].Input().Seq = rec.seq
			require.NoError(t, rec.Append(&steps[i]))
		}
		require.NoError(t, rec.Keyframe(keyframeAt(rec.seq)))
		require.NoError(t, rec.Sync()) // opening reads all of the last commit
	}
	for _, data := range [][]byte{rec.bytes(), rec.seal().bytes()} {
		counter := &countingReader{ReaderAt: bytes.NewReader(data)}
		r, err := NewReader(counter, int64(len(data)), "long")
		require.NoError(t, err)
		k, err := r.Keyframe(123_456)
		require.NoError(t, err)
		require.EqualValues(t, 120_000, k.Seq)
		for s, err := range r.Steps(123_456) {
			require.NoError(t, err)
			require.EqualValues(t, 123_456, s.LastSeq())
			break
		}
		require.Less(t, counter.bytes, len(data)/10)
	}
}
