package slotfile

import (
	"bytes"
	"errors"
	"flag"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"
	bolt "go.etcd.io/bbolt"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/lineage"
	"github.com/reprise/reprise/state"
)

// twiceSaved returns a store whose slot "auto" was saved at seq 1 and changed
// in place at seq 2, the slot as it is, and the bytes of its file.
func twiceSaved(t testing.TB, records int) (Folder, *state.Slot, []byte) {
	store, slot := Folder(t.TempDir()), randomSlot("auto", 1, records)
	slot.Records[1].State = randomBytes(rand.New(rand.NewPCG(1, 1)), 3*pageSize)
	for i := 3; i < records; i += 2 { // these can be squeezed
		copy(slot.Records[i].State, bytes.Repeat([]byte("Health"), 10))
	}
	slot.Records[2].Scene = "small enough to lie inline"
	require.NoError(t, store.Write(slot, 0))
	slot.Meta.Seq, slot.Records[0].State, slot.Records[0].Type, slot.Records[0].Scene = 2, []byte("the newest state"), "box", "cellar"
	require.NoError(t, store.Write(slot, 0))
	data, err := os.ReadFile(store.File("auto").Path())
	require.NoError(t, err)
	return store, slot, data
}

func newestMeta(data []byte) int {
	if native.Uint64(data[pageHeader+48:]) > native.Uint64(data[pageSize+pageHeader+48:]) {
		return pageHeader
	}
	return pageSize + pageHeader
}

// resealMetas gives both meta pages valid checksums.
func resealMetas(data []byte) {
	for _, at := range []int{pageHeader, pageSize + pageHeader} {
		sum := fnv.New64a()
		sum.Write(data[at : at+56])
		native.PutUint64(data[at+56:], sum.Sum64())
	}
}

func eachPageOfKind(data []byte, kind uint16, change func(page []byte)) {
	for at := 2 * pageSize; at < len(data); at += pageSize {
		if page := data[at:]; native.Uint64(page) == uint64(at/pageSize) && native.Uint16(page[8:]) == kind {
			change(page)
		}
	}
}

