package viewer

import (
	"cmp"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/replay"
)

// usualChangedFields is how many of one record's changes are listed, until the user asks for more.
const usualChangedFields = 50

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

// diff lists differences by scene and type, with about valueLimit bytes of each value.
// It lists as many as are opened, or else the usual number.
func (o opened) diff(diffs []records.Difference, usual, valueLimit int) diffAnswer {
	answer := diffAnswer{Records: []recordDiff{}, Size: len(diffs)}
	diffs = slices.SortedStableFunc(slices.Values(diffs), func(a, b records.Difference) int {
		return cmp.Or(last(builtIn(a.Type), builtIn(b.Type)), cmp.Compare(a.Scene, b.Scene), cmp.Compare(a.Type, b.Type))
	})
	for _, d := range head(diffs, o.shown("changes", usual)) {
		record, shown := recordDiff{Component: diffOwner(d), Kind: d.Kind}, o.shown("changes/"+d.ID.String(), usualChangedFields)
		for c := range d.Changes() {
			if record.Size++; record.Size <= shown {
				record.Changes = append(record.Changes, changeOf(c, valueLimit))
			}
		}
		answer.Records = append(answer.Records, record)
	}
	return answer
}

func changeOf(d codec.Difference, limit int) change {
	from, to := d.From.Brief(limit), d.To.Brief(limit)
	if len(from) > limit && len(to) > limit {
		from, to = d.From.Brief(wholeText), d.To.Brief(wholeText)
	}
	c := change{Field: d.Field}
	c.From, c.To = clipPair(from, to, limit)
	return c
}

func diffOwner(d records.Difference) replay.Component {
	return replay.Component{ID: d.ID, Type: d.Type, Scene: d.Scene}
}
