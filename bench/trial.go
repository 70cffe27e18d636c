package main

import (
	"context"
	"os"
	"runtime"
	"slices"
	"time"
)

// trial owns the folders, servers and connections of a row or of one sample.
type trial struct {
	quick    bool
	cleanups []func()
}

// try runs f in a trial of its own.
func try(quick bool, f func(*trial)) {
	t := &trial{quick: quick}
	defer t.close()
	f(t)
}

func (t *trial) size(quick, full int) int {
	if t.quick {
		return quick
	}
	return full
}

func (t *trial) rounds() int { return t.size(5, 9) }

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
	defer profiles.start()()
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
