package slotfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/reprise/reprise/state"
)

// terrain returns bytes of which zstd leaves about a quarter.
func terrain(rng *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		if rng.IntN(4) == 0 {
			data[i] = byte(rng.IntN(4))
		}
	}
	return data
}

// townSlot returns a slot whose first record is a map, and whose others are alike.
func townSlot(rng *rand.Rand, mapSize, people int) *state.Slot {
	slot := randomSlot("auto", 1, 1+people)
	for i := range slot.Records {
		slot.Records[i].Scene, slot.Records[i].Type = "", "person"
	}
	slot.Records[0].Type, slot.Records[0].State = "map", terrain(rng, mapSize)
	agePeople(rng, slot)
	return slot
}

func agePeople(rng *rand.Rand, slot *state.Slot) {
	for i := 1; i < len(slot.Records); i++ {
		slot.Records[i].State = fmt.Appendf(nil, `{"Name":"person-%d","Hunger":%d,"Skills":{"cooking":1,"farming":2,"mining":3},`+
			`"Items":[{"Kind":"pick","Amount":100},{"Kind":"bread","Amount":%d},{"Kind":"lantern","Amount":1}]}`, i, rng.Uint32(), rng.IntN(9))
	}
}

// rewritten saves the slot, and returns how many bytes of its file are new.
func rewritten(t *testing.T, store Folder, slot *state.Slot) (size int) {
	before := snapshot(t, store)["auto.db"]
	require.NoError(t, store.Write(slot, 0))
	requireHolds(t, store, slot)
	after := snapshot(t, store)["auto.db"]
	for at := 0; at < len(after); at += pageSize {
		if at >= len(before) || before[at:at+pageSize] != after[at:at+pageSize] {
			size += pageSize
		}
	}
	return size
}

func TestLongAndShortStatesAreCompressed(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	require.NoError(t, Folder(t.TempDir()).Write(townSlot(rng, 0, 0), 0))
	assert.Less(t, rewritten(t, madeFolder(t), townSlot(rng, 3<<20, 0)), 1<<20)
	people := townSlot(rng, 1, 2000)
	assert.Less(t, rewritten(t, madeFolder(t), people), 2000*len(people.Records[1].State)*2/3)
}

func madeFolder(t *testing.T) Folder {
	store := Folder(t.TempDir())
	require.NoError(t, os.Mkdir(store.saves(), 0o700))
	return store
}

func TestASmallChangeToALongStateWritesLittle(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	store, slot := madeFolder(t), townSlot(rng, 8<<20, 100)
	whole := rewritten(t, store, slot)
	tiles := &slot.Records[0].State
	for _, c := range []struct {
		what   string
		change func()
	}{
		{"a neighbour", func() { slot.Records[1].State = []byte{1} }},
		{"one byte", func() { (*tiles)[5<<20]++ }},
		{"an insertion at the start", func() { *tiles = slices.Insert(*tiles, 10, 1, 2, 3) }},
		{"a removal in the middle", func() { *tiles = slices.Delete(*tiles, 3<<20, 3<<20+1000) }},
		{"an addition at the end", func() { *tiles = append(*tiles, 1) }},
	} {
		c.change()
		assert.Less(t, rewritten(t, store, slot), whole/10, c.what)
	}
}

func TestAFileStaysNearTheSizeOfANewOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	store, slot := madeFolder(t), townSlot(rng, 1<<20, 2000)
	for round := range 30 {
		if round%3 == 0 {
			agePeople(rng, slot)
		}
		for range 1 << rng.IntN(7) {
			r := &slot.Records[rng.IntN(2)*rng.IntN(len(slot.Records))]
			r.State[rng.IntN(len(r.State))]++
		}
		rewritten(t, store, slot)
		require.Less(t, len(snapshot(t, store)["auto.db"]), rewritten(t, madeFolder(t), slot)*5/4+32<<10, "round %d", round)
	}
}

func TestAGameThatGrowsGetsADictionary(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	store, slot := madeFolder(t), townSlot(rng, 1, 3000)
	for count := 1; count < len(slot.Records); count += 50 {
		require.NoError(t, store.Write(&state.Slot{Meta: slot.Meta, Records: slot.Records[:count]}, 0))
	}
	stored, err := store.File("auto").stored()
	require.NoError(t, err)
	assert.NotEmpty(t, stored.head.Dictionary)
}

func TestStatesOfEveryLengthReadBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	store, slot := madeFolder(t), townSlot(rng, 1, 100)
	for _, edge := range []int{2, longState, minPiece, maxPiece, 2 * maxPiece} {
		for size := edge - 1; size <= edge+1; size++ {
			for _, data := range [][]byte{make([]byte, size), make([]byte, size), terrain(rng, size), randomBytes(rng, size)} {
				r := randomRecord(rng, 0)
				r.State = data
				slot.Records = append(slot.Records, r)
			}
		}
	}
	for len(slot.Records) > 100 { // equal states share their pieces, and go one at a time
		rewritten(t, store, slot)
		slot.Records = slot.Records[:len(slot.Records)-3]
	}
}

func TestASlotOfTheFirstFormatCanBeSavedOver(t *testing.T) {
	store := madeFolder(t)
	old, err := os.ReadFile("testdata/format1.db")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(store.File("auto").Path(), old, 0o600))
	slot, err := store.File("auto").Read()
	require.NoError(t, err)
	slot.Records[0].State = []byte{1}
	rewritten(t, store, slot)
}

// TestForgedCompressionIsDamage gets past the checksums, as a crafted file would.
func TestForgedCompressionIsDamage(t *testing.T) {
	z, err := newCompressor()
	require.NoError(t, err)
	forgePiece := func(size uint64, plain []byte) func(*bolt.Tx, *state.Slot) error {
		return func(tx *bolt.Tx, _ *state.Slot) error {
			pieces := tx.Bucket([]byte(piecesBucket))
			k, _ := pieces.Cursor().First()
			rest := z.EncodeAll(plain, binary.AppendUvarint(nil, size))
			return pieces.Put(k, append(little.AppendUint64(nil, checksum(0, k, rest)), rest...))
		}
	}
	const mapSize = 10_000
	for name, c := range map[string]struct {
		forge func(*bolt.Tx, *state.Slot) error
		want  string
	}{
		"a piece that holds more than it says": {forgePiece(mapSize, make([]byte, 256<<20)), "does not decompress"},
		"a piece that holds something else":    {forgePiece(mapSize, make([]byte, mapSize)), "does not decompress"},
		"a piece that says too much":           {forgePiece(1<<40, nil), "is malformed"},
		"no pieces":                            {func(tx *bolt.Tx, _ *state.Slot) error { return tx.DeleteBucket([]byte(piecesBucket)) }, `("map", global) has lost a piece`},
		"a piece too many": {func(tx *bolt.Tx, _ *state.Slot) error {
			p := cut([]byte("stray"))[0]
			return tx.Bucket([]byte(piecesBucket)).Put(p.key[:], p.value(z))
		}, "belongs to no record"},
		"a short state that says too much": {func(tx *bolt.Tx, slot *state.Slot) error {
			r := &slot.Records[1]
			value := appendFields(append(make([]byte, sumSize), byte(formSqueezed)), r)
			return tx.Bucket([]byte(globalBucket)).Put(r.ID[:], binary.AppendUvarint(value, 1<<30))
		}, "fails its checksum"},
		"a head that says too much": {func(tx *bolt.Tx, _ *state.Slot) error {
			return batch{}.apply(tx, &head{tally: tally{Bytes: maxState + 1}})
		}, "more bytes of state"},
	} {
		t.Run(name, func(t *testing.T) {
			store, slot := Folder(t.TempDir()), townSlot(rand.New(rand.NewPCG(6, 6)), mapSize, 20)
			require.NoError(t, store.Write(slot, 0))
			db, err := bolt.Open(store.File("auto").Path(), 0, nil)
			require.NoError(t, err)
			require.NoError(t, db.Update(func(tx *bolt.Tx) error { return c.forge(tx, slot) }))
			require.NoError(t, db.Close())

			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err = store.File("auto").Read()
			runtime.ReadMemStats(&after)
			require.ErrorIs(t, err, state.ErrDamaged)
			assert.ErrorContains(t, err, c.want)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20))
		})
	}
}

func TestASlotThatCouldNotBeReadIsNotWritten(t *testing.T) {
	slot, zeros := randomSlot("auto", 1, 65), bytes.Repeat([]byte{0}, maxState/64)
	for i := range slot.Records {
		slot.Records[i].State = zeros
	}
	assert.ErrorContains(t, Folder(t.TempDir()).Write(slot, 0), "in all records together")
}
