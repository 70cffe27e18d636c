package logfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// kindsOf returns the letters of a log's keyframes.
func kindsOf(t testing.TB, data []byte) (kinds string) {
	for _, f := range framesOf(t, data) {
		if f.kind.isKeyframe() {
			kinds += string(rune(f.kind))
		}
	}
	return kinds
}

func TestRecoveryPointsReadBackWholeInAnyOrder(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{NoSync: true}).points(2*maxSeries + 10)
	kinds := kindsOf(t, rec.bytes())
	require.Less(t, strings.Count(kinds, "k"), 20)
	require.NotContains(t, kinds, strings.Repeat("d", maxSeries+1))
	for _, data := range [][]byte{rec.bytes(), rec.seal().bytes()} {
		r, err := fromBytes(data)
		require.NoError(t, err)
		require.Equal(t, rec.steps, stepsOf(t, r, 0))
		marks := r.Keyframes()[1:len(kinds)]
		var readers sync.WaitGroup
		for seed := range 3 {
			readers.Go(func() {
				for i, n := range seeded(seed).Perm(len(marks)) {
					seq := marks[[]int{i, n, i / 2}[seed]].Seq
					k, err := r.Keyframe(seq)
					if assert.NoError(t, err) && k.Seq != rec.seq && assert.Equal(t, pointAt(seq), k) {
						clear(k.Records[1].State) // the caller owns it
					}
				}
			})
		}
		readers.Wait()
	}
}

func TestTheWriterChoosesBetweenWholeAndDifference(t *testing.T) {
	rec, machine := record(t, t.TempDir(), 0, Options{NoSync: true}), noise(100_000)
	point := func(machine []byte) {
		rec.point(func(seq uint64) *records.Keyframe { return &records.Keyframe{Seq: seq, Machine: machine} })
		require.NoError(t, rec.Sync())
		k, err := open(t, rec.path).Keyframe(rec.seq)
		require.NoError(t, err)
		require.True(t, bytes.Equal(machine, k.Machine))
	}
	point(machine[:50_000]) // shares nothing with the first keyframe
	point(machine[:60_000])
	point(machine[60_000:])                   // shares nothing again
	point(bytes.Repeat(machine[60_000:], 40)) // has grown too much
	require.Equal(t, "Kkdkk", kindsOf(t, rec.bytes()))

	for !rec.KeyframeDue() {
		require.NoError(t, errors.Join(rec.Append(blobStep(rec.seq+1, machine)), rec.Sync()))
		rec.seq++
	}
	point(bytes.Repeat(machine[60_000:], 40))
	require.False(t, rec.KeyframeDue())
	for range maxSeries + 1 {
		rec.point(func(seq uint64) *records.Keyframe { return &records.Keyframe{Seq: seq, Machine: machine[60_000:]} })
	}
	require.NoError(t, rec.Sync())
	require.Equal(t, "Kkdkkk"+strings.Repeat("d", maxSeries)+"k", kindsOf(t, rec.bytes()))
}

func TestAPointSharesItsStepsWriteAndSync(t *testing.T) {
	d, operations := newFaultyDisk(seeded(1)), 0
	rec := record(t, t.TempDir(), 0, Options{Disk: d}).points(1)
	d.before = func() { operations++ }
	rec.point(pointAt)
	require.NoError(t, rec.Sync())
	require.Equal(t, 2, operations)
	require.Equal(t, "Kkd", kindsOf(t, d.files[rec.path].cached()))
}

func TestPointsWaitForTheDiskOnlyWhenManyAreAhead(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		d, gate := newFaultyDisk(seeded(1)), make(chan struct{})
		rec := record(t, dir, 0, Options{Disk: d})
		d.before = func() { <-gate }
		appended := make(chan error, 2*maxPending)
		go func() {
			for seq := range uint64(cap(appended)) {
				appended <- rec.AppendEntry(blobStep(seq+1, nil), Entry{Keyframe: func() *records.Keyframe { return pointAt(seq + 1) }})
			}
		}()
		synctest.Wait()
		require.Len(t, appended, maxPending)
		close(gate)
		for range cap(appended) {
			require.NoError(t, <-appended)
		}
		require.NoError(t, rec.Close())
	})
}

func TestPointsAloneRollALogOver(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{MaxSize: 4000}).points(40).seal()
	paths, err := Sessions(rec.dir)
	require.NoError(t, err)
	require.Greater(t, len(paths), 3)
	for _, path := range paths {
		require.Regexp(t, "^K[kd]*K$", kindsOf(t, readFile(t, path)))
	}
}

func TestAPointOfTheWrongSeqStopsTheWriter(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{})
	rec.point(func(seq uint64) *records.Keyframe { return pointAt(seq + 1) })
	require.ErrorContains(t, rec.Sync(), "cannot take a keyframe")
}

func TestADamagedKeyframeSpoilsOnlyTheRestOfItsSeries(t *testing.T) {
	data := record(t, t.TempDir(), 0, Options{}).points(5).seal().bytes()
	require.Equal(t, "KkddddK", kindsOf(t, data))
	frames := slices.DeleteFunc(framesOf(t, data), func(f frame) bool { return !f.kind.isKeyframe() })
	frames[3].body[linkSize+5]++
	r, err := fromBytes(data)
	require.NoError(t, err)
	for i, m := range r.Keyframes()[:5] {
		_, err := r.Keyframe(m.Seq)
		require.Equal(t, i >= 3, errors.Is(err, state.ErrDamaged), "keyframe %d: %v", i, err)
	}
	_, err = r.Keyframe(r.Info().LastSeq)
	require.NoError(t, err)
}

// manyPoints records a log of n small keyframes, and leaves it unsealed.
func manyPoints(t testing.TB, n uint64) *recording {
	rec, machine := record(t, t.TempDir(), 0, Options{NoSync: true}), noise(1000)
	for seq := uint64(1); seq <= n; seq++ {
		require.NoError(t, rec.AppendEntry(blobStep(seq, nil), Entry{Keyframe: func() *records.Keyframe { return &records.Keyframe{Seq: seq, Machine: machine} }}))
	}
	require.NoError(t, rec.Close())
	return rec
}

func TestManySmallKeyframesTakeFewAndSmallReads(t *testing.T) {
	const points = 5000
	data := manyPoints(t, points).bytes()
	counter := &countingReader{ReaderAt: bytes.NewReader(data)}
	r, err := NewReader(counter, int64(len(data)), "many")
	require.NoError(t, err)
	require.Len(t, r.Keyframes(), points+1)
	require.Less(t, counter.reads, points/50)
	for _, m := range r.Keyframes() {
		_, err := r.Keyframe(m.Seq)
		require.NoError(t, err)
	}
	require.Less(t, counter.reads, 5*points)
	require.Less(t, counter.bytes, 4*minReadAhead*points)
}
