package viewer

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/replay"
)

// A plot of more than maxPoints is cut into plotColumns along each axis, and
// keeps the lowest, the highest and the last point of each.
const (
	maxPoints   = 6000
	plotColumns = 500
)

// point is a seq, a time in seconds and a value.
type point [3]float64

// plot collects the values of a numeric field in bounded memory.
type plot struct {
	Points  []point `json:"points"`
	Thinned bool    `json:"thinned"`

	started bool
	start   point
	column  [2]float64 // its width in seqs and in seconds
}

func newPlot(part stretch, info eventlog.Info) plot {
	seconds := (info.End - info.Start).Seconds()
	if part.axis == byTime {
		seconds = float64(part.to-part.from) / byTime.unit()
	}
	return plot{
		Points: []point{},
		start:  point{float64(part.first), info.Start.Seconds()},
		column: [2]float64{float64(part.messages()+1) / plotColumns, max(seconds, 1e-9) / plotColumns},
	}
}

func (p *plot) add(c replay.Change) {
	if !p.started {
		p.started = true
		p.put(p.start[0], p.start[1], c.From)
	}
	p.put(float64(c.Seq), c.Time.Seconds(), c.To)
}

// put ignores a value that is not a number.
func (p *plot) put(seq, seconds float64, text json.RawMessage) {
	if len(text) == 0 || text[0] != '-' && (text[0] < '0' || text[0] > '9') {
		return
	}
	if value, err := strconv.ParseFloat(string(text), 64); err == nil {
		p.Points = append(p.Points, point{seq, seconds, value})
	}
	if len(p.Points) > maxPoints {
		p.thin()
	}
}

func (p *plot) thin() {
	columnOf := func(at point) [2]int { return [2]int{int(at[0] / p.column[0]), int(at[1] / p.column[1])} }
	kept := make([]point, 0, maxPoints+1)
	for rest := p.Points; len(rest) > 0; {
		n, lowest, highest := 0, 0, 0
		for column := columnOf(rest[0]); n < len(rest) && columnOf(rest[n]) == column; n++ {
			if rest[n][2] < rest[lowest][2] {
				lowest = n
			}
			if rest[n][2] > rest[highest][2] {
				highest = n
			}
		}
		for _, i := range slices.Compact([]int{min(lowest, highest), max(lowest, highest), n - 1}) {
			kept = append(kept, rest[i])
		}
		rest = rest[n:]
	}
	p.Points, p.Thinned = kept, true
}
