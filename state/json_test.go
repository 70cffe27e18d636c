package state_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

const guid = "6f1c2a9e-0b7d-4c3e-9a55-1d2e3f405162"

func fromJSON(t *testing.T, text string) []byte {
	t.Helper()
	data, err := codec.FromJSON([]byte(text))
	require.NoError(t, err)
	return data
}

func TestRecordJSON(t *testing.T) {
	id := state.MustID(guid)
	for want, record := range map[string]state.Record{
		`{"id":"` + guid + `","type":"box","scene":"","version":1,"state":null}`: {ID: id, Type: "box", Version: 1, State: fromJSON(t, "null")},
		`{"id":"` + guid + `","type":"gone","scene":"` + guid + `","version":0}`: {ID: id, Type: "gone", Scene: guid},
		`{"id":"` + guid + `","type":"box","scene":{"$text":"/w=="},"version":2,"process":"ui","order":7,"flags":["spawned","unsaved"],"state":{"X":1,"Y":2}}`: {
			ID: id, Type: "box", Scene: "\xff", Version: 2, Process: "ui", Order: 7, Flags: state.Spawned | state.Unsaved, State: fromJSON(t, `{"X":1,"Y":2}`),
		},
	} {
		text, err := json.Marshal(record)
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
		var back state.Record
		require.NoError(t, json.Unmarshal(text, &back))
		assert.Equal(t, record, back)
	}
	for text, want := range map[string]string{
		`[]`:                       "want a record",
		`{"type":"a","version":1}`: `has no "id"`,
		`{"id":"6f1c"}`:            "is not a SaveID",
		`{"version":1.5}`:          "at /version: want a whole number",
		`{"order":-1}`:             "not negative",
		`{"scene":null}`:           "want a string",
		`{"flags":["big"]}`:        `want "spawned"`,
		`{"type":"a","type":"b"}`:  "appears twice",
		`{"stat":1}`:               "at /stat: unknown key",
	} {
		assert.ErrorContains(t, new(state.Record).UnmarshalJSON([]byte(text)), want)
	}
}
