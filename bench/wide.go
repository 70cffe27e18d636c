package main

import (
	"fmt"
	"os"
	"slices"
)

// feature is something to time at a tenth of its usual size, at that size, and at ten times it.
type feature struct {
	name  string
	unit  string // what the size counts
	usual int
	run   func(t *laps, size int)
}

var features = slices.Concat(gameFeatures, stateFeatures, wireFeatures, toolFeatures)

// The interfaces through which a lap goes.
const (
	goAPI       = "Go API"
	overNATS    = "NATS"
	commandLine = "command line"
)

// lap is one operation on a feature, and its time at each size.
type lap struct {
	Name    string    `json:"name"`
	What    string    `json:"what"`
	Via     string    `json:"via"`
	Unit    string    `json:"unit"`
	Sizes   []int     `json:"sizes"`
	Seconds []float64 `json:"seconds"`
}

// laps is a trial of a feature at one size.
type laps struct {
	*trial
	// time measures one operation. Every size must have the same, in the same order.
	time func(what, via string, work func())
}

func (f feature) String() string { return f.name }

func (f feature) measure(quick bool) (all []lap) {
	sizes := []int{f.usual / 10, f.usual, f.usual * 10}
	if quick {
		sizes = sizes[:2]
	}
	for _, size := range sizes {
		next := 0
		record := func(what, via string, work func()) {
			took := timed(work)
			if next == len(all) {
				all = append(all, lap{Name: f.name, What: what, Via: via, Unit: f.unit, Sizes: sizes})
			}
			all[next].Seconds = append(all[next].Seconds, took.Seconds())
			next++
			fmt.Fprintf(os.Stderr, "%s, %s: %s: %s\n", f.name, count(size), what, span(took.Seconds()))
		}
		try(quick, func(t *trial) { f.run(&laps{t, record}, size) })
	}
	return all
}

// superlinear is the growth in the time per unit, from one size to the next, that is marked.
const superlinear = 2

func wideTable(all []lap) table {
	t := table{{"Feature", "What", "Through", "Per", "Small", "Usual", "Ten times", "Largest", "In all", "Growth"}}
	for _, l := range all {
		last, each := len(l.Sizes)-1, make([]string, 3)
		for i, size := range l.Sizes {
			each[i] = span(l.Seconds[i] / float64(size))
		}
		growth := l.Seconds[last] / l.Seconds[last-1] / 10
		note := times(growth)
		if growth >= superlinear {
			note += ", **superlinear**"
		}
		t = append(t, slices.Concat([]string{l.Name, l.What, l.Via, l.Unit}, each, []string{count(l.Sizes[last]), span(l.Seconds[last]), note}))
	}
	return t
}

// span writes seconds in the unit that suits them.
func span(seconds float64) string {
	for _, unit := range []string{"s", "ms", "µs"} {
		if seconds >= 1 {
			return digits(seconds) + " " + unit
		}
		seconds *= 1000
	}
	return digits(seconds) + " ns"
}
