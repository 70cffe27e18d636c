package machine

import (
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// StateOf returns the State of [Machine.Record], for a caller that asks after
// every step. last is the caller's memory of the component: while that is
// unchanged, it is only compared, and the same read-only bytes come back.
func (m *Machine) StateOf(id state.SaveID, last *codec.Still) ([]byte, error) {
	if c := m.table.byID[id]; c != nil {
		if _, live := c.current(); live && !c.kind.schema.format1 && c.take(last) == nil {
			return last.Encode(), nil
		}
	}
	record, _, err := m.Record(id)
	return record.State, err
}
