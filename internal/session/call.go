package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
)

// ErrPending is wrapped by the error of a call whose context ended after its step had begun.
var ErrPending = errors.New("the game has taken the input, and its reply is still to come")

// Caller returns the session as one source in this process uses it. Its replies do not wait for the disk.
func (l *Live) Caller(source string) bus.Caller { return caller{l.Knowing, l, source} }

type caller struct {
	codec.Knowing
	live   *Live
	source string
}

// call is one input on its way. Its caller and its step race to move it on from waiting.
type call struct {
	in      bus.Message
	replies chan bus.Reply
	state   atomic.Int32
}

const (
	callWaiting int32 = iota
	callWithdrawn
	callRunning
	callStepped
)

// Call returns when ctx ends, if not before. The input is then never applied, unless the error is [ErrPending].
func (c caller) Call(ctx context.Context, in bus.Message) (bus.Reply, error) {
	if err := ctx.Err(); err != nil {
		return bus.Reply{}, err
	}
	in.Source = c.source
	l, sent := c.live, &call{in: in, replies: make(chan bus.Reply, 1)}
	switch _, timed := ctx.Deadline(); {
	case ctx.Done() == nil:
		l.apply(ctx, sent, l.enter())
	case !timed && l.tryEnter():
		l.apply(ctx, sent, true)
	default: // neither a lock nor a handler can be interrupted, so another goroutine meets them
		select {
		case l.line <- struct{}{}:
		case <-ctx.Done():
			return bus.Reply{}, ctx.Err()
		}
		sent.in.Data = bytes.Clone(in.Data)
		go func() {
			open := l.enter()
			<-l.line
			l.apply(ctx, sent, open)
		}()
	}
	return sent.await(ctx)
}

// apply steps a call that is still wanted, and lets go of the lock.
func (l *Live) apply(ctx context.Context, c *call, open bool) {
	defer l.mu.Unlock()
	switch {
	case !open:
		c.replies <- bus.Reply{Err: ErrStopped}
	case ctx.Err() == nil && c.state.CompareAndSwap(callWaiting, callRunning):
		_ = l.step(l.now(), &c.in, Waiter{Reply: func(r bus.Reply) { c.replies <- r }})
		c.state.Store(callStepped)
	}
}

func (c *call) await(ctx context.Context) (reply bus.Reply, err error) {
	select {
	case reply = <-c.replies:
	case <-ctx.Done():
		if c.state.CompareAndSwap(callWaiting, callWithdrawn) {
			return reply, ctx.Err()
		}
		stepped := c.state.Load() == callStepped
		select {
		case reply = <-c.replies:
		default:
			if stepped { // so it is a deferred reply that has been waited for in vain
				return reply, fmt.Errorf("%w: %w", ErrPending, ctx.Err())
			}
			return reply, ErrPending
		}
	}
	if reply.Err != nil {
		return reply, reply.Err
	}
	return reply, nil
}
