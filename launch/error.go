package launch

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/reprise/reprise/internal/durable"
)

const (
	errorFile = "error.txt"
	maxShown  = 1000 // characters of an error in a dialog
)

// ShowError tells the player why the game cannot go on, unless standard error
// leads to somebody who would read it there. It shows the system's dialog, and
// writes the whole text to error.txt in [Dir]. Print the error as well, and exit.
//
// On Windows it waits until the dialog is closed, for at most ten minutes.
// Elsewhere the dialog outlives the process.
func ShowError(game string, err error) {
	if err == nil || stderrIsRead() {
		return
	}
	// No dialog takes text for a flag or for markup once its first line is plain.
	text := "The game cannot go on.\n\n" + plain(err.Error())
	if path, ok := keep(game, err); ok {
		text += "\n\nThis is also in " + plain(path)
	}
	showDialog(plain(game), text)
}

// keep writes an error to a file, which a player can send.
func keep(game string, cause error) (path string, ok bool) {
	dir, err := Dir(game)
	if err != nil || durable.MkdirAll(dir) != nil {
		return "", false
	}
	path = filepath.Join(dir, errorFile)
	return path, durable.WriteFile(path, fmt.Appendf(nil, "%s\n%v\n", time.Now().Format(time.RFC3339), cause)) == nil
}

// plain cuts text to what fits a dialog, and replaces the characters that would act on it.
func plain(text string) string {
	if runes := []rune(text); len(runes) > maxShown {
		text = string(runes[:maxShown]) + "…"
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
