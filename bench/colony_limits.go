package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/bench/colony"
	"github.com/reprise/reprise/gametest"
)

// colonyPoints are the colony's limits, and the same figures for a map ten times as large, which has none.
var colonyPoints = []point{
	{"colony", func(t *trial) []finding { return colonyFindings(t, colony.Side) }},
	{"colony-10x", func(t *trial) []finding {
		findings := colonyFindings(t, colony.LargeSide)
		for i := range findings {
			findings[i].Limit = 0
		}
		return findings
	}},
}

func colonyFindings(t *trial, side int) []finding {
	frames, framesPerBlock := colonyFrames(t, side)
	saves := []finding{against(t, colonySave(side), "A save, until it is on disk"), against(t, colonyLoad(side), "A load")}
	return slices.Concat(frames, saves, colonyHour(t, side, framesPerBlock), []finding{colonyInTest(t, side)})
}

// against gives a row as a finding, whose limit is the time that would meet the row's target.
func against(t *trial, r row, headline string) finding {
	res := r.measure(t.quick)[0]
	return finding{
		What: fmt.Sprintf("`%s`", r.name), Value: res.medians[0], Limit: res.medians[1] / r.target, Unit: " ms", headline: headline,
		Detail: fmt.Sprintf("%s as fast as gob and zstd, which take %s", times(res.lead(1)), r.unit.format(res.medians[1])),
	}
}

func colonyInTest(t *trial, side int) finding {
	took := timed(func() {
		try(t.quick, func(t *trial) { gametest.Start(asTest{t}, colony.Game(side)).Advance(5 * time.Second) })
	})
	return finding{What: "Five seconds of play in `gametest`, with its replay", Value: took.Seconds(), Limit: 2, Unit: " s"}
}

// asTest lets a trial stand in for a test, whose failure ends the run.
type asTest struct{ *trial }

func (asTest) Helper()                           {}
func (asTest) Logf(string, ...any)               {}
func (asTest) Errorf(format string, args ...any) { check(fmt.Errorf(format, args...)) }
func (asTest) Fatalf(format string, args ...any) { check(fmt.Errorf(format, args...)) }
func (asTest) Failed() bool                      { return false }
func (t asTest) Cleanup(f func())                { t.cleanup(f) }
func (t asTest) TempDir() string                 { return t.dir() }

func colonyTable(findings []finding) table {
	t := table{{"What", "Measured", "Limit", "Detail", "Ten times the map", "Detail"}}
	for _, f := range findings {
		at := slices.IndexFunc(t, func(line []string) bool { return line[0] == f.What })
		if at < 0 {
			at, t = len(t), append(t, []string{f.What, "", "", "", "", ""})
		}
		if value := digits(f.Value) + f.Unit; f.Name == colonyPoints[0].name {
			copy(t[at][1:], []string{value, f.limit(), f.Detail})
		} else {
			copy(t[at][4:], []string{value, f.Detail})
		}
	}
	return t
}
