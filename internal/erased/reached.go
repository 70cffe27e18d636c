package erased

import "github.com/reprise/reprise/state"

// Link is what a Context holds.
type Link struct {
	Runtime Runtime
	Reached Reached
}

// Reached has the components that the running code has lately got by SaveID. When
// thousands of Tick hooks ask for the same one, only the first asks the machine.
type Reached struct {
	era     uint64
	entries [16]struct {
		era   uint64
		id    state.SaveID
		value any
		peek  bool
	}
}

// Find returns a component's value if the machine need not be asked for it, and otherwise nil.
func (r *Reached) Find(id *state.SaveID, peek bool) any {
	if e := &r.entries[id[15]%16]; e.era == r.era && e.id == *id && (peek || !e.peek) {
		return e.value
	}
	return nil
}

// Add notes what the machine has handed out.
func (r *Reached) Add(id state.SaveID, peek bool, value any) {
	e := &r.entries[id[15]%16]
	e.era, e.id, e.value, e.peek = r.era, id, value, peek
}

// Forget must be called when other code starts to run, and when a component ends.
func (r *Reached) Forget() { r.era++ }
