package jetstream

import (
	"time"

	"github.com/reprise/reprise/internal/block"
)

const (
	// One trace costs about as much as publishing this many messages, which take
	// about that many bytes of a commit.
	traceMessages = 128
	traceBytes    = 4 << 10
	// heardFor is how long a subject that had a subscriber is published without asking again.
	heardFor = time.Second
	// maxHeard bounds the memory of such subjects. Past it, that starts afresh.
	maxHeard = 1 << 14
)

// audience finds the subjects that nobody subscribes to. Only "nobody" must be
// right, so in doubt the answer is "somebody". And "nobody" holds for one commit,
// having been found after that was closed: so whoever subscribes and then sends
// an input hears everything from that input on.
//
// The questions cost less than they save: publishing to nobody takes a third more
// processor time in the benchmark's row "cluster".
type audience struct {
	tracer *tracer
	budget uint64          // of traces, for this block
	silent map[string]bool // in this commit; true once a block has needed to know
	heard  map[string]time.Time
	rest   time.Time // no trace until then, since the last one failed
}

// expectCommit asks again after the subjects that the last commit could skip.
func (a *audience) expectCommit(size int) {
	last := a.silent
	a.silent = nil
	for subject, needed := range last {
		if needed && size >= traceBytes {
			size -= traceBytes
			a.ask(subject)
		}
	}
}

func (a *audience) expectBlock(b block.Block) { a.budget = (b.Last - b.First + 1) / traceMessages }

func (a *audience) hears(subject string) bool {
	_, silent := a.silent[subject]
	if !silent && a.budget > 0 && time.Since(a.heard[subject]) >= heardFor {
		a.budget--
		silent = a.ask(subject)
	}
	if silent {
		a.silent[subject] = true
	}
	return !silent
}

func (a *audience) ask(subject string) (silent bool) {
	if time.Now().Before(a.rest) {
		return false
	}
	report, err := a.tracer.trace(subject)
	switch {
	case err != nil:
		a.rest = time.Now().Add(patience)
	case report.unheard():
		if a.silent == nil {
			a.silent = map[string]bool{}
		}
		a.silent[subject] = false
		return true
	case a.heard == nil || len(a.heard) == maxHeard:
		a.heard = map[string]time.Time{subject: time.Now()}
	default:
		a.heard[subject] = time.Now()
	}
	return false
}
