package guest

import (
	"crypto/rand"
	"slices"

	"github.com/reprise/reprise/bus"
)

// post is what a guest has for the host, in two numbered streams. One is the
// machine's outbox, which a restarted guest makes again. The other is this
// process's own, for what would differ in another run: timers, task results,
// captures. The guest's lock guards it.
type post struct {
	stream string
	last   uint64        // the number of the last input of stream
	kept   []bus.Message // those not yet seen on the feed

	sent, raised uint64 // how far each stream has been handed to the connection
	more         chan struct{}
}

func newPost() post { return post{stream: rand.Text(), more: make(chan struct{}, 1)} }

// add numbers an input in the process's own stream.
func (p *post) add(in bus.Message) uint64 {
	p.last++
	in.Stream, in.N = p.stream, p.last
	p.kept = append(p.kept, in)
	p.wake()
	return in.N
}

func (p *post) wake() {
	select {
	case p.more <- struct{}{}:
	default:
	}
}

// confirm lets go of what the feed shows that the host has.
func (p *post) confirm(in *bus.Message) {
	for in.Stream == p.stream && len(p.kept) > 0 && p.kept[0].N <= in.N {
		p.kept[0], p.kept = bus.Message{}, p.kept[1:]
	}
}

func (g *Driver) send(in bus.Message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.post.add(in)
}

// unsent returns what the connection has not been given. A new connection is given all.
func (g *Driver) unsent(all bool) (inputs []bus.Message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := &g.post
	if all {
		p.sent, p.raised = 0, 0
	}
	if g.machine != nil {
		if inputs = slices.Clone(g.machine.Outbox(p.raised)); len(inputs) > 0 {
			p.raised = inputs[len(inputs)-1].N
		}
	}
	inputs = append(inputs, p.kept[len(p.kept)-int(min(p.last-p.sent, uint64(len(p.kept)))):]...)
	p.sent = p.last
	return inputs
}
