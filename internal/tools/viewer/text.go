package viewer

import "strings"

// How many bytes of a value the page gets.
const (
	shortText = 240  // in a row of a list
	longText  = 4000 // where it is read on its own
)

// clip cuts text to about limit bytes. Payloads and state travel to the page as
// such text, and never as JSON values, which JavaScript would round.
func clip[T ~string | ~[]byte](text T, limit int) string {
	if len(text) <= limit {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:limit]), "") + "…"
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
