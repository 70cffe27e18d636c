package cmdline

import (
	"cmp"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"
)

const (
	maxShownValue = 120 // characters
	// shownLeadIn is how many bytes are shown before the first that differs.
	shownLeadIn = 16
)

// Clip is [Text], cut short.
func Clip(text string) string {
	if utf8.RuneCountInString(text) > maxShownValue {
		text = fmt.Sprintf("%.*s…", maxShownValue, text)
	}
	return Text(text)
}

// Value makes JSON safe to print on one line and, unless whole, short. No value is "absent".
func Value(value []byte, whole bool) string {
	switch {
	case len(value) == 0:
		return "absent"
	case whole:
		return Text(string(value))
	}
	return Clip(string(value[:min(len(value), utf8.UTFMax*maxShownValue+1)]))
}

// Pair is [Value] for two values that differ. If they are cut short, both start
// shortly before the place where they part.
func Pair(a, b []byte, whole bool) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if whole || max(len(a), len(b)) <= maxShownValue || same <= 2*shownLeadIn {
		return Value(a, whole), Value(b, whole)
	}
	start := same - shownLeadIn
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	return "…" + Value(a[start:], false), "…" + Value(b[start:], false)
}

// Arrow writes a [Pair] as a change.
func (s Style) Arrow(from, to []byte, whole bool) string {
	one, other := Pair(from, to, whole)
	return s.Red(one) + " → " + s.Green(other)
}

// Scene names a record's scene.
func Scene(scene string) string { return cmp.Or(Clip(scene), "(global)") }

// Count returns "1 step" or "2 steps".
func Count[N int | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.FormatUint(uint64(n), 10) + " " + noun + "s"
}

// Size writes a number of bytes in a unit that suits it.
func Size(bytes int64) string {
	switch {
	case bytes < 10<<10:
		return fmt.Sprintf("%d bytes", bytes)
	case bytes < 10<<20:
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}

// Clock writes a time on the logged clock as 00:03:11.250.
func Clock(d time.Duration) string {
	ms := d.Milliseconds()
	return fmt.Sprintf("%02d:%02d:%02d.%03d", ms/3_600_000, ms/60_000%60, ms/1000%60, ms%1000)
}
