package machine

import "slices"

// journal notes how to take back each change to the machine's own structures.
// It is open only while a command's handler runs: see command.go. Whatever that
// handler can reach must write to it before it changes anything.
//
// A nil journal is closed.
type journal struct {
	open     bool
	inverses []func()
	kept     map[any]bool // the variables that keep has seen
}

func (j *journal) isOpen() bool { return j != nil && j.open }

// note adds what takes one change back. The journal must be open.
func (j *journal) note(inverse func()) { j.inverses = push(j.inverses, inverse) }

// keep notes a variable's value, the first time that it is about to change.
func keep[T any](j *journal, variable *T) {
	if !j.isOpen() || j.kept[variable] {
		return
	}
	if j.kept == nil {
		j.kept = map[any]bool{}
	}
	was := *variable
	j.kept[variable] = true
	j.note(func() { *variable = was })
}

// keepEntry notes one entry of a map, or that there is none.
func keepEntry[K comparable, V any](j *journal, m map[K]V, key K) {
	if !j.isOpen() {
		return
	}
	if was, had := m[key]; had {
		j.note(func() { m[key] = was })
	} else {
		j.note(func() { delete(m, key) })
	}
}

// takeBack undoes the changes, newest first, and reports whether there were any.
// It closes the journal first, so an inverse may use the methods that write to it.
func (j *journal) takeBack() bool {
	j.open = false
	for _, inverse := range slices.Backward(j.inverses) {
		inverse()
	}
	return len(j.inverses) > 0
}

// close lets the changes stand.
func (j *journal) close() {
	if j.open = false; len(j.inverses) > 0 {
		clear(j.inverses)
		clear(j.kept)
		if j.inverses = j.inverses[:0]; cap(j.inverses) > 4096 { // an unusual command has inflated it
			*j = journal{}
		}
	}
}
