package records_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

func listed() []state.Record {
	return []state.Record{
		{ID: state.SaveID{1}, Type: "box", Scene: "a", Version: 1, Order: 1 << 40, State: []byte{1}},
		{ID: state.SaveID{2}, Type: "box", Process: "ui", Version: 2, Flags: state.Spawned},
	}
}

func TestListReadsBackWholeOrNotAtAll(t *testing.T) {
	data := records.Append(nil, listed())
	back, err := records.Parse(data)
	require.NoError(t, err)
	assert.Equal(t, listed(), back)
	for cut := range data {
		_, err := records.Parse(data[:cut])
		assert.ErrorIs(t, err, state.ErrDamaged)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(records.Append(nil, listed()))
	f.Fuzz(func(t *testing.T, data []byte) {
		list, err := records.Parse(data)
		if err != nil {
			require.ErrorIs(t, err, state.ErrDamaged)
			return
		}
		back, err := records.Parse(records.Append(nil, list))
		require.NoError(t, err)
		require.Equal(t, list, back)
	})
}

func TestASetTakesChangesAndOwnsItsStates(t *testing.T) {
	record := func(id byte, order uint64, content ...byte) state.Record {
		return state.Record{ID: state.SaveID{id}, Order: order, State: content}
	}
	set := records.SetOf([]state.Record{record(1, 9, 'a'), record(2, 1, 'b'), record(4, 5, 'c')})
	changes := []state.Record{record(2, 1), record(3, 5, 'd'), record(1, 9, 'e'), record(7, 0)}
	set.Apply(changes)
	changes[1].State[0] = 0
	assert.Equal(t, []state.Record{record(3, 5, 'd'), record(4, 5, 'c'), record(1, 9, 'e')}, set.List())
}
