//go:build unix

package slotfile

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func init() {
	roles["full disk"] = func(store Folder) error {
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
		return tryToSave(store)
	}
	roles["read-only folder"] = func(store Folder) error {
		if os.Geteuid() == 0 { // who may write anywhere
			if err := syscall.Setuid(65534); err != nil {
				return err
			}
		}
		return tryToSave(store)
	}
}

func tryToSave(store Folder) error {
	_, err := store.File("auto").Read()
	fmt.Println("read:", err)
	fmt.Println("in place:", store.Write(randomSlot("auto", 2, 2000), 0))
	fmt.Println("rotating:", store.Write(randomSlot("auto", 2, 2000), 2))
	fmt.Println("new:", store.Write(randomSlot("new", 2, 2000), 0))
	return nil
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
