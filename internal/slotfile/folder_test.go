package slotfile

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/reprise/reprise/state"
)

func randomBytes(rng *rand.Rand, n int) []byte {
	data := make([]byte, 0, n+8)
	for len(data) < n {
		data = binary.LittleEndian.AppendUint64(data, rng.Uint64())
	}
	return data[:n]
}

func randomRecord(rng *rand.Rand, size int) state.Record {
	return state.Record{
		ID:      state.SaveID(randomBytes(rng, 16)),
		Type:    []string{"box", "monster", "door"}[rng.IntN(3)],
		Scene:   []string{"", "cellar", "cellar", "global", "slot"}[rng.IntN(5)],
		Process: []string{"", "", "", "physics"}[rng.IntN(4)],
		Version: 1 + rng.IntN(2),
		Order:   rng.Uint64N(1 << 20),
		Flags:   state.Flags(rng.IntN(2)),
		State:   randomBytes(rng, size),
	}
}

func randomSlot(name string, seed uint64, records int) *state.Slot {
	rng := rand.New(rand.NewPCG(seed, 0))
	slot := &state.Slot{Meta: state.Meta{
		Slot: name, Saved: time.Date(2026, 3, 4, 5, 6, 7, 8, time.UTC), PlayTime: time.Minute, Scene: "cellar",
		Game: "sokoban", GameVersion: "1.2.0", Session: "000007", Seq: seed, Types: map[string]int{"box": 2},
		Custom: map[string]json.RawMessage{"hero": json.RawMessage(`"Ann"`)}, Thumbnail: []byte("\x89PNG"),
	}}
	for range records {
		slot.Records = append(slot.Records, randomRecord(rng, 130))
	}
	return slot
}

// inFileOrder returns the slot as Read gives it back.
func inFileOrder(slot *state.Slot) *state.Slot {
	return &state.Slot{Meta: slot.Meta, Records: slices.SortedFunc(slices.Values(slot.Records), func(a, b state.Record) int {
		return cmp.Or(strings.Compare(a.Scene, b.Scene), a.ID.Compare(b.ID))
	})}
}

func requireHolds(t *testing.T, store Folder, want *state.Slot) {
	t.Helper()
	got, err := store.File(want.Meta.Slot).Read()
	require.NoError(t, err)
	require.Equal(t, inFileOrder(want), got)
}

// snapshot returns the contents of every file in the saves folder.
func snapshot(t *testing.T, store Folder) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(store.saves())
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		if entry.Name() == ".save.lock" {
			continue
		}
		data, err := os.ReadFile(filepath.Join(store.saves(), entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(data)
	}
	return files
}

func seqs(t *testing.T, store Folder) map[string]uint64 {
	t.Helper()
	files, err := store.Files()
	require.NoError(t, err)
	found := map[string]uint64{}
	for _, file := range files {
		meta, err := file.Meta()
		require.NoError(t, err)
		found[meta.Slot] = meta.Seq
	}
	return found
}

func TestRandomEditsReadBackAndSatisfyBbolt(t *testing.T) {
	for seed := range uint64(4) {
		if testing.Short() && seed != 1 {
			continue
		}
		rng := rand.New(rand.NewPCG(seed, 1))
		store, slot := Folder(t.TempDir()), randomSlot("auto", seed, 300*int(seed))
		for range 25 {
			switch rng.IntN(6) {
			case 0:
				for range rng.IntN(300) {
					slot.Records = append(slot.Records, randomRecord(rng, 1+rng.IntN(300)))
				}
			case 1:
				slot.Records = slot.Records[rng.IntN(len(slot.Records)+1):]
			case 2:
				scene := randomRecord(rng, 1).Scene
				slot.Records = slices.DeleteFunc(slot.Records, func(r state.Record) bool { return r.Scene == scene })
			case 3:
				slot.Records = append(slot.Records, randomRecord(rng, 1+rng.IntN(30_000)))
			default:
				for range len(slot.Records) / 10 {
					r, other := &slot.Records[rng.IntN(len(slot.Records))], randomRecord(rng, 1+rng.IntN(300))
					other.ID = r.ID
					*r = other
				}
			}
			slot.Meta.Seq++
			require.NoError(t, store.Write(slot, 0))
			requireHolds(t, store, slot)

			db, err := bolt.Open(store.File("auto").Path(), 0, &bolt.Options{ReadOnly: true})
			require.NoError(t, err)
			require.NoError(t, db.View(func(tx *bolt.Tx) error {
				for _, r := range slot.Records {
					require.NotNil(t, tx.Bucket([]byte(bucketName(r.Scene))).Get(r.ID[:]))
				}
				return <-tx.Check()
			}))
			require.NoError(t, db.Close())
		}
	}
}

