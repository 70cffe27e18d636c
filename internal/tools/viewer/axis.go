package viewer

import (
	"cmp"
	"time"
)

// axis is what the timeline is drawn along. The page measures time in seconds,
// and this package in nanoseconds.
type axis int

const (
	byTime axis = iota
	bySeq
	axisCount
)

// of returns where a message lies on the axis.
func (a axis) of(seq uint64, at time.Duration) int64 {
	if a == bySeq {
		return int64(seq)
	}
	return int64(at)
}

// unit is how many of this package's units make one of the page's.
func (a axis) unit() float64 {
	if a == bySeq {
		return 1
	}
	return float64(time.Second)
}

// stretch is a part of a session.
type stretch struct {
	axis        axis
	from, to    int64  // on the axis, inclusive
	first, last uint64 // the seqs that lie between them
}

// stretch reads the part that a request asks about, which is by default all.
func (s *session) stretch(r *request) (stretch, error) {
	info := s.log.Info()
	a := byTime
	if r.text("axis") == "seq" {
		a = bySeq
	}
	start, end := a.of(info.FirstSeq, info.Start), a.of(info.LastSeq, info.End)
	part := stretch{a, start, max(start, end), info.FirstSeq, info.LastSeq}
	if from, to := r.number("from")*a.unit(), r.number("to")*a.unit(); to > from {
		within := func(at float64) int64 { return int64(max(float64(part.from), min(float64(part.to), at))) }
		part.from, part.to = within(from), within(to+0.5)
	}
	if a == bySeq {
		part.first, part.last = uint64(part.from), min(info.LastSeq, uint64(part.to))
		return part, nil
	}
	var errFirst, errLast error
	if part.from > start {
		part.first, errFirst = s.log.SeqAt(time.Duration(part.from - 1))
		part.first++
	}
	if part.to < end {
		part.last, errLast = s.log.SeqAt(time.Duration(part.to))
	}
	return part, cmp.Or(errFirst, errLast)
}

// messages counts the seqs in the stretch.
func (p stretch) messages() uint64 { return max(p.last+1, p.first) - p.first }
