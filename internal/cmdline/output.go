package cmdline

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// AddJSONFlag gives root and every command below it the flag --json.
func AddJSONFlag(root *cobra.Command) {
	root.PersistentFlags().Bool("json", false, "print only JSON on standard output")
}

// WantsJSON reports whether --json was given.
func WantsJSON(cmd *cobra.Command) bool {
	on, _ := cmd.Flags().GetBool("json")
	return on
}

// PrintJSON writes v as one line of JSON.
func PrintJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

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

// Clock writes a time on the logged clock as 00:03:11.250.
func Clock(d time.Duration) string {
	ms := d.Milliseconds()
	return fmt.Sprintf("%02d:%02d:%02d.%03d", ms/3_600_000, ms/60_000%60, ms/1000%60, ms%1000)
}
