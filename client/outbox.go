package client

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/net/gateway"
)

// batchBytes is the size at which a batch takes no further input.
const batchBytes = 256 << 10

// outbox is where senders meet the goroutine that delivers. It counts inputs
// from 1, for the client's whole life.
type outbox struct {
	wake chan struct{} // tells the deliverer that the open batch is not empty

	mu      sync.Mutex
	open    *batch
	room    chan struct{} // closed when the open batch is taken; nil if nobody waits
	stream  string
	skipped uint64 // the inputs of earlier streams: input i has the number i - skipped
	queued  uint64
	settled uint64   // the inputs up to this one are on disk
	after   uint64   // every later input has a higher seq than this
	waiters []waiter // in order

	refusals     int
	firstRefusal bus.Reply
}

// batch collects consecutive inputs.
type batch struct {
	block.Builder
	count int
}

func (b *batch) add(in *bus.Message) {
	b.Add(&bus.Step{Messages: []bus.Message{*in}})
	b.count++
}

func (b *batch) full() bool { return b.count == gateway.MaxBatchInputs || b.Size() >= batchBytes }

// seal returns the batch's frame, and empties it. Compressing it would take a
// tenth of all the work from sender to subscriber.
func (b *batch) seal() (frame []byte, count int) {
	b.Uncompressed = true
	count, b.count = b.count, 0
	return b.Seal().Frame, count
}

// waiter is a Call, or a Flush, that waits for one input to be settled.
type waiter struct {
	input uint64
	call  bool
	done  chan<- outcome // has room for one
}

type outcome struct {
	bus.Reply
	onFeed bool // only the seq is known
}

func newOutbox(lastSeq uint64) *outbox {
	return &outbox{wake: make(chan struct{}, 1), open: new(batch), stream: newStream(), after: lastSeq}
}

// newStream returns a name of 80 random bits. Every block repeats it, so it is no longer.
func newStream() string { return rand.Text()[:16] }

// queue adds an input to the open batch, waiting while that is full. If done is
// not nil, it gets the outcome.
func (c *Client) queue(ctx context.Context, in *bus.Message, done chan<- outcome) error {
	for {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if c.alive.Err() != nil {
			return context.Cause(c.alive)
		}
		room := c.outbox.add(in, done)
		if room == nil {
			return nil
		}
		if _, err := await(ctx, c, room); err != nil {
			return err
		}
	}
}

// add takes an input and returns nil. If the batch is full, it takes nothing, and
// returns a channel that is closed once there is room.
func (o *outbox) add(in *bus.Message, done chan<- outcome) (room <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.open.count == 0 {
		select {
		case o.wake <- struct{}{}:
		default:
		}
	}
	if o.open.full() {
		if o.room == nil {
			o.room = make(chan struct{})
		}
		return o.room
	}
	o.queued++
	o.open.add(&bus.Message{Kind: in.Kind, Topic: in.Topic, To: in.To, Data: in.Data, Stream: o.stream, N: o.queued - o.skipped})
	if done != nil {
		o.waiters = append(o.waiters, waiter{o.queued, true, done})
	}
	return nil
}

// exchange takes the open batch, and leaves an empty one in its place.
func (o *outbox) exchange(empty *batch) *batch {
	o.mu.Lock()
	defer o.mu.Unlock()
	taken := o.open
	o.open = empty
	if o.room != nil {
		close(o.room)
		o.room = nil
	}
	return taken
}

// mark returns a channel that receives once all that is queued now is settled.
func (o *outbox) mark() <-chan outcome {
	o.mu.Lock()
	defer o.mu.Unlock()
	done := make(chan outcome, 1)
	if o.settled == o.queued {
		done <- outcome{}
	} else {
		o.waiters = append(o.waiters, waiter{o.queued, false, done})
	}
	return done
}

// settle takes the receipt of the oldest inputs that have had none.
func (o *outbox) settle(r *gateway.Receipt) {
	o.mu.Lock()
	defer o.mu.Unlock()
	notes := r.Notes
	for i, seq := range r.Seqs {
		o.settled++
		o.after = max(o.after, seq)
		result := outcome{Reply: bus.Reply{Seq: seq}}
		if len(notes) > 0 && notes[0].Index == i {
			result.Data, result.Err, result.onFeed = notes[0].Data, notes[0].Err, notes[0].OnFeed
			notes = notes[1:]
		}
		told := false
		for len(o.waiters) > 0 && o.waiters[0].input == o.settled {
			told = told || o.waiters[0].call
			o.waiters[0].done <- result
			o.waiters[0], o.waiters = waiter{}, o.waiters[1:]
		}
		if result.Err != nil && !told {
			if o.refusals++; o.refusals == 1 {
				o.firstRefusal = result.Reply
			}
		}
	}
}

func (o *outbox) takeRefusals() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, first := o.refusals, o.firstRefusal
	o.refusals = 0
	switch n {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("the game refused the input at seq %d: %w", first.Seq, first.Err)
	}
	return fmt.Errorf("the game refused %d inputs, the first at seq %d: %w", n, first.Seq, first.Err)
}

func (o *outbox) unsettled() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.queued - o.settled
}
