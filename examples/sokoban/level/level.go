// Package level reads Sokoban levels from the text files that people share,
// ships a few of its own, and solves small ones.
//
// A level is a run of rows made of these cells:
//
//	#  wall       @  player    +  player on a goal
//	.  goal       $  box       *  box on a goal
//
// Floor is a space, '-' or '_'. Rows may be run-length encoded ("4#|#@$.#").
// Any other line is a title or a comment. A level that cannot be played is an
// error that names the file and line; none is ever skipped.
package level

import (
	_ "embed" // for the built-in levels
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 64 << 20 // bytes of text in one file
	maxSide     = 256      // rows or columns in one level
	maxCells    = 64 << 20 // in one file, once run lengths are expanded
)

// Level is one playable board.
type Level struct {
	// Name is the file's name without its extension, followed by /1, /2 and
	// so on if the file holds several levels.
	Name string
	// Title is what the file calls the level. It may be empty.
	Title string
	// Rows hold only "#@+$*." and spaces, indented as in the file, with no
	// trailing spaces.
	Rows []string
}

//go:embed warehouse.sok
var warehouse string

// Builtin returns the levels that come with the game, easiest first.
func Builtin() []Level {
	levels, err := parse("warehouse.sok", warehouse)
	if err != nil {
		panic(err) // the tests read the same text
	}
	return levels
}

// Load reads a file, or the .sok, .xsb and .txt files of a folder in natural
// order (2 before 10). In a folder, hidden files and files of prose alone, such
// as a README.txt, are passed over. Load returns at least one level, or an error.
func Load(path string) ([]Level, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	read := readFile
	if info.IsDir() {
		read = readFolder
	}
	levels, err := read(path)
	if err == nil && len(levels) == 0 {
		err = fmt.Errorf("%s: no level found: give a .sok, .xsb or .txt file with rows such as #@$.#, or a folder of them", path)
	}
	return levels, err
}

func readFolder(dir string) ([]Level, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		known := slices.Contains([]string{".sok", ".xsb", ".txt"}, strings.ToLower(filepath.Ext(e.Name())))
		return !known || e.IsDir() || strings.HasPrefix(e.Name(), ".")
	})
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int {
		return strings.Compare(naturalKey(stem(a.Name())), naturalKey(stem(b.Name())))
	})

	var all []Level
	var problems []error
	owners := map[string]string{} // the file behind each level's name
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		levels, err := readFile(path)
		problems = append(problems, err)
		if len(levels) == 0 {
			continue
		}
		name := levels[0].Name
		if owner, taken := owners[name]; taken {
			problems = append(problems, fmt.Errorf("%s and %s both give a level the name %q: rename one of the files", owner, path, name))
		}
		owners[name] = path
		all = append(all, levels...)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return all, nil
}

func readFile(path string) ([]Level, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s: the file is over %d MiB: split it", path, maxFileSize>>20)
	}
	return parse(path, string(text))
}

func stem(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

var number = regexp.MustCompile(`[0-9]+`)

// naturalKey pads numbers, so that they sort by value, and ignores case.
func naturalKey(name string) string {
	return number.ReplaceAllStringFunc(strings.ToLower(name), func(digits string) string {
		return fmt.Sprintf("%020s", digits)
	})
}
