package embedded

import (
	"errors"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"
)

const (
	// inboxWindow is how much may be on its way to one host, counted in bytes
	// plus operationCost for each message.
	inboxWindow = 8 << 20

	// servingPoll is how often a waiting input looks whether a gateway has started.
	servingPoll = 2 * time.Millisecond
)

// gate holds back the inputs of one game while its host is behind.
//
// Counting inputs in and out would drift, because the server discards some. So
// the gate learns of progress from a fence, which passes through the host's
// connection and subscriptions behind everything that was let in before it.
type gate struct {
	mount *Mount

	mu       sync.Mutex
	moved    sync.Cond
	inFlight int
	fencing  bool
	serving  bool
	closed   bool
}

func newGate(m *Mount) *gate {
	g := &gate{mount: m}
	g.moved.L = &g.mu
	return g
}

// wait blocks until there is room. Every waiter is let through when there is,
// so each publisher gets its turn.
func (g *gate) wait() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for !g.closed && !g.serving {
		if g.serving = g.mount.Interest(g.mount.subjects.In() + "domain.verb"); !g.serving {
			g.mu.Unlock()
			time.Sleep(servingPoll)
			g.mu.Lock()
		}
	}
	if !g.closed && g.inFlight >= inboxWindow {
		g.moved.Wait()
	}
}

// passed notes that inputs of this cost have reached the server.
func (g *gate) passed(cost int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inFlight += cost
	g.startFence()
}

func (g *gate) startFence() {
	if g.fencing || g.closed || g.inFlight < inboxWindow/4 {
		return
	}
	g.fencing = true
	ahead := g.inFlight
	go g.fence(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.inFlight -= ahead
		g.fencing = false
		if g.inFlight < inboxWindow {
			g.moved.Broadcast()
		}
		g.startFence()
	})
}

// fence calls through once the host has handled all that the server has for it now.
func (g *gate) fence(through func()) {
	conn := g.mount.conn
	err := conn.Flush()
	for errors.Is(err, natsgo.ErrTimeout) {
		err = conn.Flush()
	}
	if err != nil || conn.Barrier(through) != nil {
		g.close() // the host is gone
	}
}

func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	g.moved.Broadcast()
}
