package logfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/testkit/blocktest"
	"github.com/reprise/reprise/state"
)

// feed appends typical steps, and keyframes when they are due.
type feed struct {
	*recording
	typical []bus.Step
}

func newFeed(t testing.TB, opts Options) *feed {
	return &feed{record(t, t.TempDir(), 0, opts), blocktest.Typical(20_000)}
}

func (f *feed) next() {
	s := &f.typical[f.seq%uint64(len(f.typical))]
	f.seq++
	s.Input().Seq = f.seq
	f.must(f.Append(s))
}

func (f *feed) append(n int) {
	for range n {
		f.next()
	}
	if f.KeyframeDue() {
		f.must(f.Keyframe(keyframeAt(f.seq)))
	}
}

func (f *feed) must(err error) {
	if err != nil {
		f.t.Fatal(err)
	}
}

func reportRate(b *testing.B, messages uint64) {
	b.ReportMetric(float64(messages)/b.Elapsed().Seconds()/1e6, "Mmsg/s")
}

func BenchmarkAppend(b *testing.B) {
	for name, sync := range map[string]bool{"waiting for each 1000": true, "running ahead": false} {
		b.Run(name, func(b *testing.B) {
			f := newFeed(b, Options{})
			b.ReportAllocs()
			for b.Loop() {
				if f.append(1000); sync {
					f.must(f.Sync())
				}
			}
			reportRate(b, f.seq)
			info := open(b, f.seal().path).Info()
			b.ReportMetric(float64(info.Bytes)/float64(info.Messages), "B/msg")
			b.ReportMetric(float64(info.Messages)/float64(info.Blocks), "msg/block")
		})
	}
}

// withCaptures turns each typical step into a command, an event and a capture
// of one of 100 components.
func withCaptures(t testing.TB, steps []bus.Step) []bus.Step {
	r := seeded(1)
	ids := make([]state.SaveID, 100)
	for i := range ids {
		for j := range ids[i] {
			ids[i][j] = byte(r.Uint32())
		}
	}
	for i := range steps {
		s, n := &steps[i], r.IntN(len(ids))
		encoded, err := state.Encode(struct {
			Name, State string
			X, Y        float32
			Health      int
			Items       []string
		}{fmt.Sprint("monster-", n), "walking", r.Float32(), r.Float32(), r.IntN(100), []string{"sword", "shield", "potion"}})
		require.NoError(t, err)
		s.Input().Kind, s.Input().To = bus.KindCommand, ids[n]
		s.Messages = append(s.Messages, bus.Message{Kind: bus.KindEvent, Topic: "arena.stepped", Source: bus.SourceHost, From: ids[n], Data: s.Input().Data})
		s.Captured, s.Capture = true, []state.Record{{ID: ids[n], Type: "monster", Scene: "arena", Version: 1, Order: uint64(n), State: encoded}}
	}
	return steps
}

func BenchmarkAppendWithCaptures(b *testing.B) {
	f := newFeed(b, Options{})
	steps := withCaptures(b, f.typical)
	for i := 0; b.Loop(); i++ {
		s := &steps[i%len(steps)]
		s.Messages[0].Seq, s.Messages[1].Cause, s.Messages[1].Seq = f.seq+1, f.seq+1, f.seq+2
		f.seq += 2
		f.must(f.Append(s))
	}
	reportRate(b, f.seq)
	b.ReportMetric(float64(open(b, f.seal().path).Info().Bytes)/float64(f.seq), "B/msg")
}

func BenchmarkCommitOneStep(b *testing.B) {
	f := newFeed(b, Options{})
	var took []time.Duration
	b.ReportAllocs()
	for b.Loop() {
		start := time.Now()
		f.append(1)
		f.must(f.Sync())
		took = append(took, time.Since(start))
	}
	slices.Sort(took)
	b.ReportMetric(float64(took[len(took)/2].Microseconds()), "median-µs")
	b.ReportMetric(float64(took[len(took)*99/100].Microseconds()), "p99-µs")
}

