package cmdline

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text makes text from a log, a save or a player safe to print on one line of
// a terminal, by writing control characters as escapes.
func Text(text string) string {
	var b strings.Builder
	for {
		i := strings.IndexFunc(text, isUnsafe)
		if i < 0 && b.Len() == 0 {
			return text
		} else if i < 0 {
			return b.String() + text
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		b.WriteString(text[:i])
		if text = text[i+size:]; r != utf8.RuneError {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
}

// isUnsafe reports whether a terminal could act on r. Bytes that are not UTF-8
// read as the replacement character.
func isUnsafe(r rune) bool {
	return (r < ' ' || r > '~') && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == utf8.RuneError)
}

// Lines is [Text] for text whose line breaks are meant.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Text(line)
	}
	return strings.Join(lines, "\n")
}
