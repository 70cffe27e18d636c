package machine

import (
	"errors"
	"fmt"

	"github.com/reprise/reprise/lifecycle"
)

// errMeddled is the error of code that has changed a component which it was given only to read.
var errMeddled = errors.New("it may only read, and has changed")

// Breach is one of a game's invariants that does not hold.
type Breach struct {
	Invariant, Cause string
	// Meddled says that the check itself is at fault, since it has changed the game.
	Meddled bool
}

func (b *Breach) Error() string {
	return fmt.Sprintf("the invariant %q is broken: %s", b.Invariant, b.Cause)
}

type invariant struct {
	name  string
	code  string // for [Running.Function]
	check func(*lifecycle.Context) error
}

// Breach returns the first invariant, by name, that does not hold now, or nil.
// None has to while there is no whole game. wary is as for [Machine.Inspect].
func (m *Machine) Breach(wary bool) *Breach {
	if len(m.game.Invariants) == 0 || m.BetweenWorlds() || m.Done() {
		return nil
	}
	if m.invariants == nil {
		for _, name := range sortedKeys(m.game.Invariants) {
			m.invariants = append(m.invariants, invariant{name, fmt.Sprintf("the check of %q", name), m.game.Invariants[name]})
		}
	}
	for i := range m.invariants {
		rule := &m.invariants[i]
		var broken error
		m.scope.running.note(&rule.code)
		if err := m.Inspect(wary, func(ctx *lifecycle.Context) { broken = rule.check(ctx) }); err != nil {
			return &Breach{rule.name, "its check failed: " + err.Error(), errors.Is(err, errMeddled)}
		}
		if broken != nil {
			return &Breach{Invariant: rule.name, Cause: broken.Error()}
		}
	}
	return nil
}

// Inspect is [Machine.View]. If wary, it also returns an error if read changes a component
// through a pointer. That costs a copy of each component that read is given.
func (m *Machine) Inspect(wary bool, read func(*lifecycle.Context)) error {
	if !wary {
		return m.View(read)
	}
	w := m.scope.newWitness()
	defer w.release()
	m.scope.witness = w
	err := m.View(read)
	m.scope.witness = nil
	if c := w.firstChanged(); c != nil {
		return fmt.Errorf("%w %v through a pointer", errMeddled, c)
	}
	return err
}
