package machine

import (
	"fmt"

	"github.com/reprise/reprise/lifecycle"
)

// Breach is one of a game's invariants that does not hold.
type Breach struct{ Invariant, Cause string }

func (b *Breach) Error() string {
	return fmt.Sprintf("the invariant %q is broken: %s", b.Invariant, b.Cause)
}

// Breach returns the first invariant, by name, that does not hold now, or nil.
// None has to while there is no whole game.
func (m *Machine) Breach() *Breach {
	if len(m.game.Invariants) == 0 || m.BetweenWorlds() || m.Done() {
		return nil
	}
	if m.invariants == nil {
		m.invariants = sortedKeys(m.game.Invariants)
	}
	for _, name := range m.invariants {
		var broken error
		if err := m.View(func(ctx *lifecycle.Context) { broken = m.game.Invariants[name](ctx) }); err != nil {
			return &Breach{name, "its check failed: " + err.Error()}
		}
		if broken != nil {
			return &Breach{name, broken.Error()}
		}
	}
	return nil
}
