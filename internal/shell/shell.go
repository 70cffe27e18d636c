// Package shell writes the commands that messages suggest, so that they can be pasted.
package shell

import (
	"runtime"
	"strings"
)

// Quote makes text one word for this system's shell: cmd.exe on Windows, and a POSIX shell elsewhere.
func Quote(text string) string {
	if runtime.GOOS == "windows" {
		return quoteForCmd(text)
	}
	if isPlain(text, "./:@+-") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// isPlain reports whether text is made of ASCII letters, digits, underscores and some marks.
func isPlain(text, marks string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"+marks) == ""
}

// quoteForCmd gets text past two readers: cmd.exe, and then the program, which splits
// its own command line, and takes a backslash for an escape only before a quote.
func quoteForCmd(text string) string {
	if isPlain(text, `./:+\-`) {
		return text
	}
	quoted, backslashes := `"`, ""
	for _, c := range strings.Split(text, "") {
		switch c {
		case `"`:
			quoted += backslashes + `\"`
		case `%`:
			quoted += backslashes + `"%"` // with a quote in it, what is between two % names no variable
		default:
			quoted += c
		}
		if backslashes += c; c != `\` {
			backslashes = ""
		}
	}
	if quoted += backslashes + `"`; strings.ContainsAny(text, `"%`) { // quotes do not hide these from cmd.exe, but carets do
		for _, special := range strings.Split(`^"%&|<>()`, "") {
			quoted = strings.ReplaceAll(quoted, special, "^"+special)
		}
	}
	return quoted
}
