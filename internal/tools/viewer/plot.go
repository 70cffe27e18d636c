package viewer

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/replay"
)

// A plot of more than maxPoints is cut into plotColumns along each axis, and
// keeps the first, the lowest, the highest and the last point of each.
const (
	maxPoints   = 6000
	plotColumns = 500
)

// point is a field's value from one step on, until the next point.
type point struct {
	Seq   uint64   `json:"seq"`
	Time  float64  `json:"time"`
	Value *float64 `json:"value"` // nil if there is none, or it is no number
	Sure  bool     `json:"sure"`  // it is known to hold that long
}

// plot collects the values of a numeric field in bounded memory.
type plot struct {
	Points  []point `json:"points"`
	Thinned bool    `json:"thinned"`

	started bool       // a change has told the value that the first points have
	column  [2]float64 // its width in seqs and in seconds
}

func newPlot(part stretch, info eventlog.Info) plot {
	seconds := (info.End - info.Start).Seconds()
	if part.axis == byTime {
		seconds = float64(part.to-part.from) / byTime.unit()
	}
	return plot{
		Points: []point{},
		column: [2]float64{float64(part.messages()+1) / plotColumns, max(seconds, 1e-9) / plotColumns},
	}
}

// turn notes that the field is more or less sure from a step on.
func (p *plot) turn(seq uint64, at time.Duration, basis replay.Basis) {
	p.at(seq, at).Sure = basis.Exact()
}

// cut notes that nothing is known from some step after the last point on.
func (p *plot) cut() {
	if n := len(p.Points); n > 0 {
		p.Points[n-1].Sure = false
	}
}

func (p *plot) add(c replay.Change) {
	if !p.started {
		p.started = true
		from := numberIn(c.From)
		for i := range p.Points {
			p.Points[i].Value = from
		}
	}
	p.at(c.Seq, c.Time).Value = numberIn(c.To)
}

// at returns the point of the latest step, which begins as a copy of the one before it.
func (p *plot) at(seq uint64, at time.Duration) *point {
	next := point{Sure: true}
	if n := len(p.Points); n > 0 {
		if next = p.Points[n-1]; next.Seq >= seq {
			return &p.Points[n-1]
		}
	}
	if len(p.Points) >= maxPoints {
		p.thin()
	}
	next.Seq, next.Time = seq, at.Seconds()
	p.Points = append(p.Points, next)
	return &p.Points[len(p.Points)-1]
}

func numberIn(text json.RawMessage) *float64 {
	if value, err := strconv.ParseFloat(string(text), 64); err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) {
		return &value
	}
	return nil
}

func (p *plot) thin() {
	columnOf := func(at point) [2]int { return [2]int{int(float64(at.Seq) / p.column[0]), int(at.Time / p.column[1])} }
	kept := make([]point, 0, maxPoints)
	for rest := p.Points; len(rest) > 0; {
		n, lowest, highest, sure := 0, 0, 0, true
		for column := columnOf(rest[0]); n < len(rest) && columnOf(rest[n]) == column; n++ {
			value := rest[n].Value
			if sure = sure && rest[n].Sure && value != nil; value == nil {
				continue
			}
			if rest[lowest].Value == nil || *value < *rest[lowest].Value {
				lowest = n
			}
			if rest[highest].Value == nil || *value > *rest[highest].Value {
				highest = n
			}
		}
		for _, i := range slices.Compact([]int{0, min(lowest, highest), max(lowest, highest), n - 1}) {
			rest[i].Sure = rest[i].Sure && (sure || i == n-1)
			kept = append(kept, rest[i])
		}
		rest = rest[n:]
	}
	p.Points, p.Thinned = kept, true
}
