package replay

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/cmdline"
)

const (
	maxShownValue = 120 // characters
	// shownLeadIn is how many bytes are shown before the first that differs.
	shownLeadIn = 16
)

// ShowValue returns JSON as tools print it for people: short, on one line and
// safe for a terminal. Nil is "absent".
func ShowValue(value json.RawMessage) string {
	if value == nil {
		return "absent"
	}
	return Clip(string(value[:min(len(value), 4*maxShownValue+1)]))
}

// Clip makes text short, and safe for one line of a terminal.
func Clip(text string) string {
	if utf8.RuneCountInString(text) > maxShownValue {
		text = fmt.Sprintf("%.*s…", maxShownValue, text)
	}
	return cmdline.Text(text)
}

// ShowPair is [ShowValue] for two values that differ. If they are too long to be
// shown whole, both start shortly before the place where they part.
func ShowPair(a, b json.RawMessage) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if max(len(a), len(b)) <= maxShownValue || same <= 2*shownLeadIn {
		return ShowValue(a), ShowValue(b)
	}
	start := same - shownLeadIn
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	return "…" + ShowValue(a[start:]), "…" + ShowValue(b[start:])
}
