package main

import (
	"cmp"
	"fmt"
	"slices"
)

// headlineTable is the README's account of the colony: what its author would feel.
func headlineTable(findings []finding) table {
	t := table{{"What", "Measured", "Our limit", "Detail"}}
	for _, f := range findings {
		if f.Name == colonyPoints[0].name && f.headline != "" {
			t = append(t, []string{f.headline, digits(f.Value) + f.Unit, f.limit(), f.Detail})
		}
	}
	return t
}

// extremesTable is the README's account of the rows: the two best and the two worst, and no row whose peer is Reprise itself.
func extremesTable(results []result) table {
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.name == "seek" || r.target == 0 })
	slices.SortStableFunc(results, func(a, b result) int { return cmp.Compare(b.lead(1), a.lead(1)) })
	if len(results) > 4 {
		results = slices.Delete(results, 2, len(results)-2)
	}
	return rowTable(results)
}

// tallyOf says how many rows meet their targets, and on how many the peer leads.
func tallyOf(results []result) string {
	var all, met, behind int
	for _, r := range results {
		if r.target == 0 {
			continue
		}
		if all++; !r.missed() {
			met++
		} else if r.lead(1) < 1 {
			behind++
		}
	}
	return fmt.Sprintf("Of %d rows, %d meet their targets. On %d the peer is ahead.\n", all, met, behind)
}
