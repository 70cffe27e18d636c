package slotfile

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/testkit/windowstest"
)

// inBubble runs a test in which waiting takes no time, with three autosaves of seqs 2, 1 and 0.
func inBubble(t *testing.T, test func(t *testing.T, store Folder)) {
	synctest.Test(t, func(t *testing.T) {
		store := Folder(t.TempDir())
		for seq := range uint64(3) {
			require.NoError(t, store.Write(randomSlot("auto", seq, 200), 2))
		}
		test(t, store)
	})
}

func TestASlotThatIsNeverLetGoIsStillSavedAndRotated(t *testing.T) {
	for _, sharing := range []windowstest.Sharing{windowstest.Everything, windowstest.NoRenames} {
		inBubble(t, func(t *testing.T, store Folder) {
			fresh := len(snapshot(t, store)["auto.db"])
			release := windowstest.Hold(t, store.File("auto").Path(), sharing)
			for seq := uint64(3); seq < 8; seq++ {
				require.NoError(t, store.Write(randomSlot("auto", seq, 200), 2))
				requireHolds(t, store, randomSlot("auto", seq, 200))
				requireHolds(t, store, randomSlot("auto-1", seq-1, 200))
			}
			assert.Len(t, snapshot(t, store), 3)
			assert.Less(t, len(snapshot(t, store)["auto.db"]), 3*fresh)

			release()
			require.NoError(t, store.Write(randomSlot("auto", 8, 200), 0))
			assert.InDelta(t, fresh, len(snapshot(t, store)["auto.db"]), 2*pageSize)
		})
	}
}

func TestAHeldSlotOfTheFirstFormatIsSavedOver(t *testing.T) {
	inBubble(t, func(t *testing.T, store Folder) {
		old, err := os.ReadFile("testdata/format1.db")
		require.NoError(t, err)
		file := store.File("auto")
		require.NoError(t, os.WriteFile(file.Path(), old, 0o600))
		windowstest.Hold(t, file.Path(), windowstest.NoRenames)
		slot, err := file.Read()
		require.NoError(t, err)
		slot.Records[0].State = []byte{1}
		require.NoError(t, store.Write(slot, 0))
		requireHolds(t, store, slot)
	})
}

func TestAToolReplacesAHeldSlot(t *testing.T) {
	inBubble(t, func(t *testing.T, store Folder) {
		file := store.File("auto-1")
		windowstest.Hold(t, file.Path(), windowstest.NoRenames)
		backup, err := file.Replace(randomSlot("auto-1", 7, 50))
		require.NoError(t, err)
		requireHolds(t, store, randomSlot("auto-1", 7, 50))
		assert.FileExists(t, backup)

		require.NoError(t, os.WriteFile(file.Path(), []byte("damaged"), 0o600))
		_, err = file.Replace(randomSlot("auto-1", 8, 50))
		require.ErrorIs(t, err, ErrBusy, "a damaged file cannot be changed in place")
	})
}

func TestRotationGoesRoundAnOldSlotThatIsHeld(t *testing.T) {
	inBubble(t, func(t *testing.T, store Folder) {
		windowstest.Hold(t, store.File("auto-1").Path(), windowstest.OnlyReads)
		require.NoError(t, store.Write(randomSlot("auto", 3, 200), 2))
		assert.Equal(t, map[string]uint64{"auto": 3, "auto-1": 1, "auto-2": 2}, seqs(t, store))

		windowstest.Hold(t, store.File("auto-2").Path(), windowstest.OnlyReads)
		for seq := uint64(4); seq < 6; seq++ {
			require.NoError(t, store.Write(randomSlot("auto", seq, 200), 2))
			assert.Equal(t, map[string]uint64{"auto": seq, "auto-1": 1, "auto-2": 2, "auto-3": seq - 1}, seqs(t, store))
		}
	})
}

func TestAHolderThatBarsWritingIsWaitedForAndHarmsNothing(t *testing.T) {
	for _, sharing := range []windowstest.Sharing{windowstest.OnlyReads, windowstest.Nothing} {
		inBubble(t, func(t *testing.T, store Folder) {
			before := snapshot(t, store)
			release := windowstest.Hold(t, store.File("auto").Path(), sharing)
			err := store.Write(randomSlot("auto", 3, 200), 2)
			require.ErrorIs(t, err, ErrBusy)
			assert.Regexp(t, `auto\.db.*in use by another process.*try again`, err.Error())
			release()
			assert.Equal(t, before, snapshot(t, store))

			time.AfterFunc(durable.Patience/2, windowstest.Hold(t, store.File("auto").Path(), sharing))
			require.NoError(t, store.Write(randomSlot("auto", 3, 200), 2))
			assert.Equal(t, map[string]uint64{"auto": 3, "auto-1": 2, "auto-2": 1}, seqs(t, store))
		})
	}
}

func TestAHeldLockOrLeftoverStopsNoSave(t *testing.T) {
	inBubble(t, func(t *testing.T, store Folder) {
		leftover := filepath.Join(store.saves(), ".save-new.tmp")
		require.NoError(t, os.WriteFile(leftover, []byte("half a slot"), 0o600))
		release := windowstest.Hold(t, leftover, windowstest.Nothing)
		windowstest.Hold(t, filepath.Join(store.saves(), ".save.lock"), windowstest.OnlyReads)
		require.NoError(t, store.Write(randomSlot("auto", 3, 200), 2))
		release()
		require.NoError(t, store.Write(randomSlot("auto", 4, 200), 2))
		assert.Len(t, snapshot(t, store), 3)
	})
}

func TestOurOwnReaderHoldsUpNoRotation(t *testing.T) {
	inBubble(t, func(t *testing.T, store Folder) {
		require.NoError(t, store.File("auto-1").view(func(*view) error {
			start := time.Now()
			require.NoError(t, store.Write(randomSlot("auto", 3, 200), 2))
			assert.Equal(t, map[string]uint64{"auto": 3, "auto-1": 2, "auto-2": 1}, seqs(t, store))
			assert.Zero(t, time.Since(start), "it waited")
			return nil
		}))
	})
}

func TestSlotsAdmitNoStranger(t *testing.T) {
	inBubble(t, func(t *testing.T, store Folder) {
		for name := range snapshot(t, store) {
			assert.Empty(t, windowstest.Strangers(t, filepath.Join(store.saves(), name)), name)
		}
	})
}
