//go:build unix

package slotfile

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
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
	if err := play(role, Folder(os.Args[1])); err != nil {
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

func play(role string, store Folder) error {
	switch role {
	case "saver":
		meta, _ := store.File("auto").Meta() // there is none at first
		for n := meta.Seq + 1; ; n++ {
			if err := store.Write(numbered(n), int(n%3/2)*2); err != nil {
				return err
			}
			fmt.Println(n)
		}
	case "full disk":
		signal.Ignore(syscall.SIGXFSZ)
		info, err := os.Stat(store.File("auto").Path())
		if err != nil {
			return err
		}
		var limit syscall.Rlimit
		if _, err := fmt.Sscan(fmt.Sprint(info.Size()+pageSize, info.Size()+pageSize), &limit.Cur, &limit.Max); err != nil {
			return err
		}
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
			return err
		}
	case "read-only folder":
		if os.Geteuid() == 0 { // who may write anywhere
			if err := syscall.Setuid(65534); err != nil {
				return err
			}
		}
	}
	_, err := store.File("auto").Read()
	fmt.Println("read:", err)
	fmt.Println("in place:", store.Write(randomSlot("auto", 2, 2000), 0))
	fmt.Println("rotating:", store.Write(randomSlot("auto", 2, 2000), 2))
	fmt.Println("new:", store.Write(randomSlot("new", 2, 2000), 0))
	return nil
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
	assert.LessOrEqual(t, len(snapshot(t, store)), 6, "three slots and at most three temporary files")
}

func TestFailingDiskHarmsNoSlot(t *testing.T) {
	for role, cause := range map[string]string{"full disk": "file too large", "read-only folder": "permission denied"} {
		t.Run(role, func(t *testing.T) {
			store := Folder(t.TempDir())
			require.NoError(t, store.Write(numbered(1), 0))
			require.NoError(t, store.Write(numbered(2), 2))
			before := snapshot(t, store)
			if role == "read-only folder" {
				files, _ := filepath.Glob(filepath.Join(store.saves(), "*"))
				for _, path := range append(files, store.saves()) {
					require.NoError(t, os.Chmod(path, 0o555))
				}
				require.NoError(t, os.Chmod(string(store), 0o755))
				require.NoError(t, os.Chmod(filepath.Dir(string(store)), 0o755))
				defer os.Chmod(store.saves(), 0o700) //nolint:errcheck // only so that it can be removed
			}
			out, err := child(role, store).Output()
			require.NoError(t, err)
			assert.Contains(t, string(out), "read: <nil>")
			for _, way := range []string{"in place", "rotating", "new"} {
				assert.Regexp(t, way+`: cannot change .*\.db: .*`+cause, string(out))
			}
			assert.Equal(t, before, snapshot(t, store))
		})
	}
}
