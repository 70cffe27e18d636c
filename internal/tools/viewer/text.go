package viewer

import (
	"strings"
	"unicode/utf8"
)

// How many bytes of a value the page gets.
const (
	shortText = 240     // in a row of a list
	longText  = 4000    // where it is read on its own
	wholeText = 1 << 20 // where the user has asked for all of it

	// leadIn is how many bytes two values are shown with from before the place where they part.
	leadIn = 12
)

// clip cuts text to about limit bytes. Payloads and state travel to the page as
// such text, and never as JSON values, which JavaScript would round.
func clip[T ~string | ~[]byte](text T, limit int) string {
	if len(text) <= limit {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:limit]), "") + "…"
}

// clipPair is clip for two JSON values that differ. If that place might be cut off, here or
// by the width of a row, they start just before it.
func clipPair(a, b []byte, limit int) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same <= 2*leadIn || limit > shortText && max(len(a), len(b)) <= limit {
		return clip(a, limit), clip(b, limit)
	}
	start := same - leadIn
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	return "…" + clip(a[start:], limit), "…" + clip(b[start:], limit)
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return clip(err.Error(), longText)
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(strings.TrimSpace(part)))
}
