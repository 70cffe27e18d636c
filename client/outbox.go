package client

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
)

// batchBytes is the size at which a batch takes no further input.
const batchBytes = 256 << 10

// outbox is where senders meet the goroutine that delivers. It numbers their
// inputs, and gathers them in a batch.
type outbox struct {
	wake      chan struct{} // tells the deliverer that the open batch is not empty
	maxInputs int           // in one batch

	mu       sync.Mutex
	open     draft
	room     signal // fires when the open batch is taken
	stream   string // the client's own
	numbered uint64 // the last number given out in it
	queued   uint64 // inputs of any stream, over the client's whole life
}

// batch is consecutive inputs of one stream.
type batch struct {
	stream string
	first  uint64
	count  int
	calls  []chan<- outcome // by index, up to the last Call; each has room for one
	frame  []byte           // nil while it is a draft

	sent  bool
	after uint64 // a seq that was on disk before it was first sent
}

// call returns where the outcome of the i'th input goes, or nil if no Call waits for it.
func (b *batch) call(i int) chan<- outcome {
	if i < len(b.calls) {
		return b.calls[i]
	}
	return nil
}

// draft is a batch that still takes inputs.
type draft struct {
	batch
	builder *block.Builder
}

// newDraft does not compress: that would take a tenth of all the work from sender to subscriber.
func newDraft() draft { return draft{builder: &block.Builder{Uncompressed: true}} }

func (d *draft) add(in *bus.Message, done chan<- outcome) {
	if d.count == 0 {
		d.stream, d.first = in.Stream, in.N
	}
	if done != nil {
		d.calls = append(append(d.calls, make([]chan<- outcome, d.count-len(d.calls))...), done)
	}
	d.builder.Add(&bus.Step{Messages: []bus.Message{*in}})
	d.count++
}

// seal returns the batch, and leaves the draft empty.
func (d *draft) seal() *batch {
	sealed := d.batch
	sealed.frame, d.batch = d.builder.Seal().Frame, batch{}
	return &sealed
}

func newOutbox(maxInputs int) *outbox {
	return &outbox{wake: make(chan struct{}, 1), maxInputs: maxInputs, open: newDraft(), stream: newStream()}
}

// newStream returns a name of 80 random bits. Every block repeats it, so it is no longer.
func newStream() string { return rand.Text()[:16] }

// queue adds an input to the open batch, waiting while that cannot take it. If
// done is not nil, it gets the outcome.
func (c *Client) queue(ctx context.Context, in *bus.Message, done chan<- outcome) error {
	for {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if c.alive.Err() != nil {
			return context.Cause(c.alive)
		}
		room := c.outbox.add(*in, done)
		if room == nil {
			return nil
		}
		if _, err := await(ctx, c, room); err != nil {
			return err
		}
	}
}

// add takes an input, numbers it unless it has a stream, and returns nil. If the open batch is full
// or is of another stream, it takes nothing, and returns a channel that is closed once there is room.
func (o *outbox) add(in bus.Message, done chan<- outcome) (room <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if in.Stream == "" {
		in.Stream, in.N = o.stream, o.numbered+1
	}
	switch b := &o.open; {
	case b.count == 0:
		select {
		case o.wake <- struct{}{}:
		default:
		}
	case b.count == o.maxInputs, b.builder.Size() >= batchBytes, in.Stream != b.stream, in.N != b.first+uint64(b.count):
		return o.room.next()
	}
	if o.queued++; in.Stream == o.stream {
		o.numbered++
	}
	o.open.add(&in, done)
	return nil
}

// exchange takes the open batch, and leaves an empty one in its place.
func (o *outbox) exchange(empty draft) draft {
	o.mu.Lock()
	defer o.mu.Unlock()
	taken := o.open
	o.open = empty
	o.room.fire()
	return taken
}

func (o *outbox) count() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.queued
}

// renumber moves the client's own inputs to a new stream: those in the given
// batches, and those in the open one. It returns them all, and the stream.
func (o *outbox) renumber(batches []*batch) (all []*batch, stream string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.open.count > 0 {
		batches = append(batches, o.open.seal())
		o.room.fire()
	}
	old := o.stream
	o.stream, o.numbered = newStream(), 0
	var decoder block.Decoder
	for i, b := range batches {
		if b.stream != old {
			continue
		}
		for step, err := range decoder.Steps(block.Block{Frame: b.frame}) {
			if err != nil {
				return nil, "", err
			}
			o.numbered++
			step.Input().Stream, step.Input().N = o.stream, o.numbered
			o.open.add(step.Input(), b.call(o.open.count))
		}
		batches[i] = o.open.seal()
	}
	return batches, o.stream, nil
}

// signal wakes all who wait for the next change. Its owner's lock guards it.
type signal struct{ waiting chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) fire() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
