package level_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/reprise/reprise/examples/sokoban/level"
)

const (
	hall   = "#####\n#@$.#\n#####\n"
	ragged = "  ####\n###  #\n#@$ .#\n######\n"
)

func rowsOf(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func folderOf(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func load(t *testing.T, text string) ([]level.Level, error) {
	return level.Load(filepath.Join(folderOf(t, map[string]string{"set.sok": text}), "set.sok"))
}

func TestFilesAsPeopleSaveThemGiveTheSameRows(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(ragged)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":               ragged,
		"CRLF":                strings.ReplaceAll(ragged, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(ragged, "\n", "\r"),
		"BOM":                 "\ufeff" + ragged,
		"UTF-16":              utf16,
		"no last line break":  strings.TrimSpace("x\n" + ragged),
		"trailing spaces":     strings.ReplaceAll(ragged, "\n", " \t\n"),
		"dash floors":         strings.ReplaceAll(ragged, " ", "-"),
		"underscore floors":   strings.ReplaceAll(ragged, " ", "_"),
		"no-break spaces":     strings.ReplaceAll(ragged, " ", "\u00a0"),
		"run lengths":         "2-4#|3#2-#|#@$-.#|3(2#)",
		"title with a hash":   "Level #1\n" + ragged,
		"number with a hash":  "#1\n" + ragged,
		"hash comment":        "# made in 2026\n" + ragged + "# the end\n",
		"framed comment":      "# My levels #\n\n" + ragged,
		"commented-out row":   "; #####\n" + ragged + ";#@$.#\n",
		"rule":                "##########\n\n" + ragged + "\n----------\n",
		"fields":              ragged + "Title: Step\nAuthor: Ada\n",
		"diagram in comments": ragged + "Comment:\n###\n#@#\n###\nComment-End:\n",
		"Latin-1 title":       "; Entrep\xf4t\n" + ragged,
		"end-of-file mark":    ragged + "\x1a",
	} {
		t.Run(name, func(t *testing.T) {
			levels, err := load(t, text)
			require.NoError(t, err)
			require.Len(t, levels, 1)
			assert.Equal(t, "set", levels[0].Name)
			assert.Equal(t, rowsOf(ragged), levels[0].Rows)
		})
	}
}

func TestSeveralLevelsAreNumberedAndTitled(t *testing.T) {
	for name, text := range map[string]string{
		"remarks above": "My set\n\n; One\n\n" + hall + "\n; Two\n\n" + ragged,
		"remarks below": hall + "; One\n\n" + ragged + "; Two\n",
		"fields above":  "Title: One\n" + hall + "Title: Two\nAuthor: Ada\n" + ragged,
		"fields below":  "Title: My set\n\n" + hall + "Title: One\n\n" + ragged + "Title: Two\n",
		"no blank line": "'One'\n" + hall + "'Two'\n" + ragged,
	} {
		t.Run(name, func(t *testing.T) {
			levels, err := load(t, text)
			require.NoError(t, err)
			assert.Equal(t, []level.Level{
				{Name: "set/1", Title: "One", Rows: rowsOf(hall)},
				{Name: "set/2", Title: "Two", Rows: rowsOf(ragged)},
			}, levels)
		})
	}
}

func TestBrokenLevelsNameFileAndLine(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"no player":       {"; a\n#####\n# $.#\n#####\n", "set.sok:2: the level that starts here has no player"},
		"two players":     {"#####\n#@$.#\n#@  #\n#####\n", "set.sok:3: column 2 is a second player"},
		"too few goals":   {"######\n#@$$.#\n######\n", "set.sok:1: the level that starts here needs as many boxes as goals"},
		"gap in the wall": {"#####\n#@$.#\n## ##\n", "set.sok:3: the level is not enclosed"},
		"walled-off box":  {"######\n#@.#$#\n######\n", "set.sok:2: the $ in column 5 is walled off"},
		"stray letter":    {"######\n#@$x.#\n######\n", "set.sok:2: column 4 is 'x'"},
		"tab":             {"######\n#@$\t.#\n######\n", "set.sok:2: column 4 is a tab"},
		"second is bad":   {hall + "\r\n#####\r\n#@$ #\r\n#####\r\n", "set.sok:5: "},
		"huge run":        {"99999999999999999999#|#@$.#|5#", "set.sok:1: the level is over 256 cells"},
		"nested runs":     {"200(200(200(200#)))|#@$.#|5#", "set.sok:1: the level is over 256 cells"},
		"binary":          {"\x00\x01\x02", "set.sok: the file has NUL bytes"},
		"empty":           {"", "set.sok: no level found"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, c.text)
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestFolderIsReadInNaturalOrder(t *testing.T) {
	levels, err := level.Load(folderOf(t, map[string]string{
		"10.txt": hall, "2.XSB": hall, "set.sok": hall + "\n" + ragged,
		"README.txt": "Levels for a rainy day.\n", "notes.md": "#@#", "._2.xsb": "\x00\x05",
	}))
	require.NoError(t, err)
	var names []string
	for _, l := range levels {
		names = append(names, l.Name)
	}
	assert.Equal(t, []string{"2", "10", "set/1", "set/2"}, names)
}

func TestFolderReportsEveryProblem(t *testing.T) {
	_, err := level.Load(folderOf(t, map[string]string{"a.sok": hall, "a.txt": hall, "b.sok": "#####\n#@$ #\n#####\n"}))
	assert.ErrorContains(t, err, `both give a level the name "a"`)
	assert.ErrorContains(t, err, "b.sok:1: ")
}

func TestBuiltinLevelsAreSolvableAndGrowLonger(t *testing.T) {
	shortest := 1
	for _, l := range level.Builtin() {
		moves, ok := level.Solve(l.Rows)
		require.True(t, ok, l.Name)
		assert.NotEmpty(t, l.Title)
		assert.GreaterOrEqual(t, len(moves), shortest, l.Name)
		shortest = len(moves)
	}
}

func TestSolveKnowsWhenThereIsNothingToDo(t *testing.T) {
	moves, ok := level.Solve(rowsOf("####\n#@*#\n####\n"))
	assert.True(t, ok)
	assert.Empty(t, moves)

	_, ok = level.Solve(rowsOf("#####\n#$@.#\n#####\n"))
	assert.False(t, ok, "the box is in a corner")
	_, ok = level.Solve([]string{"not a level"})
	assert.False(t, ok)
}

func FuzzLoad(f *testing.F) {
	f.Add("; One\n" + hall + "\nTitle: Two\n" + ragged)
	f.Add("2-4#|3#2-#|#@$-.#|3(2#)")
	f.Fuzz(func(t *testing.T, text string) {
		levels, _ := load(t, text)
		for _, l := range levels {
			for _, row := range l.Rows {
				require.Regexp(t, `^([#@+$*. ]*[#@+$*.])?$`, row)
			}
		}
	})
}
