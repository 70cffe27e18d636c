package client

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// collect reads the feed for as long as a reply is owed, until the client stops.
func (c *Client) collect() {
	for c.alive.Err() == nil {
		from, owed := c.ledger.oldestOwed()
		if !owed {
			_, _ = await(c.alive, c, c.ledger.owing) // the loop notices a client that has stopped
			continue
		}
		for step, err := range c.Steps(c.alive, from) {
			if err == nil { // it must not pass an input before it knows whether that is owed a reply
				in := step.Input()
				err = c.until(c.alive, func(g *ledger) bool { return in.Stream != g.stream || in.N <= g.confirmed })
			}
			if c.alive.Err() != nil && err != nil {
				return
			}
			if !c.ledger.hear(step, err) {
				break
			}
		}
	}
}

func (g *ledger) oldestOwed() (seq uint64, owed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.owed) == 0 {
		return 0, false
	}
	return slices.Min(slices.Collect(maps.Keys(g.owed))), true
}

var errStoppedFirst = bus.ErrFailed.Withf("the game stopped before it replied")

// hear takes the replies in a step, or the reason why there will be none. It reports whether more are owed.
func (g *ledger) hear(step *bus.Step, err error) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	pay := func(o outcome) {
		if done, owed := g.owed[o.Seq]; owed {
			o.Data = bytes.Clone(o.Data)
			g.tell(done, o)
			delete(g.owed, o.Seq)
			g.changed.fire()
		}
	}
	if err != nil {
		for _, seq := range slices.Sorted(maps.Keys(g.owed)) {
			pay(outcome{bus.Reply{Seq: seq}, fmt.Errorf("the game has had the input at seq %d, but its reply cannot be read: %w", seq, err)})
		}
		return false
	}
	for reply := range step.Replies() {
		pay(outcomeOf(reply))
	}
	if endsReplies(step) {
		for _, seq := range slices.Sorted(maps.Keys(g.owed)) {
			if seq <= step.LastSeq() {
				pay(outcomeOf(bus.Reply{Seq: seq, Err: errStoppedFirst}))
			}
		}
	}
	return len(g.owed) > 0
}

// bootTopic is that of a session's first input, unless the session resumes a crashed game.
const bootTopic = "lifecycle.boot"

// endsReplies reports whether the game will give none of the replies that it owes
// after a step: it has quit, or it has crashed and was not resumed.
func endsReplies(step *bus.Step) bool {
	in := step.Input()
	return in.Topic == bootTopic && in.Source == bus.SourceHost ||
		slices.ContainsFunc(step.Messages[1:], func(m bus.Message) bool { return m.Topic == lifecycle.Stopped.Topic() })
}