func TestOnlyChangedRecordsAreRewritten(t *testing.T) {
	store, slot := Folder(t.TempDir()), randomSlot("auto", 1, 5000)
	require.NoError(t, store.Write(slot, 0))
	before := snapshot(t, store)["auto.db"]
	slot.Records[17].State = []byte{1}
	require.NoError(t, store.Write(slot, 0))
	after := snapshot(t, store)["auto.db"]
	changed := 0
	for at := 0; at < len(before); at += pageSize {
		if before[at:at+pageSize] != after[at:at+pageSize] {
			changed++
		}
	}
	assert.LessOrEqual(t, changed, 8, "of %d pages", len(before)/pageSize)
	assert.LessOrEqual(t, len(after)-len(before), 8*pageSize)
	requireHolds(t, store, slot)
}

func TestWriteSeesWhatAnotherStoreWrote(t *testing.T) {
	store, slot := Folder(t.TempDir()), randomSlot("auto", 1, 100)
	require.NoError(t, store.Write(slot, 0))
	require.NoError(t, store.Write(randomSlot("auto", 2, 100), 0))
	require.NoError(t, store.Write(slot, 0))
	requireHolds(t, store, slot)
}

func TestFileShrinksWithItsSlot(t *testing.T) {
	store := Folder(t.TempDir())
	require.NoError(t, store.Write(randomSlot("auto", 1, 10_000), 0))
	require.NoError(t, store.Write(randomSlot("auto", 1, 10), 0))
	assert.LessOrEqual(t, len(snapshot(t, store)["auto.db"]), 16*pageSize)
}

func TestManyScenesAndOneLargeRecord(t *testing.T) {
	store, slot := Folder(t.TempDir()), randomSlot("auto", 1, 2000)
	for i := range slot.Records {
		slot.Records[i].Scene = fmt.Sprint("level/\xff", i/2)
		slot.Records[i].ID = state.SaveID{14: byte(i >> 8), 15: byte(i)}
	}
	slot.Records[3].State = make([]byte, 10<<20)
	for range 2 {
		require.NoError(t, store.Write(slot, 0))
		requireHolds(t, store, slot)
		slot.Records = slot.Records[:1000]
	}
}

func TestAnyTextNamesASlot(t *testing.T) {
	names := []string{
		"auto", "Auto", "AUTO", "+auto", "%41uto", "../../etc/passwd", `C:\save`, "a/b", ".", "..", " ", "a.", "a.db", "-1",
		"con", "CON", "nul", "com1", "*?<>|\"", "a\x00b\n", "é", "e\u0301", "セーブ", "🙂", "profile", ".save.lock",
		strings.Repeat("長", 300) + "a", strings.Repeat("長", 300) + "b", strings.Repeat("x", maxStem), strings.Repeat("x", maxStem+1),
	}
	store, want := Folder(t.TempDir()), map[string]uint64{}
	for i, name := range names {
		slot := randomSlot(name, uint64(i), 1)
		require.NoError(t, store.Write(slot, 0))
		requireHolds(t, store, slot)
		byPath, err := At(store.File(name).Path()).Read()
		require.NoError(t, err)
		assert.Equal(t, name, byPath.Meta.Slot)

		file := filepath.Base(store.File(name).Path())
		assert.Equal(t, store.saves(), filepath.Dir(store.File(name).Path()))
		assert.Regexp(t, `^[a-z0-9%+~_-]{1,120}\.db$`, file)
		assert.NotRegexp(t, `^(con|nul|com1)\.`, file)
		want[name] = uint64(i)
	}
	assert.Equal(t, want, seqs(t, store))
	for _, name := range []string{"", "\xff", strings.Repeat("a", 1025)} {
		assert.Error(t, store.Write(randomSlot(name, 0, 1), 0))
	}
}

