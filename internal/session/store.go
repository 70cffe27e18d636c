package session

import (
	"cmp"

	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/state"
)

// sessionStore notes in each slot the session that it came from, unless it is a copy of another.
type sessionStore struct {
	machine.Store
	session string
}

func (s sessionStore) Write(slot *state.Slot, keep int) error {
	slot.Meta.Session = cmp.Or(slot.Meta.Session, s.session)
	return s.Store.Write(slot, keep)
}

// sparing is a store from which one slot cannot be deleted.
type sparing struct {
	machine.Store
	slot string
}

func (s sparing) Delete(slot string) error {
	if slot == s.slot {
		return nil
	}
	return s.Store.Delete(slot)
}
