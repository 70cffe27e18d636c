package viewer

import (
	"slices"
	"sort"
	"time"
)

// maxMarks is how many marks of one kind are kept apart. Past it, the closest
// merge, so one that stands alone is never lost.
const maxMarks = 10_000

type moment struct {
	seq  uint64
	time time.Duration
}

func (m moment) on(a axis) int64 { return a.of(m.seq, m.time) }

// mark is an event, or a stretch of the session in which something held.
type mark struct {
	label    string
	from, to moment
	more     int // how many others were merged into it
}

// track is the marks of one kind, in order. They do not overlap.
type track struct {
	marks []mark
	open  *mark // one that has not ended
	gap   int64 // marks within so many seqs have been merged
}

func (t *track) point(at moment, label string) {
	t.add(mark{label: clip(label, shortText), from: at, to: at})
}

// hold starts a mark or ends it. Doing either twice changes nothing.
func (t *track) hold(at moment, holds bool, label string) {
	switch {
	case holds && t.open == nil:
		t.open = &mark{label: clip(label, shortText), from: at}
	case !holds && t.open != nil:
		t.open.to = at
		t.add(*t.open)
		t.open = nil
	}
}

func (t *track) add(m mark) {
	if t.marks = append(t.marks, m); len(t.marks) <= maxMarks {
		return
	}
	for t.marks = merge(t.marks, bySeq, t.gap); len(t.marks) > maxMarks/2; {
		t.gap = 2*t.gap + 1
		t.marks = merge(t.marks, bySeq, t.gap)
	}
}

// labelAt returns the label of the last mark that starts at or before seq.
func (t *track) labelAt(seq uint64) string {
	if t.open != nil && t.open.from.seq <= seq {
		return t.open.label
	}
	if n := sort.Search(len(t.marks), func(i int) bool { return t.marks[i].from.seq > seq }); n > 0 {
		return t.marks[n-1].label
	}
	return ""
}

// all returns a copy of the marks. One that has not ended reaches to now.
func (t *track) all(now moment) []mark {
	found := slices.Clone(t.marks)
	if t.open != nil {
		found = append(found, mark{label: t.open.label, from: t.open.from, to: now})
	}
	return found
}

// within returns those that reach into a stretch.
func (t *track) within(part stretch, now moment) []mark {
	return slices.DeleteFunc(t.all(now), func(m mark) bool { return m.to.on(part.axis) < part.from || m.from.on(part.axis) > part.to })
}

// merge joins, in place, each run of marks that fits within width on an axis.
func merge(marks []mark, a axis, width int64) []mark {
	kept := marks[:0]
	for _, m := range marks {
		if last := len(kept) - 1; last >= 0 && m.to.on(a)-kept[last].from.on(a) < width {
			kept[last].to, kept[last].more = m.to, kept[last].more+m.more+1
		} else {
			kept = append(kept, m)
		}
	}
	return kept
}
