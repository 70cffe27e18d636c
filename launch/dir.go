package launch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/reprise/reprise/internal/valid"
)

// Dir returns the data folder of the game of that name, for the user who runs it. It makes nothing.
//
//	Windows        %LOCALAPPDATA%\reprise\NAME
//	macOS and iOS  ~/Library/Application Support/reprise/NAME
//	Linux          $XDG_DATA_HOME/reprise/NAME, or else ~/.local/share/reprise/NAME
//	a browser      reprise/NAME, in the page's storage
//
// Any text will do for a name. One that is not a plain word is shortened and
// followed by a hash, so "My Game!" has the folder my-game+HASH.
//
// The environment variable REPRISE_GAMES names a folder to use in place of "reprise",
// for a test or a portable install. On Android only the app knows its folder, so Dir
// is otherwise an error there.
func Dir(game string) (string, error) {
	if game == "" {
		return "", errors.New("a game with no name has no folder of its own: set Game.Name")
	}
	games, err := gamesFolder()
	if err != nil {
		return "", fmt.Errorf("cannot find this user's folder for %.80q: %w", game, err)
	}
	return filepath.Join(games, folderName(game)), nil
}

// gamesFolder holds every game's folder. It keeps a game called "steam" or "fonts" out of another program's files.
func gamesFolder() (string, error) {
	if os.Getenv("REPRISE_GAMES") != "" {
		return under("REPRISE_GAMES")
	}
	base, err := userFolder(runtime.GOOS)
	return filepath.Join(base, "reprise"), err
}

// userFolder returns where a system wants a program's data.
func userFolder(system string) (string, error) {
	switch system {
	case "js":
		return "", nil
	case "android":
		return "", errors.New("on Android, the app must pass in Context.getFilesDir()")
	case "windows": // not the roaming folder, which a network copies at each logon, logs and all
		return under("LOCALAPPDATA")
	case "darwin", "ios":
		return under("HOME", "Library", "Application Support")
	}
	if dir, err := under("XDG_DATA_HOME"); err == nil {
		return dir, nil
	}
	return under("HOME", ".local", "share")
}

// under returns a path in the folder that an environment variable names.
func under(variable string, names ...string) (string, error) {
	dir := os.Getenv(variable)
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("the environment variable %s is %.80q: set it to a full path", variable, dir)
	}
	return filepath.Join(dir, filepath.Join(names...)), nil
}

const maxWord = 40

// folderName is the same on every system, needs no quotes in any shell, and tells
// names apart also where a file system ignores letter case. Players' saves are
// found by it, so it must never change.
func folderName(game string) string {
	var word string
	for _, r := range strings.Map(lowerASCII, game) {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '_' {
			word += string(r)
		} else if !strings.HasSuffix(word, "-") {
			word += "-"
		}
		if len(word) > maxWord {
			break
		}
	}
	word = strings.Trim(word[:min(len(word), maxWord)], "-")
	if word == game && !valid.IsDevice(word) {
		return word
	}
	sum := sha256.Sum256([]byte(game))
	if word == "" {
		word = "game"
	}
	return fmt.Sprintf("%s+%x", word, sum[:6])
}

// lowerASCII does not depend on the tables of a Unicode version, as [unicode.ToLower] does.
func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}
