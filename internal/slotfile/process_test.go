//go:build !js

package slotfile

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/state"
)

// TestMain lets the test binary stand in for a game that saves.
func TestMain(m *testing.M) {
	role := os.Getenv("SAVESTORE_ROLE")
	if role == "" {
		os.Exit(m.Run())
	}
	if err := roles[role](Folder(os.Args[1])); err != nil {
		fmt.Println(err)
	}
}

func child(role string, store Folder) *exec.Cmd {
	cmd := exec.Command(os.Args[0], string(store))
	cmd.Env = append(os.Environ(), "SAVESTORE_ROLE="+role, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// numbered returns save number n. Saves differ in a third of their records.
func numbered(n uint64) *state.Slot {
	slot := randomSlot("auto", 1, 500)
	slot.Meta.Seq = n
	for i := 0; i < len(slot.Records); i += 3 {
		slot.Records[i].State = strconv.AppendUint(nil, n, 10)
	}
	return slot
}

var roles = map[string]func(Folder) error{"saver": keepSaving}

func keepSaving(store Folder) error {
	meta, _ := store.File("auto").Meta() // there is none at first
	for n := meta.Seq + 1; ; n++ {
		if err := store.Write(numbered(n), int(n%3/2)*2); err != nil {
			return err
		}
		fmt.Println(n)
	}
}

func TestKilledSaveLeavesAWholeSlot(t *testing.T) {
	kills := 25
	if os.Getenv("REPRISE_SOAK") != "" {
		kills = 1000
	}
	store, rng := Folder(t.TempDir()), rand.New(rand.NewPCG(9, 9))
	for range kills {
		saver := child("saver", store)
		out, err := saver.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, saver.Start())
		lines := bufio.NewScanner(out)
		require.True(t, lines.Scan())
		time.Sleep(time.Duration(rng.IntN(8000)) * time.Microsecond)
		require.NoError(t, saver.Process.Kill())
		last := lines.Text()
		for lines.Scan() {
			last = lines.Text()
		}
		require.Error(t, saver.Wait())
		acknowledged, err := strconv.ParseUint(last, 10, 64)
		require.NoError(t, err)

		found := seqs(t, store)
		require.Contains(t, []uint64{acknowledged, acknowledged + 1}, found["auto"])
		for name, n := range found {
			want := numbered(n)
			want.Meta.Slot = name
			requireHolds(t, store, want)
		}
	}
	assert.LessOrEqual(t, len(snapshot(t, store)), 9, "three slots, three temporary files, and on Windows those as they are removed")
}
