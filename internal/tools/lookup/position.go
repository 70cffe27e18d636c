// Package lookup finds in a log what a person has named: a position or a
// component. The commands and the viewer share it.
package lookup

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/replay"
)

// clockTime matches 3:11, 03:11.250 and 00:03:11.250.
var clockTime = regexp.MustCompile(`^(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)$`)

// Position returns the seq that a person's words stand for: a seq, "start",
// "end", or a time on the session's clock such as 90s, 3m11s or 00:03:11.250.
// A time stands for the last step at or before it, or for the first step if there is
// none. It must be 0 or lie within the session. A seq is returned as it is, since it
// may lie in a parent session.
func Position(l *replay.Log, text string) (uint64, error) {
	info := l.Info()
	if at, slack, ok := parseTime(strings.ToLower(strings.TrimSpace(text))); ok && at != 0 && (at > info.End || at+slack < info.Start) {
		return 0, fmt.Errorf("%s is %w: %s reaches from %s to %s", cmdline.Clock(at), replay.ErrOutside, l.Path(), cmdline.Clock(info.Start), cmdline.Clock(info.End))
	}
	return nearest(l, text)
}

// nearest is [Position], but takes a time outside the session for one of its ends.
func nearest(l *replay.Log, text string) (uint64, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if seq, err := strconv.ParseUint(text, 10, 64); err == nil {
		return seq, nil
	}
	switch text {
	case "start":
		return l.Info().FirstSeq, nil
	case "end":
		return l.Info().LastSeq, nil
	}
	at, slack, ok := parseTime(text)
	if !ok {
		return 0, fmt.Errorf("%.80q is not a position: give a seq such as 4812, a time such as 90s or 00:03:11.250, start or end", text)
	}
	seq, err := l.SeqAt(at + slack)
	return max(seq, l.Info().FirstSeq), err
}

// Range returns the seqs between two positions, inclusive. An empty position
// gives 0, an open end. A time in from stands for the first step at or after it.
// A range may reach past the session.
func Range(l *replay.Log, from, to string) (first, last uint64, err error) {
	if at, _, ok := parseTime(from); ok {
		first, err = l.SeqAt(at - 1)
		first++
	} else if from != "" {
		first, err = Position(l, from)
	}
	if err == nil && to != "" {
		last, err = nearest(l, to)
	}
	if err == nil && to != "" && last < max(first, 1) {
		err = fmt.Errorf("nothing lies from %.80s to %.80s: the end is before the start", cmp.Or(from, "the start"), to)
	}
	return first, last, err
}

// parseTime reads a time on the logged clock. If the time looks like one that a
// tool has rounded down, slack is the most that the rounding can have taken off.
// A bare number is a seq, and not a time.
func parseTime(text string) (at, slack time.Duration, ok bool) {
	if parts := clockTime.FindStringSubmatch(text); parts != nil {
		text = cmp.Or(parts[1], "0") + "h" + parts[2] + "m" + parts[3] + "s"
		// Tools round times down to milliseconds. A time copied from their
		// output must still find the step that it was printed beside.
		if _, fraction, _ := strings.Cut(parts[3], "."); len(fraction) == 3 {
			slack = time.Millisecond - 1
		}
	}
	at, err := time.ParseDuration(text)
	return at, slack, err == nil && at >= 0 && text != "0"
}
