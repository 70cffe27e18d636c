package slotfile

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

const benchRecords = 100_000

func BenchmarkWriteFirst(b *testing.B) {
	store, slot := Folder(b.TempDir()), randomSlot("auto", 1, benchRecords)
	for b.Loop() {
		require.NoError(b, store.Write(slot, 0))
		b.StopTimer()
		require.NoError(b, os.Remove(store.File("auto").Path()))
		b.StartTimer()
	}
}

func BenchmarkWriteOnePercentChanged(b *testing.B) {
	store, slot := Folder(b.TempDir()), randomSlot("auto", 1, benchRecords)
	require.NoError(b, store.Write(slot, 0))
	rng := rand.New(rand.NewPCG(2, 2))
	for b.Loop() {
		for range benchRecords / 100 {
			slot.Records[rng.IntN(benchRecords)].State[0]++
		}
		require.NoError(b, store.Write(slot, 0))
	}
}

func BenchmarkRead(b *testing.B) {
	store := Folder(b.TempDir())
	require.NoError(b, store.Write(randomSlot("auto", 1, benchRecords), 0))
	for b.Loop() {
		slot, err := store.File("auto").Read()
		require.NoError(b, err)
		require.Equal(b, benchRecords, len(slot.Records))
	}
}
