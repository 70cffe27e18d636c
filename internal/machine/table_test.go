package machine

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// The table is checked against a plain map, and its captures against the differences between two such maps.
func TestTheTableAgreesWithAMap(t *testing.T) {
	for seed := range uint64(50) {
		random, m := rand.New(rand.NewPCG(seed, 0)), &Machine{table: newTable()}
		model, captured := records.Set{}, records.Set{}
		for range 300 {
			id, scene := state.IDFor(fmt.Sprint(random.IntN(12))), []string{"", "hall", "lab"}[random.IntN(3)]
			r := state.Record{ID: id, Type: "thing", Scene: scene, State: []byte{byte(random.IntN(3))}}
			switch old := m.table.byID[id]; random.IntN(6) {
			case 0:
				m.table.put(&component{Record: r})
				model[id] = r
			case 1:
				m.table.renew(old, r)
				model[id] = r
			case 2:
				if old != nil {
					m.table.remove(old)
					delete(model, id)
				}
			case 3:
				if old != nil {
					m.table.touch(old)
					m.table.move(old, scene)
					model[id] = old.Record
				}
			case 4:
				capture, err := m.Capture()
				require.NoError(t, err)
				captured.Apply(capture)
				require.Equal(t, model, captured, "seed %d", seed)
				require.Zero(t, m.CaptureSize())
			}
			all, err := m.Records()
			require.NoError(t, err)
			require.Len(t, all, len(model))
			require.Equal(t, model, records.SetOf(all), "seed %d", seed)
			require.True(t, slices.IsSortedFunc(all, func(a, b state.Record) int { return cmp.Compare(a.Scene, b.Scene) }))
		}
	}
}

func TestACursorFindsWhatTheMapDoesInAnyOrder(t *testing.T) {
	table := newTable()
	var ids []state.SaveID
	for i := range 9 {
		ids = append(ids, state.IDFor(fmt.Sprint(i)))
		table.put(&component{Record: state.Record{ID: ids[i]}})
	}
	r := cursor{table: &table}
	require.Same(t, table.byID[ids[0]], r.find(ids[0]))
	table.remove(table.byID[ids[1]])
	table.put(&component{Record: state.Record{ID: ids[2], Scene: "lab"}})
	for _, i := range []int{1, 2, 3, 4, 8, 5, 0} {
		assert.Same(t, table.byID[ids[i]], r.find(ids[i]))
	}
}
