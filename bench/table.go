package main

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
)

// table is a heading and lines of cells.
type table [][]string

func (t table) text() string {
	if len(t) == 1 {
		return ""
	}
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, line := range t {
		fmt.Fprintln(w, strings.NewReplacer("`", "", "**", "").Replace(strings.Join(line, "\t")))
	}
	check(w.Flush())
	return "\n" + b.String()
}

func (t table) markdown() string {
	var b strings.Builder
	for i, line := range t {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(line, " | "))
		if i == 0 {
			fmt.Fprintf(&b, "|%s\n", strings.Repeat("---|", len(line)))
		}
	}
	return b.String()
}

func rowTable(results []result) table {
	t := table{{"Row", "Work", "Reprise", "Peer", "Its figure", "Ratio", "Target"}}
	for _, r := range results {
		t = append(t, []string{"`" + r.name + "`", r.work, r.unit.format(r.medians[0]), r.sides[1], r.unit.format(r.medians[1]), times(r.lead(1)), r.verdict()})
	}
	return t
}

// verdict gives the row's target, if it has one, and says whether it is missed.
func (r result) verdict() string {
	switch {
	case r.target == 0:
		return ""
	case r.missed():
		return times(r.target) + ", **missed**"
	}
	return times(r.target)
}

// besideTable lists the comparisons that have no target.
func besideTable(results []result) table {
	t := table{{"Row", "Reprise", "Other peer", "Its figure", "Ratio"}}
	for _, r := range results {
		for i := 2; i < len(r.sides); i++ {
			ratio := times(r.lead(i))
			if r.lead(i) < 1 {
				ratio += ", **behind**"
			}
			t = append(t, []string{"`" + r.name + "`", r.unit.format(r.medians[0]), r.sides[i], r.unit.format(r.medians[i]), ratio})
		}
	}
	return t
}

// MarshalJSON writes the row's name, both medians, their ratio, the unit and the target.
func (r result) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Name   string  `json:"name"`
		Ours   float64 `json:"ours"`
		Peer   float64 `json:"peer"`
		Ratio  float64 `json:"ratio"`
		Unit   unit    `json:"unit"`
		Target float64 `json:"target,omitzero"`
	}{r.name, r.medians[0], r.medians[1], r.lead(1), r.unit, r.target})
}

func (u unit) format(x float64) string {
	switch {
	case u != perSecond:
		return digits(x) + " " + string(u)
	case x >= 1e6:
		return digits(x/1e6) + "M/s"
	}
	return digits(x/1e3) + "k/s"
}

func times(ratio float64) string { return digits(ratio) + "×" }

// digits keeps three significant digits. It cuts and does not round, so that a
// ratio just short of its target never reads as the target.
func digits(x float64) string {
	if x == 0 {
		return "0"
	}
	scale := math.Pow10(max(0, 2-int(math.Floor(math.Log10(math.Abs(x))))))
	return strconv.FormatFloat(math.Trunc(x*scale*(1+1e-12))/scale, 'f', -1, 64)
}

// count writes 1000 as 1k, and 1000000 as 1M.
func count(n int) string {
	switch {
	case n >= 1e6:
		return digits(float64(n)/1e6) + "M"
	case n >= 1e3:
		return digits(float64(n)/1e3) + "k"
	}
	return strconv.Itoa(n)
}