func TestDamageIsReportedAndNeverOverwritten(t *testing.T) {
	store, slot, whole := twiceSaved(t, 300)
	rebuild := "rebuild it from the log: sokoban replay fork " + filepath.Join(string(store), "sessions", "000007.rlog") + " --at 2 --dir " + string(store) + " --slot auto"
	const unknown = "replay fork"
	otherDB := filepath.Join(t.TempDir(), "other.db")
	db, err := bolt.Open(otherDB, 0o600, &bolt.Options{PageSize: pageSize})
	require.NoError(t, err)
	require.NoError(t, db.Close())
	foreign, err := os.ReadFile(otherDB)
	require.NoError(t, err)

	for name, c := range map[string]struct {
		spoil        func(data []byte) []byte
		what, advice string
	}{
		"flipped bit": {func(d []byte) []byte { d[bytes.Index(d, []byte("the newest state"))] ^= 1; return d },
			"record " + slot.Records[0].ID.String() + ` ("box", scene "cellar") fails its checksum`, rebuild},
		"bad newest meta page": {func(d []byte) []byte { d[newestMeta(d)+20] ^= 1; return d }, "meta page", rebuild + "\nthat is the last save of which"},
		"zeroed meta pages":    {func(d []byte) []byte { clear(d[:2*pageSize]); return d }, "first pages are lost", rebuild},
		"zeroed branch page": {func(d []byte) []byte {
			eachPageOfKind(d, branchPage, func(p []byte) { clear(p[:pageSize]) })
			return d
		}, "has been overwritten", rebuild},
		"loop of pages": {func(d []byte) []byte {
			eachPageOfKind(d, branchPage, func(p []byte) { copy(p[pageHeader+8:], p[:8]) })
			return d
		}, "used twice", rebuild},
		"free page in use": {func(d []byte) []byte {
			eachPageOfKind(d, freelistPage, func(p []byte) { copy(p[pageHeader:], d[newestMeta(d)+16:][:8]) })
			return d
		}, "used twice", rebuild},
		"endless free list": {func(d []byte) []byte {
			eachPageOfKind(d, freelistPage, func(p []byte) { copy(p[10:], "\xff\xff\x00\x00\x00\x00\xff\xff\xff\xff\xff") })
			return d
		}, "free pages", rebuild},
		"lost record": {func(d []byte) []byte {
			eachPageOfKind(d, branchPage, func(p []byte) {
				leaf := d[native.Uint64(p[pageHeader+8:])*pageSize:]
				count := int(native.Uint16(leaf[10:])) - 1
				native.PutUint16(leaf[10:], uint16(count))
				for i := range count { // the keys move up by one element
					at := pageHeader + i*elementSize + 4
					native.PutUint32(leaf[at:], native.Uint32(leaf[at:])-elementSize)
				}
				size := (1 + int(native.Uint32(leaf[12:]))) * pageSize
				copy(leaf[pageHeader+count*elementSize:size], leaf[pageHeader+(count+1)*elementSize:size])
			})
			return d
		}, "are not the 300 that were saved", rebuild},
		"cut off":          {func(d []byte) []byte { return d[:len(d)/2] }, "cut off after", unknown},
		"nearly empty":     {func(d []byte) []byte { return d[:100] }, "only 100 bytes", unknown},
		"empty":            {func([]byte) []byte { return nil }, "the file is empty", unknown},
		"text":             {func([]byte) []byte { return bytes.Repeat([]byte("hello\n"), 9000) }, "not a slot", unknown},
		"another database": {func([]byte) []byte { return foreign }, "not a slot", unknown},
		"newer format": {func(d []byte) []byte {
			for rest := d; bytes.Contains(rest, []byte(headMagic)); rest = rest[1:] {
				rest = rest[max(0, bytes.Index(rest, []byte(headMagic))):]
				covered := rest[len(headMagic)+sumSize : headSize(rest)]
				covered[0]++
				little.PutUint64(rest[len(headMagic):], xxh3.Hash(covered))
			}
			return d
		}, "it has format 3, and this build reads up to format 2", "use the newer build"},
	} {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, os.WriteFile(store.File("auto").Path(), c.spoil(bytes.Clone(whole)), 0o600))
			before := snapshot(t, store)
			_, err := store.File("auto").Read()
			for _, err := range []error{err, store.Write(slot, 0), store.Write(slot, 5)} {
				require.Equal(t, name != "newer format", errors.Is(err, state.ErrDamaged))
				require.Equal(t, name == "newer format", errors.Is(err, state.ErrNewer))
				assert.ErrorContains(t, err, store.File("auto").Path())
				assert.ErrorContains(t, err, c.what)
				assert.ErrorContains(t, err, c.advice)
			}
			require.Equal(t, before, snapshot(t, store))

			backup, err := store.File("auto").Replace(slot)
			require.NoError(t, err)
			placed, err := store.File("auto").Meta()
			require.NoError(t, err)
			assert.True(t, lineage.Of(placed).ByTool())
			slot.Meta.Lineage = placed.Lineage
			requireHolds(t, store, slot)
			assert.Equal(t, before["auto.db"], snapshot(t, store)[filepath.Base(backup)])
		})
	}
}

func spoilAtRandom(rng *rand.Rand, data []byte) []byte {
	page := func() []byte { return data[rng.IntN(len(data)/pageSize)*pageSize:][:pageSize] }
	switch rng.IntN(8) {
	case 0, 1:
		for range 1 + rng.IntN(3) {
			data[rng.IntN(len(data))] ^= 1 << rng.IntN(8)
		}
	case 2, 3: // where the structure is
		page()[rng.IntN(128)] ^= 1 << rng.IntN(8)
	case 4:
		clear(page()[rng.IntN(2)*512:])
	case 5:
		copy(page()[rng.IntN(2)*8:], page()[rng.IntN(2)*8:])
	case 6:
		copy(data[rng.IntN(len(data)):], randomBytes(rng, 1+rng.IntN(600)))
	case 7:
		return data[:rng.IntN(len(data))]
	}
	return data
}

