package guest

import (
	"slices"
	"sync"

	"github.com/reprise/reprise/bus"
)

// post is what a guest has yet to give its client, which delivers it. The machine's
// outbox has numbers of its own, since a restarted guest makes it again. The client
// numbers the rest, which would differ in another run: timers, task results, captures.
type post struct {
	more    chan struct{}
	handing sync.Mutex // keeps the order while the guest's lock is let go

	// The guest's lock guards these.
	waiting []bus.Message
	raised  uint64 // how far the machine's outbox has been handed over
}

func (p *post) add(in bus.Message) {
	p.waiting = append(p.waiting, in)
	p.wake()
}

func (p *post) wake() {
	select {
	case p.more <- struct{}{}:
	default:
	}
}

func (g *Driver) send(in bus.Message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.post.add(in)
}

// keepPosting hands over whatever there is, until the guest or its client stops.
func (g *Driver) keepPosting() {
	for g.handOver() == nil {
		select {
		case <-g.post.more:
		case <-g.ctx.Done():
			return
		}
	}
}

// handOver gives the client all that is waiting. It waits while the client's queue is full.
func (g *Driver) handOver() error {
	p := &g.post
	p.handing.Lock()
	defer p.handing.Unlock()
	var inputs []bus.Message
	g.mu.Lock()
	if g.machine != nil {
		if inputs = slices.Clone(g.machine.Outbox(p.raised)); len(inputs) > 0 {
			p.raised = inputs[len(inputs)-1].N
		}
	}
	inputs, p.waiting = append(inputs, p.waiting...), nil
	g.mu.Unlock()
	return g.client.Relay(g.ctx, inputs...)
}
