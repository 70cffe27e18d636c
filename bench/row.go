package main

import (
	"fmt"
	"os"
	"slices"
)

// row is one piece of work, done by Reprise and by a peer.
type row struct {
	name, work string
	unit       unit
	target     float64 // the ratio to reach
	// prepare returns our side and then the peers'. The best peer that is not aside counts for the target.
	prepare func(*trial) []side
}

func (r row) String() string { return r.name }

// side is one way to do a row's work. Each call of sample does it once, checks
// the outcome, and returns the figure in the row's unit.
type side struct {
	name   string
	sample func(*trial) float64
	aside  bool // it does less or is tuned by hand, so it is shown with no target
}

func ours(sample func(*trial) float64) side               { return peer("Reprise", sample) }
func peer(name string, sample func(*trial) float64) side  { return side{name, sample, false} }
func aside(name string, sample func(*trial) float64) side { return side{name, sample, true} }

type unit string

const (
	perSecond    unit = "msg/s" // the only one of which more is better
	milliseconds unit = "ms"
	microseconds unit = "µs"
	bytesEach    unit = "B"
)

// result holds the median of each of a row's sides: ours, the best peer's, and then the others'.
type result struct {
	row
	sides   []string
	medians []float64
}

// lead returns how many times better than side i ours is.
func (r result) lead(i int) float64 {
	if r.unit == perSecond {
		return r.medians[0] / r.medians[i]
	}
	return r.medians[i] / r.medians[0]
}

func (r result) missed() bool { return r.lead(1) < r.target }

// measure takes the sides in turn, so that a drift in the computer's speed
// reaches them all, and begins each round with another one.
func (r row) measure(quick bool) []result {
	if r.onSlowDisk() && !diskIsSlow {
		return r.measureOnSlowDisk(quick)
	}
	t := &trial{quick: quick}
	defer t.close()
	sides := r.prepare(t)
	samples := make([][]float64, len(sides))
	for round := range t.rounds() {
		for turn := range sides {
			i := (round + turn) % len(sides)
			profiles.peerRuns = i > 0
			try(quick, func(t *trial) { samples[i] = append(samples[i], sides[i].sample(t)) })
		}
	}
	res := result{row: r}
	for i, s := range sides {
		res.sides, res.medians = append(res.sides, s.name), append(res.medians, median(samples[i]))
		fmt.Fprintf(os.Stderr, "%-11s %s: %s, from %s to %s\n", r.name, s.name,
			r.unit.format(res.medians[i]), r.unit.format(slices.Min(samples[i])), r.unit.format(slices.Max(samples[i])))
	}
	for i := 2; i < len(sides); i++ {
		if !sides[i].aside && res.lead(i) < res.lead(1) {
			res.sides[1], res.sides[i] = res.sides[i], res.sides[1]
			res.medians[1], res.medians[i] = res.medians[i], res.medians[1]
		}
	}
	return []result{res}
}