func BenchmarkAttempt(b *testing.B) {
	f := newFeed(b, Options{})
	for b.Loop() {
		f.Attempt(0, f.typical[0].Input())
		f.Finished()
	}
}

func BenchmarkRead(b *testing.B) {
	const messages = 10_000_000
	f := newFeed(b, Options{})
	for range messages / 1000 {
		f.append(1000)
	}
	require.NoError(b, f.Close())

	b.Run("all", func(b *testing.B) {
		r := open(b, f.path)
		for b.Loop() {
			for _, err := range r.Steps(0) {
				f.must(err)
			}
		}
		reportRate(b, uint64(b.N)*messages)
	})
	b.Run("open unsealed and seek", func(b *testing.B) {
		for b.Loop() {
			r, err := Open(f.path)
			f.must(err)
			seq := 1 + f.rand.Uint64N(messages)
			k, err := r.Keyframe(seq - 1)
			f.must(err)
			for s, err := range r.Steps(k.Seq + 1) {
				if f.must(err); s.LastSeq() >= seq {
					break
				}
			}
			r.Close()
		}
	})
}

// BenchmarkLargeState times a keyframe and a loaded slot of 100,000 components.
func BenchmarkLargeState(b *testing.B) {
	r, steps := seeded(1), withCaptures(b, blocktest.Typical(100_000))
	list := make([]state.Record, len(steps))
	for i := range list {
		list[i] = steps[i].Capture[0]
		binary.LittleEndian.PutUint64(list[i].ID[:], r.Uint64())
	}
	b.Run("keyframe", func(b *testing.B) {
		f := newFeed(b, Options{})
		for b.Loop() {
			f.must(errors.Join(f.Keyframe(&records.Keyframe{Records: list}), f.Sync()))
		}
	})
	b.Run("load", func(b *testing.B) {
		s := blobStep(1, records.Append(nil, list))
		b.SetBytes(int64(len(s.Input().Blob)))
		var attempts time.Duration
		for b.Loop() {
			w := record(b, b.TempDir(), 0, Options{})
			start := time.Now()
			w.Attempt(0, s.Input())
			attempts += time.Since(start)
			require.NoError(b, errors.Join(w.Append(s), w.Close()))
		}
		b.ReportMetric(attempts.Seconds()*1000/float64(b.N), "attempt-ms")
	})
}

// BenchmarkDifference flattens 100,000 records of 150 bytes, of which one in a
// hundred has changed, and stores them as a difference.
func BenchmarkDifference(b *testing.B) {
	r, pair := seeded(1), [2]records.Keyframe{}
	for i := range 100_000 {
		record := state.Record{ID: state.IDFor(fmt.Sprint(i)), Type: "monster", Order: uint64(i), State: noise(150)}
		binary.LittleEndian.PutUint32(record.State[40:], r.Uint32())
		pair[0].Records = append(pair[0].Records, record)
		if r.IntN(100) == 0 {
			record.State = slices.Replace(slices.Clone(record.State), 40, 43+r.IntN(3), 1, 2, 3, 4)
		}
		pair[1].Records = append(pair[1].Records, record)
	}
	var s series
	p, _ := s.store(&pair[0], true)
	for i := 1; b.Loop(); i++ {
		s.count, s.work = 0, 0
		p, _ = s.store(&pair[i%2], false)
	}
	b.ReportMetric(float64(len(p.body)), "B/keyframe")
}

func BenchmarkManyKeyframes(b *testing.B) {
	path := manyPoints(b, 100_000).path
	b.Run("open unsealed", func(b *testing.B) {
		for b.Loop() {
			open(b, path).Close()
		}
	})
	b.Run("read all", func(b *testing.B) {
		for r := open(b, path); b.Loop(); {
			for _, m := range r.Keyframes() {
				if _, err := r.Keyframe(m.Seq); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
}