func TestCopiedFileIsTheSlotOfItsNewName(t *testing.T) {
	store := Folder(t.TempDir())
	require.NoError(t, store.Write(randomSlot("auto", 5, 3), 0))
	for _, name := range []string{"shared", "From Ann (2)"} {
		require.NoError(t, os.WriteFile(filepath.Join(store.saves(), name+".db"), []byte(snapshot(t, store)["auto.db"]), 0o600))
		requireHolds(t, store, randomSlot(name, 5, 3))
		require.NoError(t, store.Write(randomSlot(name, 6, 3), 0))
	}
	assert.Equal(t, map[string]uint64{"auto": 5, "shared": 6, "From Ann (2)": 6}, seqs(t, store))
}

func TestMissingSlotCreatesNothing(t *testing.T) {
	store := Folder(filepath.Join(t.TempDir(), "data"))
	_, err := store.File("auto").Read()
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorIs(t, store.File("auto").Delete(), fs.ErrNotExist)
	assert.Empty(t, seqs(t, store))
	_, err = store.Profile().Read()
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.NoDirExists(t, string(store))
}

func TestDelete(t *testing.T) {
	store := Folder(t.TempDir())
	require.NoError(t, store.Write(randomSlot("a", 1, 1), 0))
	require.NoError(t, store.Write(randomSlot("b", 2, 1), 0))
	require.NoError(t, store.File("a").Delete())
	assert.Equal(t, map[string]uint64{"b": 2}, seqs(t, store))
}

func TestBadSlotIsRefusedAndChangesNothing(t *testing.T) {
	store := Folder(t.TempDir())
	require.NoError(t, store.Write(randomSlot("auto", 1, 10), 0))
	before := snapshot(t, store)
	for want, spoil := range map[string]func(*state.Slot){
		"two records have the SaveID":            func(s *state.Slot) { s.Records[1].ID, s.Records[1].Scene = s.Records[0].ID, "attic" },
		"is too large":                           func(s *state.Slot) { s.Records[1].Scene = strings.Repeat("s", maxName+1) },
		"thumbnail take":                         func(s *state.Slot) { s.Meta.Thumbnail = make([]byte, maxHead) },
		"is not JSON":                            func(s *state.Slot) { s.Meta.Custom["hero"] = []byte("{") },
		"version 2 there, and at version 1 here": func(s *state.Slot) { s.Meta.Types["box"] = 1 },
	} {
		for _, keep := range []int{0, 3} {
			slot := randomSlot("auto", 2, 10)
			spoil(slot)
			require.ErrorContains(t, store.Write(slot, keep), want)
			require.Equal(t, before, snapshot(t, store))
		}
	}
}

func TestRotation(t *testing.T) {
	for _, name := range []string{"auto", strings.Repeat("long ", 50)} {
		store := Folder(t.TempDir())
		for seq := range uint64(6) {
			require.NoError(t, store.Write(randomSlot(name, seq, 5), 3))
		}
		assert.Equal(t, map[string]uint64{name: 5, name + "-1": 4, name + "-2": 3, name + "-3": 2}, seqs(t, store))
		requireHolds(t, store, randomSlot(name+"-2", 3, 5))
		assert.Len(t, snapshot(t, store), 4, "temporary files are left")

		require.NoError(t, store.File(name+"-2").Delete())
		require.NoError(t, store.Write(randomSlot(name, 6, 5), 3))
		assert.Equal(t, map[string]uint64{name: 6, name + "-1": 5, name + "-2": 4, name + "-3": 2}, seqs(t, store))
	}
}