// requireWholeOrDamaged reports whether the damage was noticed. If it was not,
// it must have hit unused space, and the file must still be fit to write to.
func requireWholeOrDamaged(t *testing.T, store Folder, want *state.Slot, data []byte) (noticed bool) {
	require.NoError(t, os.WriteFile(store.File("auto").Path(), data, 0o600))
	got, err := store.File("auto").Read()
	next := inFileOrder(want)
	next.Records = next.Records[1:]
	if err != nil {
		require.ErrorIs(t, err, state.ErrDamaged)
		require.NotContains(t, err.Error(), "cannot be read", "a panic was recovered")
		require.ErrorIs(t, store.Write(next, 0), state.ErrDamaged)
		require.True(t, string(data) == snapshot(t, store)["auto.db"], "the file was changed")
		return true
	}
	require.Equal(t, inFileOrder(want), got)
	require.NoError(t, store.Write(next, 0))
	requireHolds(t, store, next)
	return false
}

func TestRandomDamageIsNeverReadAsData(t *testing.T) {
	copies := 200
	if os.Getenv("REPRISE_SOAK") != "" {
		copies = 10_000
	} else if testing.Short() {
		copies = 40
	}
	store, slot, whole := twiceSaved(t, 400)
	var noticed int
	var slowest time.Duration
	var most uint64
	var before, after runtime.MemStats
	for seed := range uint64(copies) {
		data := spoilAtRandom(rand.New(rand.NewPCG(seed, 7)), bytes.Clone(whole))
		runtime.ReadMemStats(&before)
		start := time.Now()
		if requireWholeOrDamaged(t, store, slot, data) {
			noticed++
		}
		runtime.ReadMemStats(&after)
		slowest, most = max(slowest, time.Since(start)), max(most, after.TotalAlloc-before.TotalAlloc)
	}
	assert.Less(t, most, uint64(512<<20))
	assert.Greater(t, noticed, copies/2)
	t.Logf("%d of %d noticed, the rest harmless; the worst took %v and allocated %d KiB", noticed, copies, slowest, most>>10)
}

// FuzzPages gets past the meta pages' checksums, as a crafted file would.
func FuzzPages(f *testing.F) {
	_, _, whole := twiceSaved(f, 60)
	f.Add(uint32(pageHeader+16), []byte{2})
	f.Add(uint32(4*pageSize+8), []byte{1, 0, 9})
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		data := bytes.Clone(whole)
		copy(data[int(at%uint32(len(data))):], patch)
		resealMetas(data)
		v, err := openView(data)
		if err == nil {
			err = v.check(func(string, key, uint64, *body) {})
		}
		if err != nil {
			require.ErrorIs(t, err, state.ErrDamaged)
		}
	})
}

var freeze = flag.Bool("freeze", false, "write testdata/format1.db, which must never change once released")

func TestFrozenSampleStillReads(t *testing.T) {
	want := randomSlot("format1", 4812, 0)
	for i, text := range []string{`{"Gold":12}`, `{"At":{"X":1,"Y":2}}`, `{"Speed":{"$float":"Inf"}}`} {
		data, err := codec.FromJSON([]byte(text))
		require.NoError(t, err)
		want.Records = append(want.Records, state.Record{
			ID: state.IDFor(text), Type: []string{"purse", "box", "bat"}[i], Scene: []string{"", "cellar", "cellar"}[i],
			Version: i + 1, Process: []string{"", "", "physics"}[i], Order: uint64(i) << 24, Flags: state.Flags(i / 2), State: data,
		})
	}
	if *freeze {
		store := Folder(t.TempDir())
		require.NoError(t, store.Write(want, 0))
		require.NoError(t, os.WriteFile("testdata/format1.db", []byte(snapshot(t, store)["format1.db"]), 0o644))
	}
	got, err := At("testdata/format1.db").Read()
	require.NoError(t, err)
	assert.Equal(t, inFileOrder(want), got)
}
