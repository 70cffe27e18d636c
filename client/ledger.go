package client

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/gateway"
)

// ledger keeps track of what became of the inputs that the host has confirmed.
// Each has one outcome, which goes to its Call or else to the next Flush.
type ledger struct {
	owing     chan struct{} // tells the collector that a reply is owed
	callsOnly bool          // a guest reads the other outcomes from the feed

	mu       sync.Mutex
	changed  signal
	settled  uint64 // counts the inputs that are on disk, of any stream
	lastOwed uint64 // the seq of the last of those whose reply was put off

	stream    string // the client's own
	confirmed uint64 // the last number in it that is on disk

	owed map[uint64]chan<- outcome // the replies that are still to come, by seq; nil is for a Send

	refusals int // since the last Flush
	first    outcome
	lost     error
}

// outcome is an input's reply, or why there is none.
type outcome struct {
	bus.Reply
	err error // the reply's own, if it has one
}

func outcomeOf(reply bus.Reply) outcome {
	if reply.Err != nil {
		return outcome{reply, reply.Err}
	}
	return outcome{Reply: reply}
}

// follow names the client's own stream, none of which is confirmed.
func (g *ledger) follow(stream string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stream, g.confirmed = stream, 0
	g.changed.fire()
}

func (g *ledger) follows(stream string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return stream == g.stream
}

// blank reports whether the host has yet to confirm anything.
func (g *ledger) blank() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.settled == 0
}

// settle takes the receipt of the oldest batch that has had none.
func (g *ledger) settle(b *batch, r *gateway.Receipt) {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.changed.fire()
	if g.settled += uint64(b.count); b.stream != g.stream {
		return
	}
	g.confirmed += uint64(b.count)
	notes := r.Notes
	for i, seq := range r.Seqs {
		var note gateway.Note
		if len(notes) > 0 && notes[0].Index == i {
			note, notes = notes[0], notes[1:]
		}
		switch done := b.call(i); {
		case done == nil && g.callsOnly:
		case note.OnFeed:
			g.owed[seq], g.lastOwed = done, seq
			select {
			case g.owing <- struct{}{}:
			default:
			}
		case done != nil || note.Err != nil:
			g.tell(done, outcomeOf(bus.Reply{Seq: seq, Data: note.Data, Err: note.Err}))
		}
	}
}

// tell passes an outcome on. The caller holds the lock.
func (g *ledger) tell(done chan<- outcome, o outcome) {
	if done != nil {
		done <- o
	} else if o.err != nil {
		if g.refusals++; g.refusals == 1 {
			g.first = o
		}
	}
}

// lose has the next Flush report a loss that belongs to no one input.
func (g *ledger) lose(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lost = err
}

// takeFailures returns what has gone wrong since it was last called.
func (g *ledger) takeFailures() (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.refusals == 0:
	case g.first.Err == nil || g.first.Err == errUnrecorded:
		err = fmt.Errorf("%d inputs were refused or have no known reply, and of the first: %w", g.refusals, g.first.err)
	case g.refusals == 1:
		err = fmt.Errorf("the game refused the input at seq %d: %w", g.first.Seq, g.first.err)
	default:
		err = fmt.Errorf("the game refused %d inputs, the first at seq %d: %w", g.refusals, g.first.Seq, g.first.err)
	}
	err, g.refusals, g.lost = errors.Join(g.lost, err), 0, nil
	return err
}

// open counts the inputs, of so many that were queued, that are not on disk, and the Sends that are and have no reply.
func (g *ledger) open(queued uint64) (unconfirmed uint64, unanswered int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, done := range g.owed {
		if done == nil {
			unanswered++
		}
	}
	return queued - g.settled, unanswered
}

// until waits for a condition, which runs under the ledger's lock.
func (c *Client) until(ctx context.Context, holds func(*ledger) bool) error {
	for g := c.ledger; ; {
		g.mu.Lock()
		if holds(g) {
			g.mu.Unlock()
			return nil
		}
		changed := g.changed.next()
		g.mu.Unlock()
		if _, err := await(ctx, c, changed); err != nil {
			return err
		}
	}
}

// awaitOutcomes waits until so many inputs are on disk, and the Sends among them have their replies.
func (c *Client) awaitOutcomes(ctx context.Context, queued uint64) error {
	var last uint64
	err := c.until(ctx, func(g *ledger) bool { last = g.lastOwed; return g.settled >= queued })
	if err != nil {
		return err
	}
	return c.until(ctx, func(g *ledger) bool {
		for seq, done := range g.owed {
			if done == nil && seq <= last {
				return false
			}
		}
		return true
	})
}
