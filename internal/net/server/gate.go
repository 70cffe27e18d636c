package server

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"
)

const (
	// inboxWindow is how much may be between a gate and its host, counted in bytes
	// plus operationCost for each message.
	inboxWindow = 8 << 20

	// servingPoll is how often a waiting input looks whether a gateway has started.
	servingPoll = 2 * time.Millisecond
)

// gate holds back the inputs for one of a host's connections while that is behind.
//
// Counting inputs in and out would drift, because the server discards some. So
// the gate learns of progress from a fence, which passes through the host's
// connection and subscriptions behind everything that was let in before it.
type gate struct {
	mount   *Mount
	conn    *natsgo.Conn        // set before a gateway serves
	room    *semaphore.Weighted // first come, first served
	serving atomic.Bool
	open    context.Context // done once the host is gone
	close   context.CancelFunc

	mu       sync.Mutex
	unfenced int // of the room that is taken
	fencing  bool
}

func newGate(m *Mount) *gate {
	g := &gate{mount: m, room: semaphore.NewWeighted(inboxWindow)}
	g.open, g.close = context.WithCancel(context.Background())
	return g
}

// pass calls send once there is room for inputs of the given cost. A message
// takes all its room for its last byte, since the server passes on nothing until
// then. Room that it took earlier would be back before the message had arrived.
func (g *gate) pass(cost int, send func()) {
	for !g.serving.Load() && g.open.Err() == nil {
		if g.mount.Interest(g.mount.subjects.In() + "domain.verb") {
			g.serving.Store(true)
		} else {
			time.Sleep(servingPoll)
		}
	}
	cost = min(cost, inboxWindow/2) // so whoever waits has a fence ahead
	hostGone := g.room.Acquire(g.open, int64(cost)) != nil
	if send(); hostGone {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unfenced += cost
	g.startFence()
}

func (g *gate) startFence() {
	if g.fencing || g.unfenced < inboxWindow/4 {
		return
	}
	ahead := g.unfenced
	g.unfenced, g.fencing = 0, true
	go g.fence(func() {
		g.room.Release(int64(ahead))
		g.mu.Lock()
		defer g.mu.Unlock()
		g.fencing = false
		g.startFence()
	})
}

// fence calls through once the host has handled all that the server has for it now.
func (g *gate) fence(through func()) {
	err := g.conn.Flush()
	for errors.Is(err, natsgo.ErrTimeout) {
		err = g.conn.Flush()
	}
	if err != nil || g.conn.Barrier(through) != nil {
		g.close() // the host is gone
	}
}
