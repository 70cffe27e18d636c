package viewer

import (
	"cmp"
	"slices"

	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/replay"
)

// maxChangedFields is how many of one record's changes are listed.
const maxChangedFields = 50

type diffAnswer struct {
	Records []recordDiff `json:"records"`
	Size    int          `json:"size"`
}

type recordDiff struct {
	replay.Component
	Kind    string   `json:"kind"`
	Changes []change `json:"changes"`
	Size    int      `json:"size"`
}

type change struct {
	Field string `json:"field"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
}

// diffOf keeps the first limit records of a diff, by scene and type, and valueLimit bytes of each value.
func diffOf(diffs []records.Difference, limit, valueLimit int) diffAnswer {
	answer := diffAnswer{Records: []recordDiff{}, Size: len(diffs)}
	diffs = slices.SortedStableFunc(slices.Values(diffs), func(a, b records.Difference) int {
		return cmp.Or(last(builtIn(a.Type), builtIn(b.Type)), cmp.Compare(a.Scene, b.Scene), cmp.Compare(a.Type, b.Type))
	})
	for _, d := range head(diffs, limit) {
		record := recordDiff{Component: diffOwner(d), Kind: d.Kind}
		for c := range d.Changes() {
			if record.Size++; record.Size <= maxChangedFields {
				record.Changes = append(record.Changes, change{c.Field, string(c.From.Brief(valueLimit)), string(c.To.Brief(valueLimit))})
			}
		}
		answer.Records = append(answer.Records, record)
	}
	return answer
}

func diffOwner(d records.Difference) replay.Component {
	return replay.Component{ID: d.ID, Type: d.Type, Scene: d.Scene}
}
