package logfile

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/testkit/blocktest"
)

var onlySeed = flag.Int("seed", -1, "simulate only this seed")

// simulation runs a Writer on a faulty disk and a fake clock, and at random
// moments checks what a crash would leave. Only one goroutine runs at a time,
// so a seed always takes the same course.
type simulation struct {
	rand *rand.Rand
	disk *faultyDisk

	mu       sync.Mutex // shows the race detector the order that the clock imposes
	steps    []bus.Step
	points   []uint64 // the seqs of the recovery points
	created  bool
	acked    uint64
	sealing  bool
	sealed   bool
	failures int
	course   []uint64 // the acknowledged seq at each disk operation
	problem  error
}

func simulate(t *testing.T, dir string, seed int, remove sabotage) *simulation {
	s := &simulation{rand: seeded(seed), disk: newFaultyDisk(rand.New(rand.NewPCG(uint64(seed), 1)))}
	s.disk.sabotage, s.disk.before = remove, s.beforeDiskOperation
	switch s.rand.IntN(4) {
	case 0:
		s.disk.faultEvery = 5 + s.rand.IntN(60)
	case 1:
		s.disk.capacity = 1 + s.rand.IntN(20_000)
	}
	synctest.Test(t, func(*testing.T) { s.run(dir) })
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.Mkdir(dir, 0o700))
	return s
}

func (s *simulation) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *simulation) expect(ok bool, format string, args ...any) {
	if !ok && s.problem == nil {
		s.problem = fmt.Errorf(format, args...)
	}
}

func (s *simulation) beforeDiskOperation() {
	// The nanosecond keeps the disk from waking at the same instant as the game.
	time.Sleep(time.Duration(s.disk.rand.IntN(4))*time.Millisecond + time.Nanosecond)
	s.locked(func() {
		if s.course = append(s.course, s.acked); s.disk.rand.IntN(3) == 0 {
			s.checkCrash(s.disk.rand.IntN(5) > 0)
		}
	})
}

func (s *simulation) run(dir string) {
	w, err := Create(dir, eventlog.Header{}, keyframeAt(0), Options{
		Disk: s.disk, MaxSize: int64(s.rand.IntN(2) * (1000 + s.rand.IntN(5000))),
		Failed: func(error) { s.locked(func() { s.failures++ }) },
		Committed: func(b block.Block) {
			s.locked(func() {
				s.expect(b.First == s.acked+1, "seq %d was acknowledged after seq %d", b.First, s.acked)
				s.acked = b.Last
			})
		},
	})
	if err != nil {
		s.expect(len(s.disk.files) == 0, "a failed start left a file")
		return
	}
	s.locked(func() { s.created = true })
	seq := s.play(w)
	if s.rand.IntN(2) == 0 {
		s.locked(func() { s.sealing = true })
		err = w.Seal(keyframeAt(seq))
	} else {
		err = w.Close()
	}
	synctest.Wait()
	s.locked(func() {
		s.sealed = s.sealing && err == nil
		s.expect(err == nil && s.failures == 0 && s.acked == seq || err != nil && s.failures == 1,
			"closed with %v after %d calls of Failed, at seq %d of %d", err, s.failures, s.acked, seq)
		s.expect(!s.disk.ignoredFault && (err != nil || !s.disk.failedSync), "the writer went on after a failed sync")
		s.checkCrash(true)
	})
}

