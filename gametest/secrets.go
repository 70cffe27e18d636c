package gametest

import (
	"fmt"

	"github.com/reprise/reprise/internal/report"
)

// checkSecrets fails the test for each place in its logs and slots that has a secret, and is not marked.
func (r *run) checkSecrets() {
	r.t.Helper()
	if r.life == nil || r.t.Failed() || !r.marked {
		return
	}
	copies, err := report.Copies(r.dir, r.sessions, r.game)
	if err != nil {
		r.t.Errorf("%v", err)
	}
	for _, c := range copies {
		when := "in a slot"
		if c.Seq != 0 {
			when = fmt.Sprintf("at seq %d", c.Seq)
		}
		r.t.Errorf("a secret of %s turns up unmarked in %s, %s\ntag that field reprise:\"secret\" too, or keep the value out of it", c.Origin, c.Place, when)
	}
}
