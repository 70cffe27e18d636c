package slotfile

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/valid"
)

const (
	extension       = ".db"
	backupExtension = ".bak"
	profileName     = "profile"

	// maxStem leaves room for a data folder within Windows' 260 characters.
	maxStem = 120
)

// fileName escapes a slot's name so that no two names share a file, also where
// the file system ignores letter case or normalises Unicode. "Day 2" becomes
// "+day%202.db". A long name is cut, and ends with "~" and a hash.
func fileName(slot string) string {
	var stem []byte
	for i, c := range []byte(slot) {
		switch {
		case 'A' <= c && c <= 'Z':
			stem = append(stem, '+', c-'A'+'a')
		case 'a' <= c && c <= 'z' && (i > 0 || !valid.IsDevice(slot)), '0' <= c && c <= '9', c == '-', c == '_':
			stem = append(stem, c)
		default:
			stem = fmt.Appendf(stem, "%%%02x", c)
		}
	}
	if len(stem) > maxStem {
		sum := sha256.Sum256([]byte(slot))
		stem = fmt.Appendf(stem[:maxStem-33], "~%x", sum[:16])
	}
	return string(stem) + extension
}

// slotName undoes [fileName]. It returns "" for a name that was cut, or that
// fileName would not have written.
func slotName(file string) string {
	stem := strings.TrimSuffix(file, extension)
	for c := 'a'; c <= 'z' && strings.Contains(stem, "+"); c++ {
		stem = strings.ReplaceAll(stem, "+"+string(c), string(c-'a'+'A'))
	}
	if slot, err := url.PathUnescape(stem); err == nil && fileName(slot) == file {
		return slot
	}
	return ""
}

func rotatedName(slot string, n int) string { return fmt.Sprintf("%s-%d", slot, n) }

// nameFor returns the slot's name, given the one stored in its file. The two
// differ once the file has been rotated.
func nameFor(file, stored string) string {
	for n := 1; n <= maxKeep && strings.Contains(file, "~") && fileName(stored) != file; n++ {
		if name := rotatedName(stored, n); fileName(name) == file {
			return name
		}
	}
	return stored
}

// locate returns the path of a slot in dir. A file that somebody copied in
// under a name of their own, such as "From Ann.db", is the slot of that name.
func locate(dir, slot string) string {
	path, literal := filepath.Join(dir, fileName(slot)), slot+extension
	if slotName(literal) != "" || filepath.Base(literal) != literal || exists(path) || !exists(filepath.Join(dir, literal)) {
		return path
	}
	entries, _ := os.ReadDir(dir) // for the exact letter case
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == literal }) {
		return filepath.Join(dir, literal)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
