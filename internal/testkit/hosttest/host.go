// Package hosttest is a small game with its log in memory, for testing the
// gateway and the server apart from the machine.
package hosttest

import (
	"bytes"
	"iter"
	"sort"
	"strings"
	"sync"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/testkit/blocktest"
	"github.com/reprise/reprise/internal/valid"
)

// Host takes every input as it comes. These topics do more:
//
//	test.echo     answers with the payload
//	test.refuse   is refused, with the payload as the reason
//	test.tell     raises test.told for the audience that the payload names
type Host struct {
	// Hold stops the host from taking inputs while it is locked.
	Hold sync.Mutex

	mu      sync.Mutex
	seq     uint64
	streams map[string]gateway.Position
	open    block.Builder
	replies []func()
	blocks  []block.Block
	wake    chan struct{}
}

// New returns a host with an empty log.
func New() *Host { return &Host{streams: map[string]gateway.Position{}, wake: make(chan struct{}, 1)} }

// Commit hands each block to publish, until stop is closed.
func (h *Host) Commit(publish func(block.Block), stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-h.wake:
		}
		h.mu.Lock()
		sealed, replies := h.open.Seal(), h.replies
		if h.replies = nil; sealed.Last != 0 {
			h.blocks = append(h.blocks, block.Block{First: sealed.First, Last: sealed.Last, Frame: sealed.Frame})
		}
		h.mu.Unlock()
		if sealed.Last != 0 {
			publish(sealed)
		}
		for _, reply := range replies {
			reply()
		}
	}
}

// Submit implements gateway.Host.
func (h *Host) Submit(inputs []bus.Message) error { return h.take(inputs, nil) }

// Request implements gateway.Host.
func (h *Host) Request(in bus.Message, reply func(bus.Reply)) {
	if in.Source == bus.SourceHost {
		return // this game takes no notice of who is present
	}
	if err := h.take([]bus.Message{in}, reply); err != nil {
		reply(bus.Reply{Err: bus.AsError(err)})
	}
}

func (h *Host) take(inputs []bus.Message, reply func(bus.Reply)) error {
	h.Hold.Lock()
	defer h.Hold.Unlock()
	h.mu.Lock()
	defer h.mu.Unlock()
	select {
	case h.wake <- struct{}{}:
	default:
	}
	for _, in := range inputs {
		if in.Stream == "" {
			if err := valid.Payload(in.Data); err != nil {
				return err
			}
		} else if last := h.streams[in.Stream].N; in.N <= last {
			continue
		} else if in.N > last+1 {
			return bus.ErrRefused.Withf("input %d came after input %d", in.N, last)
		}
		h.streams[in.Stream] = gateway.Position{N: in.N, Seq: h.seq + 1}
		step := h.step(in)
		h.open.Add(&step)
		if reply != nil {
			for r := range step.Replies() {
				h.replies = append(h.replies, func() { reply(r) })
			}
		}
	}
	return nil
}

func (h *Host) step(in bus.Message) bus.Step {
	in.Seq, in.Kind = h.seq+1, max(in.Kind, bus.KindEvent)
	messages := []bus.Message{in}
	out := bus.Message{Seq: in.Seq + 1, Cause: in.Seq, Source: bus.SourceHost}
	switch in.Topic {
	case "test.echo":
		out.Kind, out.Topic, out.Data = bus.KindAnswer, in.Topic, bytes.Clone(in.Data)
		messages = append(messages, out)
	case "test.refuse":
		var why string
		_ = bus.Decode(in.Data, &why) // any other payload gives no reason
		messages[0].Err = bus.ErrRefused.Withf("%s", why)
	case "test.tell":
		out.Kind, out.Topic, out.Audience, out.Data = bus.KindEvent, "test.told", strings.Trim(string(in.Data), `"`), in.Data
		messages = append(messages, out)
	}
	h.seq += uint64(len(messages))
	return bus.Step{Messages: messages}
}

// Blocks implements gateway.Host.
func (h *Host) Blocks(from uint64) iter.Seq2[block.Block, error] {
	h.mu.Lock()
	blocks := h.blocks
	h.mu.Unlock()
	return func(yield func(block.Block, error) bool) {
		for _, b := range blocks[sort.Search(len(blocks), func(i int) bool { return blocks[i].Last >= from }):] {
			if !yield(b, nil) {
				return
			}
		}
	}
}

// Position implements gateway.Host.
func (h *Host) Position(_, stream string) gateway.Position {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.streams[stream]
}

// Status implements gateway.Host.
func (h *Host) Status() any { return map[string]uint64{"seq": h.Seq()} }

// Seq returns the seq of the last message that the host has taken.
func (h *Host) Seq() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seq
}

// Inputs returns the inputs that were committed.
func (h *Host) Inputs() (inputs []bus.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var decoder block.Decoder
	for _, b := range h.blocks {
		steps, _ := blocktest.Collect(decoder.Steps(b)) // the host sealed them itself
		for _, step := range steps {
			inputs = append(inputs, *step.Input())
		}
	}
	return inputs
}
