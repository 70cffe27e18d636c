package delta_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/delta"
	"github.com/reprise/reprise/state"
)

func random(r *rand.Rand, n, alphabet int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(r.IntN(alphabet))
	}
	return data
}

// roundTrip returns the length of the difference.
func roundTrip(t testing.TB, base, target []byte) int {
	diff := delta.Diff(base, target)
	got, err := delta.Apply(nil, base, diff, len(target))
	require.NoError(t, err)
	require.True(t, bytes.Equal(target, got))
	if len(target) > 0 {
		_, err = delta.Apply(nil, base, diff, len(target)-1)
		require.ErrorIs(t, err, state.ErrDamaged)
	}
	return len(diff)
}

func TestADifferenceRebuildsItsTargetAndIsAboutAsLongAsTheEdits(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		alphabet := []int{1, 2, 16, 256}[seed%4]
		base := random(r, r.IntN(1<<r.IntN(18)), alphabet)
		target, budget := bytes.Clone(base), 16
		for range r.IntN(8) {
			at := r.IntN(len(target) + 1)
			end := min(at+r.IntN(1<<r.IntN(12)), len(target))
			fresh := random(r, r.IntN(1<<r.IntN(10)), 256)
			if budget += len(fresh) + 200; r.IntN(3) == 0 { // move a run to the end
				fresh, target = nil, append(target, target[at:end]...)
			}
			target = slices.Replace(target, at, end, fresh...)
		}
		require.LessOrEqual(t, roundTrip(t, base, target), budget, "seed %d", seed)
	}
}

// Records of one type differ in little but their ids, so every record is a fair
// match for every other.
func TestARemovedRecordDoesNotSpoilTheRest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var base []byte
	for body := random(r, 160, 256); len(base) < 10<<20; {
		base = append(append(base, random(r, 16, 256)...), body...)
	}
	require.Less(t, roundTrip(t, base, slices.Delete(bytes.Clone(base), 176*9, 176*10)), 2000)
}

func TestALargeMapCanChangeGrowAndShrink(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, alphabet := range []int{1, 4, 256} {
		base := random(r, 10<<20, alphabet)
		target := slices.Insert(slices.Delete(bytes.Clone(base), 1000, 6000), 5<<20, random(r, 100, 256)...)
		target[7<<20]++
		require.Less(t, roundTrip(t, base, target), 300)
	}
}

func FuzzDelta(f *testing.F) {
	text := bytes.Repeat([]byte("a run that both of them share"), 4)
	f.Add(text, text[3:])
	f.Add(text, delta.Diff(text, text[3:]))
	f.Fuzz(func(t *testing.T, base, other []byte) {
		roundTrip(t, base, other)
		got, err := delta.Apply(nil, base, other, 1000)
		require.True(t, err == nil && len(got) <= 1000 || errors.Is(err, state.ErrDamaged))
	})
}

func BenchmarkNothingShared(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 0))
	base, target := random(r, 16<<20, 256), random(r, 16<<20, 256)
	for b.Loop() {
		delta.Diff(base, target)
	}
}