func TestFailedRotationLosesNothing(t *testing.T) {
	store := Folder(t.TempDir())
	for seq := range uint64(4) {
		require.NoError(t, store.Write(randomSlot("auto", seq, 5), 3))
	}
	before, working := snapshot(t, store), rename
	t.Cleanup(func() { rename = working })
	for failing := range 5 {
		calls := 0
		rename = func(wait time.Duration, from, to string) error {
			assert.FileExists(t, store.File("auto").Path())
			if calls++; calls == failing+1 {
				return fs.ErrPermission
			}
			return working(wait, from, to)
		}
		require.ErrorIs(t, store.Write(randomSlot("auto", 9, 5), 3), fs.ErrPermission)
		require.Equal(t, before, snapshot(t, store))
	}
}

func TestRotationKeepsANewerSlotAsABackup(t *testing.T) {
	store, newer := Folder(t.TempDir()), randomSlot("auto-1", 1, 5)
	newer.Meta.Types["box"] = 3
	require.NoError(t, store.Write(newer, 0))
	require.NoError(t, store.Write(randomSlot("auto", 2, 5), 0))
	require.NoError(t, store.Write(randomSlot("auto", 3, 5), 1))
	kept, err := At(store.File("auto-1").Path() + ".1.bak").Read()
	require.NoError(t, err)
	assert.Equal(t, inFileOrder(newer), kept)
}

func TestToolsKeepEveryEarlierVersion(t *testing.T) {
	store := Folder(t.TempDir())
	file := store.File("a")
	require.NoError(t, file.Create(randomSlot("other", 1, 5)))
	require.ErrorIs(t, file.Create(randomSlot("a", 9, 5)), fs.ErrExist)
	first, err := file.Replace(randomSlot("a", 2, 5))
	require.NoError(t, err)
	none, err := file.Edit(func(*state.Slot) (bool, error) { return false, nil })
	require.NoError(t, err)
	assert.Empty(t, none)
	second, err := file.Edit(func(s *state.Slot) (bool, error) { s.Meta.Seq = 3; return true, nil })
	require.NoError(t, err)
	third, err := file.Discard()
	require.NoError(t, err)
	for i, backup := range []string{first, second, third} {
		meta, err := At(backup).Meta()
		require.NoError(t, err)
		assert.Equal(t, "a", meta.Slot)
		assert.EqualValues(t, i+1, meta.Seq)
	}
	assert.Empty(t, seqs(t, store))
}

func TestLockWaitsAreBounded(t *testing.T) {
	defer func(wait time.Duration) { lockWait = wait }(lockWait)
	store, slot := Folder(t.TempDir()), randomSlot("auto", 1, 5)
	require.NoError(t, store.Write(slot, 0))
	lockWait = 100 * time.Millisecond

	db, err := bolt.Open(store.File("auto").Path(), 0, nil)
	require.NoError(t, err)
	_, err = store.File("auto").Read()
	require.ErrorIs(t, err, ErrBusy)
	require.NotErrorIs(t, err, state.ErrDamaged)
	require.ErrorIs(t, store.Write(slot, 0), ErrBusy)
	require.NoError(t, db.Close())

	lock, err := folderLock(store.saves())
	require.NoError(t, err)
	require.NoError(t, lock.Lock())
	require.ErrorIs(t, store.Write(slot, 0), ErrBusy)
	requireHolds(t, store, slot)
	require.NoError(t, lock.Close())
}

func TestReadersBesideWritersSeeWholeSlots(t *testing.T) {
	store := Folder(t.TempDir())
	require.NoError(t, store.Write(randomSlot("auto", 0, 200), 0))
	var all sync.WaitGroup
	for worker := range 2 {
		all.Go(func() {
			for seq := range uint64(15) {
				assert.NoError(t, store.Write(randomSlot("auto", seq, 200), worker))
			}
		})
		all.Go(func() {
			for range 30 {
				if got, err := store.File("auto").Read(); assert.NoError(t, err) {
					assert.Equal(t, inFileOrder(randomSlot("auto", got.Meta.Seq, 200)), got)
				}
			}
		})
	}
	all.Wait()
}

func TestALeftoverThatCouldNotBeRemovedIsNotBuiltUpon(t *testing.T) {
	path, slot := filepath.Join(t.TempDir(), "leftover"), randomSlot("auto", 1, 1000)
	next, err := draftOf(slot)
	require.NoError(t, err)
	require.NoError(t, build(path, next))
	assert.ErrorIs(t, build(path, next), fs.ErrExist)
}
