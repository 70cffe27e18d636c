package records_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

func lines(d records.Difference) (text []string) {
	for c := range d.Changes() {
		text = append(text, fmt.Sprintf("%s %s>%s", c.Field, c.From.JSON(), c.To.JSON()))
	}
	return text
}

func TestDiff(t *testing.T) {
	record := func(id byte, scene, text string) state.Record {
		data, err := codec.FromJSON([]byte(text))
		require.NoError(t, err)
		return state.Record{ID: state.SaveID{id}, Type: "box", Scene: scene, Version: 1, State: data}
	}
	from := []state.Record{record(4, "", "4"), record(2, "a", `{"X":1}`), record(1, "", "1"), {ID: state.SaveID{5}}}
	to := []state.Record{record(3, "", "3"), record(4, "", "4"), record(2, "b", `{"X":2}`)}
	to[2].Flags = state.Spawned
	given := slices.Clone(from)
	diffs, err := records.Diff(from, to)
	require.NoError(t, err)
	var got []string
	for _, d := range diffs {
		got = append(got, fmt.Sprint(d.ID[0], " ", d.Kind, " ", lines(d)))
	}
	assert.Equal(t, []string{"1 removed [. 1>]", `2 changed [scene "a">"b" flags []>["spawned"] .X 1>2]`, "3 added [. >3]"}, got)
	assert.Equal(t, given, from)

	to[0].State = []byte{0x82}
	_, err = records.Diff(from, to)
	assert.ErrorContains(t, err, "record 03000000")
}
