package session

import (
	"fmt"
	"os"

	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/state"
)

// inPlace returns an error if the path of the session's logs no longer leads to them. Any goroutine may call it.
func (s *Session) inPlace() error {
	if found, err := os.Stat(s.config.Logs); err != nil || !os.SameFile(found, s.logs) {
		return fmt.Errorf("%s: %w", s.config.Logs, logfile.ErrDisplaced)
	}
	return nil
}

// storeInPlace changes nothing once the data folder has gone. The log notices that
// at each commit, but a save is encoded after its own.
type storeInPlace struct {
	machine.Store
	check func() error
}

func (s storeInPlace) Write(slot *state.Slot, keep int) error {
	return s.ifInPlace(func() error { return s.Store.Write(slot, keep) })
}

func (s storeInPlace) WriteProfile(records []state.Record) error {
	return s.ifInPlace(func() error { return s.Store.WriteProfile(records) })
}

func (s storeInPlace) Delete(slot string) error {
	return s.ifInPlace(func() error { return s.Store.Delete(slot) })
}

func (s storeInPlace) ifInPlace(change func() error) error {
	if err := s.check(); err != nil {
		return err
	}
	return change()
}
