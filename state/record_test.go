package state_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/state"
)

func TestIDsIgnoreLetterCaseAndAreStable(t *testing.T) {
	assert.Equal(t, guid, state.MustID("{"+strings.ToUpper(guid)+"}").String())
	assert.Equal(t, "c93b2853-1827-53c8-b0a4-e5fb1ffb5b0b", state.IDFor("cellar/box/3").String(), "saves depend on this")
	_, err := state.ParseID("box")
	assert.ErrorContains(t, err, "is not a SaveID")
}

func TestSlotNames(t *testing.T) {
	for name, ok := range map[string]bool{"auto": true, "../セーブ\n": true, "": false, "\xff": false, strings.Repeat("a", state.MaxSlotName+1): false} {
		assert.Equal(t, ok, state.CheckSlotName(name) == nil, name)
	}
}

func listed() []state.Record {
	return []state.Record{
		{ID: state.SaveID{1}, Type: "box", Scene: "a", Version: 1, Order: 1 << 40, State: []byte{1}},
		{ID: state.SaveID{2}, Type: "box", Process: "ui", Version: 2, Flags: state.Spawned},
	}
}

func TestListReadsBackWholeOrNotAtAll(t *testing.T) {
	data := state.AppendRecords(nil, listed())
	back, err := state.ParseRecords(data)
	require.NoError(t, err)
	assert.Equal(t, listed(), back)
	for cut := range data {
		_, err := state.ParseRecords(data[:cut])
		assert.ErrorIs(t, err, state.ErrDamaged)
	}
}

func FuzzParseRecords(f *testing.F) {
	f.Add(state.AppendRecords(nil, listed()))
	f.Fuzz(func(t *testing.T, data []byte) {
		records, err := state.ParseRecords(data)
		if err != nil {
			require.ErrorIs(t, err, state.ErrDamaged)
			return
		}
		back, err := state.ParseRecords(state.AppendRecords(nil, records))
		require.NoError(t, err)
		require.Equal(t, records, back)
	})
}