// play returns the last seq that it appended.
func (s *simulation) play(w *Writer) (seq uint64) {
	for range s.rand.IntN(120) {
		var err error
		switch n := s.rand.IntN(40); {
		case n < 2:
			err = w.Keyframe(keyframeAt(seq))
		case n < 3:
			err = w.Sync()
			s.locked(func() { s.expect(err != nil || s.acked == seq, "Sync returned at seq %d of %d", s.acked, seq) })
		case n < 6:
			go w.Sync() //nolint:errcheck // it is here to split a commit into several blocks
		case n < 12:
			time.Sleep(time.Duration(s.rand.IntN(10)) * time.Millisecond)
		default:
			step := blocktest.Random(s.rand, seq+1, 1)[0]
			var encode func() *records.Keyframe
			s.locked(func() {
				if s.steps = append(s.steps, step); n < 20 {
					s.points = append(s.points, step.LastSeq())
					encode = func() *records.Keyframe { return pointAt(step.LastSeq()) }
				}
			})
			if err = w.AppendEntry(&step, Entry{Keyframe: encode, Within: time.Duration(s.rand.IntN(3)) * 10 * time.Millisecond}); err == nil {
				seq = step.LastSeq()
			}
		}
		if synctest.Wait(); err != nil {
			break
		}
	}
	return seq
}

// checkCrash checks that the logs open, and hold what was appended, in order, at
// least as far as was acknowledged.
func (s *simulation) checkCrash(powerCut bool) {
	var info eventlog.Info
	logs, rest, marked := s.disk.logs(powerCut), s.steps, map[uint64]bool{}
	for _, data := range logs {
		r, err := fromBytes(data)
		if s.expect(err == nil, "a crash reads as: %v", err); err != nil {
			return
		}
		got, err := blocktest.Collect(r.Steps(0))
		if err = errors.Join(err, r.Check()); err != nil || len(got) > len(rest) {
			s.expect(false, "a crash leaves %d steps of %d, and: %v", len(got), len(rest), err)
			return
		}
		s.expect(len(got) == 0 || reflect.DeepEqual(got, rest[:len(got)]), "the steps after seq %d differ", info.LastSeq)
		for _, m := range r.Keyframes() {
			k, err := r.Keyframe(m.Seq)
			s.expect(err == nil && isGiven(k), "the keyframe at seq %d differs: %v", m.Seq, err)
			marked[m.Seq] = true
		}
		s.expect(r.Info().FirstSeq == info.LastSeq+1, "the steps after seq %d are missing", info.LastSeq)
		info, rest = r.Info(), rest[len(got):]
	}
	for _, seq := range s.points {
		s.expect(marked[seq] || seq > s.acked, "seq %d was acknowledged without its keyframe", seq)
	}
	s.expect(len(logs) > 0 || !s.created, "the log is gone")
	s.expect(info.LastSeq >= s.acked, "seq %d was acknowledged, and the log ends at %d", s.acked, info.LastSeq)
	s.expect(!info.Sealed || s.sealing && info.Next == "", "a crash looks like a clean end")
	s.expect(info.Sealed || !s.sealed, "the seal is gone")
}

func TestNoCrashOnAFaultyDiskLosesAnAcknowledgedStep(t *testing.T) {
	dir := t.TempDir()
	from, to := 0, rounds(150, 10_000)
	if *onlySeed >= 0 {
		from, to = *onlySeed, *onlySeed+1
	}
	for seed := from; seed < to; seed++ {
		require.NoError(t, simulate(t, dir, seed, 0).problem, "reproduce it: go test ./internal/logfile -run FaultyDisk -seed %d", seed)
	}
}

func TestASeedAlwaysTakesTheSameCourse(t *testing.T) {
	dir := t.TempDir()
	for seed := range 20 {
		require.Equal(t, simulate(t, dir, seed, 0).course, simulate(t, dir, seed, 0).course, "seed %d", seed)
	}
}

func TestTheSimulationNoticesAMissingSync(t *testing.T) {
	dir := t.TempDir()
	for name, remove := range map[string]sabotage{"commit": skipCommitSync, "new file": skipFirstSync, "folder": skipFolderSync} {
		var problem error
		for seed := 0; seed < 50 && problem == nil; seed++ {
			problem = simulate(t, dir, seed, remove).problem
		}
		require.Error(t, problem, "without the sync of the %s", name)
		t.Logf("without the sync of the %s: %v", name, problem)
	}
}
