package launch

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/valid"
)

func TestEachSystemHasItsFolder(t *testing.T) {
	home, local, xdg := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("LOCALAPPDATA", local)
	t.Setenv("XDG_DATA_HOME", xdg)
	folder := func(system string) string {
		dir, err := userFolder(system)
		require.NoError(t, err, system)
		return dir
	}
	assert.Equal(t, local, folder("windows"))
	assert.Equal(t, filepath.Join(home, "Library", "Application Support"), folder("darwin"))
	assert.Equal(t, xdg, folder("linux"))
	t.Setenv("XDG_DATA_HOME", "relative")
	assert.Equal(t, filepath.Join(home, ".local", "share"), folder("linux"))

	t.Setenv("REPRISE_GAMES", "")
	dir, err := Dir("arena")
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(folder(runtime.GOOS), "reprise", "arena"), dir)

	_, err = userFolder("android")
	assert.ErrorContains(t, err, "getFilesDir")
}

func TestDirNeverDependsOnTheWorkingFolder(t *testing.T) {
	for _, value := range []string{"", "."} {
		for _, variable := range []string{"HOME", "LOCALAPPDATA", "XDG_DATA_HOME", "REPRISE_GAMES"} {
			t.Setenv(variable, value)
		}
		_, err := Dir("arena")
		assert.ErrorContains(t, err, "set it to a full path")
	}
	_, err := Dir("")
	assert.ErrorContains(t, err, "Game.Name")
}

func TestFolderNamesNeverChange(t *testing.T) {
	for game, want := range map[string]string{
		"arena":        "arena",
		"deep-sea_2":   "deep-sea_2",
		"Arena":        "arena+77d7cd99073b",
		"My Game!":     "my-game+18badd00d57e",
		"nul":          "nul+99e624275901",
		"倉庫番":          "game+395a144e1688",
		"../../.steam": "steam+11ef0189daa2",
	} {
		assert.Equal(t, want, folderName(game))
	}
}

func TestANameStaysText(t *testing.T) {
	long := strings.Repeat("a", 300)
	seen := map[string]string{}
	for _, game := range []string{
		".", "..", "a/b", `a\b`, "a-b", "a--b", "a b", "A-B", "a-b.", "a-b ", "-a-b", "/a/b", `C:\a`, "a:b", "con", "CON", "con.txt", "com1", "~",
		"$HOME", "%TEMP%", "a\x00b", "a\nb", "\xff", "\xfe", "\u00e9", "e\u0301", long, long + "b", folderName("a b"),
	} {
		name := folderName(game)
		assert.Regexp(t, `^[a-z0-9_][a-z0-9_+-]{0,52}$`, name, "%q", game)
		assert.False(t, valid.IsDevice(name))
		assert.NotContains(t, seen, name, "%q", game)
		seen[name] = game
	}
}
