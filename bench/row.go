package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

// row is one piece of work, done by Reprise and by a peer.
type row struct {
	name, work string
	unit       unit
	target     float64 // the ratio to reach
	// prepare returns our side, then the peer's, then any that are shown with no target.
	prepare func(*trial) []side
}

// side is one way to do a row's work. Each call of sample does it once, checks
// the outcome, and returns the figure in the row's unit.
type side struct {
	name   string
	sample func(*trial) float64
}

func ours(sample func(*trial) float64) side { return side{"Reprise", sample} }

type unit string

const (
	perSecond    unit = "msg/s" // the only one of which more is better
	milliseconds unit = "ms"
	microseconds unit = "µs"
	bytesEach    unit = "B"
)

// result holds the median of each of a row's sides.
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

// measure takes the sides in turn, so that a drift in the computer's speed
// reaches them all, and begins each round with another one.
func (r row) measure(quick bool) result {
	t := &trial{quick: quick}
	defer t.close()
	var sides []side
	tagged(r.name, "ours", func() { sides = r.prepare(t) })
	samples := make([][]float64, len(sides))
	for round := range t.size(5, 9) {
		for turn := range sides {
			i := (round + turn) % len(sides)
			tagged(r.name, []string{"ours", "peer", "beside"}[min(i, 2)], func() {
				one := &trial{quick: quick}
				defer one.close()
				samples[i] = append(samples[i], sides[i].sample(one))
			})
		}
	}
	res := result{row: r}
	for i, s := range sides {
		res.sides, res.medians = append(res.sides, s.name), append(res.medians, median(samples[i]))
		fmt.Fprintf(os.Stderr, "%-11s %s: %s, from %s to %s\n", r.name, s.name,
			r.unit.format(res.medians[i]), r.unit.format(slices.Min(samples[i])), r.unit.format(slices.Max(samples[i])))
	}
	return res
}

// tagged marks, for a CPU profile, f and the goroutines that it starts.
func tagged(row, side string, f func()) {
	pprof.Do(context.Background(), pprof.Labels("row", row, "side", side), func(context.Context) { f() })
}

// trial owns the folders, servers and connections of a row or of one sample.
type trial struct {
	quick    bool
	cleanups []func()
}

func (t *trial) size(quick, full int) int {
	if t.quick {
		return quick
	}
	return full
}

func (t *trial) cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

func (t *trial) close() {
	for _, f := range slices.Backward(t.cleanups) {
		f()
	}
}

// dir returns an empty folder.
func (t *trial) dir() string {
	dir := must(os.MkdirTemp(scratch, ""))
	t.cleanup(func() { check(os.RemoveAll(dir)) })
	return dir
}

// patience is how long anything may take before it counts as lost.
const patience = 10 * time.Minute

// context ends with the trial, or when patience runs out.
func (t *trial) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.cleanup(cancel)
	return ctx
}

// timed returns how long work takes. Earlier garbage is collected first.
func timed(work func()) time.Duration {
	runtime.GC()
	start := time.Now()
	work()
	return time.Since(start)
}

func rate(n int, d time.Duration) float64 { return float64(n) / d.Seconds() }
func millis(d time.Duration) float64      { return d.Seconds() * 1e3 }
func micros(d time.Duration) float64      { return d.Seconds() * 1e6 }

func median[T float64 | time.Duration](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}
