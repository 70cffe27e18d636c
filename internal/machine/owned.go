package machine

import "github.com/reprise/reprise/state"

// nobody owns the machine's own timers, tasks and replies.
var nobody state.SaveID

// owned finds things by the component that they belong to, so that ending a
// component costs only what it has.
type owned[K comparable, V any] map[state.SaveID]map[K]V

func (o *owned[K, V]) put(owner state.SaveID, key K, value V) {
	if *o == nil {
		*o = owned[K, V]{}
	}
	if (*o)[owner] == nil {
		(*o)[owner] = map[K]V{}
	}
	(*o)[owner][key] = value
}

func (o owned[K, V]) remove(owner state.SaveID, key K) {
	if delete(o[owner], key); len(o[owner]) == 0 {
		delete(o, owner)
	}
}
