package reprise

import (
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Captures are paid for from a budget, so that short and turn-based sessions
// are captured whole, and busy ones are not slowed.
const (
	firstBudget     = 8 << 20   // bytes of encoded state
	budgetPerSecond = 128 << 10 // after that
	unchangedShare  = 8

	keyframeRetry = 10 * time.Second // after one that could not be encoded
)

// budget decides which steps are followed by a capture.
type budget struct {
	unlimited bool
	bytes     float64
	at        time.Duration

	noKeyframeUntil time.Duration
}

func newBudget(unlimited bool) budget { return budget{unlimited: unlimited, bytes: firstBudget} }

// spend reports whether a capture of about that size is affordable, and pays for it.
func (b *budget) spend(now time.Duration, size int) bool {
	if now > b.at {
		b.bytes = min(b.bytes+(now-b.at).Seconds()*budgetPerSecond, max(firstBudget, float64(size)))
		b.at = now
	}
	if !b.unlimited && float64(size) > b.bytes {
		return false
	}
	b.bytes -= float64(size)
	return true
}

// settle corrects a payment once the capture's true size is known. State that
// turned out unchanged was encoded but is not logged, so it costs a share.
func (b *budget) settle(paid int, capture []state.Record) {
	logged := 0
	for i := range capture {
		logged += len(capture[i].State)
	}
	b.bytes += float64(paid - logged - max(paid-logged, 0)/unchangedShare)
}

func (n *Node) capture(step *bus.Step) {
	size := n.machine.CaptureSize()
	if !n.budget.spend(step.Time, size) {
		return
	}
	var err error
	if step.Capture, err = n.machine.Capture(); err != nil {
		n.warn("could not capture the game's state, so it cannot be saved either", "error", err)
		return
	}
	step.Captured = true
	n.budget.settle(size, step.Capture)
}

func (n *Node) keyframe() {
	if !n.log.KeyframeDue() || n.machine.Now() < n.budget.noKeyframeUntil || n.machine.Done() {
		return
	}
	keyframe, err := n.machine.Keyframe()
	if err != nil {
		n.budget.noKeyframeUntil = n.machine.Now() + keyframeRetry
		n.warn("could not take a keyframe", "error", err)
		return
	}
	session := n.log.Session()
	if err := n.log.Keyframe(keyframe); err != nil {
		n.stop(err)
	} else if n.log.Session() != session {
		n.wg.Go(n.prune)
	}
}
