// Package shell writes the commands that messages suggest, so that they can be pasted.
package shell

import (
	"regexp"
	"runtime"
	"strings"
)

// Quote makes text one word for this system's shell: cmd.exe on Windows, and a POSIX shell elsewhere.
func Quote(text string) string {
	if runtime.GOOS == "windows" {
		return quoteForCmd(text)
	}
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var (
	plainWord   = regexp.MustCompile(`^[\w./:@+-]+$`)
	plainForCmd = regexp.MustCompile(`^[\w./:+\\-]+$`)

	beforeQuote   = regexp.MustCompile(`(\\*)(["%]|$)`)
	inQuotes      = strings.NewReplacer(`"`, `\"`, `%`, `"%"`) // with a quote in it, what is between two % names no variable
	specialForCmd = regexp.MustCompile(`["%^&|<>()]`)
)

// quoteForCmd gets text past two readers: cmd.exe, and then the program, which splits
// its own command line, and takes a backslash for an escape only before a quote.
func quoteForCmd(text string) string {
	if plainForCmd.MatchString(text) {
		return text
	}
	quoted := `"` + inQuotes.Replace(beforeQuote.ReplaceAllString(text, "$1$1$2")) + `"`
	if strings.ContainsAny(text, `"%`) { // quotes do not hide these from cmd.exe, but carets do
		return specialForCmd.ReplaceAllString(quoted, "^$0")
	}
	return quoted
}
