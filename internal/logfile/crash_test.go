package logfile

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/state"
)

const (
	victimDir   = "EVENTLOG_VICTIM_DIR"
	victimFatal = "EVENTLOG_VICTIM_FATAL"
)

func numberedStep(seq uint64) bus.Step {
	return bus.Step{Time: time.Duration(seq), Messages: []bus.Message{{
		Seq: seq, Cause: seq / 2, Kind: bus.KindCommand, Topic: "a.b", Source: "owner", From: state.SaveID{1}, To: state.SaveID{2},
		Audience: "*", Data: fmt.Append(nil, seq), Blob: make([]byte, 1+seq%300), ID: "id", Stream: "s", N: seq,
	}}}
}

// victim is a process that logs steps as fast as it can, prints each seq that is
// acknowledged, and exits inside the fatal step if it is not killed first.
func victim(dir string) {
	fatal, _ := strconv.ParseUint(os.Getenv(victimFatal), 10, 64)
	w, err := Create(dir, eventlog.Header{}, keyframeAt(0), Options{MaxSize: 20_000, Committed: func(b block.Block) { fmt.Println(b.Last) }})
	for seq := uint64(1); err == nil; seq++ {
		s := numberedStep(seq)
		w.Attempt(s.Time, s.Input())
		if *w.Running() = (state.SaveID{9}); seq == fatal {
			os.Exit(7)
		}
		if err = w.Append(&s); err == nil && w.KeyframeDue() {
			err = w.Keyframe(keyframeAt(seq))
		}
	}
	panic(err)
}

// runVictim kills the victim once it acknowledges killAt, and checks that its
// logs hold all that it acknowledged. It returns the newest.
func runVictim(t *testing.T, fatal, killAt uint64) *Reader {
	dir := t.TempDir()
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), victimDir+"="+dir, fmt.Sprint(victimFatal, "=", fatal)), os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var acked uint64
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if acked, _ = strconv.ParseUint(lines.Text(), 10, 64); acked >= killAt {
			_ = cmd.Process.Kill() // it may be dead already
		}
	}
	require.Error(t, cmd.Wait())

	var seq uint64
	var d block.Decoder
	for b, err := range Blocks(dir, 0) {
		require.NoError(t, err)
		for s, err := range d.Steps(b) {
			if seq++; err != nil || string(s.Input().Data) != fmt.Sprint(seq) {
				t.Fatalf("seq %d: %v, %v", seq, s, err)
			}
		}
	}
	require.GreaterOrEqual(t, seq, acked)
	paths, err := Sessions(dir)
	require.NoError(t, err)
	r := open(t, paths[len(paths)-1])
	require.False(t, r.Info().Sealed || r.Info().Live)
	return r
}

func TestAKilledProcessLosesNoAcknowledgedStep(t *testing.T) {
	for seed := range rounds(8, 200) {
		runVictim(t, 0, 1+seeded(seed).Uint64N(20_000))
	}
}

func TestTheInputThatKillsTheProcessIsKept(t *testing.T) {
	for _, fatal := range []uint64{1, 500, 40_000} {
		r := runVictim(t, fatal, fatal)
		want := &Crash{Running: state.SaveID{9}}
		for seq := r.Info().LastSeq + 1; seq <= fatal; seq++ {
			want.Steps = append(want.Steps, numberedStep(seq))
		}
		require.Equal(t, want, unfinished(t, r.name))
	}
}

func unfinished(t *testing.T, path string) *Crash {
	t.Helper()
	crash, err := Unfinished(path)
	require.NoError(t, err)
	return crash
}

// afterKill returns the path of a log as it would be if the process died now.
func afterKill(t *testing.T, rec *recording) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(rec.dir)))
	return logPath(dir, rec.Session())
}

type gatedReplica struct{ gate chan struct{} }

func (g gatedReplica) Append(c Commit) error {
	if c.Offset > 0 {
		<-g.gate
	}
	return nil
}

func TestOnlyADeathInsideAStepIsUnfinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled := gatedReplica{make(chan struct{})}
		rec := record(t, t.TempDir(), 0, Options{Replica: stalled})
		first, second := numberedStep(1), numberedStep(2)
		require.Nil(t, unfinished(t, afterKill(t, rec)))

		rec.Attempt(first.Time, first.Input())
		require.NoError(t, rec.Append(&first))
		rec.Finished()
		require.Nil(t, unfinished(t, afterKill(t, rec)), "between steps")

		rec.Attempt(0, &bus.Message{Topic: "turned.away"})
		rec.Finished()
		require.Nil(t, unfinished(t, afterKill(t, rec)), "after an input that was turned away")

		rec.Attempt(second.Time, second.Input())
		require.Nil(t, unfinished(t, rec.path), "while the process lives")
		killed := afterKill(t, rec)
		require.Equal(t, []bus.Step{first, second}, unfinished(t, killed).Steps)

		path := open(t, killed).sidecarPath()
		sidecar := readFile(t, path)
		sidecar[entriesAt+entryTimeAt]++
		for _, torn := range [][]byte{sidecar, sidecar[:entriesAt+10], nil} {
			writeFile(t, path, torn)
			require.Nil(t, unfinished(t, killed), "a torn sidecar is not believed")
		}

		close(stalled.gate)
		require.NoError(t, rec.Close())
		require.Equal(t, []bus.Step{second}, unfinished(t, rec.path).Steps)
	})
}

func TestTheSidecarGrowsForALargeInputShrinksAndGoes(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{})
	large := blobStep(1, make([]byte, keptSidecar))
	rec.Attempt(0, large.Input())
	require.Len(t, unfinished(t, afterKill(t, rec)).Steps[0].Input().Blob, keptSidecar)
	require.NoError(t, rec.Append(large))
	require.NoError(t, rec.Sync())

	rec.Attempt(0, &bus.Message{})
	rec.Finished()
	require.Len(t, rec.side.all, minSidecar)
	require.NoError(t, rec.Seal(keyframeAt(1)))
	require.Equal(t, []string{rec.Session() + logExt}, namesIn(t, rec.dir))
}

func TestOldLogsMakeRoomForAGrowingSidecar(t *testing.T) {
	dir := t.TempDir()
	var old *recording
	for i := range uint64(3) {
		rec := record(t, dir, i, Options{})
		require.NoError(t, rec.Append(blobStep(i+1, nil)))
		require.NoError(t, rec.Seal(keyframeAt(i+1)))
		old = cmp.Or(old, rec)
	}
	keeper := NewKeeper(dir, eventlog.Retention{Bytes: 4 << 20}, func(_ []string, err error) { require.NoError(t, err) })
	rec := record(t, dir, 3, Options{Keeper: keeper})
	keeper.Prune()
	require.FileExists(t, old.path)
	rec.Attempt(0, blobStep(4, make([]byte, 4<<20)).Input())
	rec.Finished()
	require.NoFileExists(t, old.path)
}
