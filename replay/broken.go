package replay

import (
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/machine"
)

// Broken is the first step after which one of a game's invariants did not hold.
type Broken struct {
	Invariant string  `json:"invariant"`
	Cause     string  `json:"cause"`
	Input     Message `json:"input"`
	Process   string  `json:"process,omitempty"` // the guest whose invariant it is
}

// Error returns the report, safe for a terminal.
func (b *Broken) Error() string {
	whose := ""
	if b.Process != "" {
		whose = fmt.Sprintf(" of the guest %q", b.Process)
	}
	return cmdline.Text(fmt.Sprintf("the invariant %q%s is first broken at seq %d (%s from %q, %s)",
		b.Invariant, whose, b.Input.Seq, b.Input.Subject(), b.Input.Source, cmdline.Clock(b.Input.Time))) + "\n  " + cmdline.Text(b.Cause)
}

// checkInvariants returns a [*Broken] for a step that the machine of a process has just run, or nil.
func checkInvariants(m *machine.Machine, process string, step *bus.Step) error {
	if breach := m.Breach(); breach != nil {
		return &Broken{Invariant: breach.Invariant, Cause: breach.Cause, Input: messageOf(step, 0), Process: process}
	}
	return nil
}
