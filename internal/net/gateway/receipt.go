package gateway

import (
	"bytes"
	"maps"
	"slices"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"github.com/reprise/reprise/bus"
)

const (
	maxAwaited = 64      // receipts of one stream; past it, the oldest is never sent
	maxStreams = 1 << 14 // past it, those with nothing on its way are forgotten
)

// ErrNewStream refuses a batch whose first input does not follow what the host
// remembers of its stream, while no input of that stream is on its way to the
// disk. The feed therefore shows all that will ever come of the stream, and the
// sender can number the rest afresh.
var ErrNewStream = &bus.Error{Code: 410, Text: "the host does not continue this stream"}

// Receipt says what became of consecutive inputs of one stream, once they are
// on disk. It spares a sender from reading everybody's messages on the feed.
type Receipt struct {
	Seqs  []uint64 // one for each input
	Notes []Note   // for those that have more to them than a seq, in order

	size int // of the notes' answers and error texts
}

// Note is the answer to one input, or its refusal.
type Note struct {
	_     struct{} `cbor:",toarray"`
	Index int      // in Seqs
	Data  []byte
	Err   *bus.Error

	// OnFeed says that the reply is deferred, or did not fit in the receipt.
	OnFeed bool
}

// Add appends the input of a step.
func (r *Receipt) Add(step *bus.Step) {
	in := step.Input()
	note := Note{Index: len(r.Seqs), OnFeed: true}
	r.Seqs = append(r.Seqs, in.Seq)
	for reply := range step.Replies() {
		if reply.Seq == in.Seq {
			note.Data, note.Err, note.OnFeed = reply.Data, reply.Err, false
		}
	}
	size := len(note.Data)
	if note.Err != nil {
		size += len(note.Err.Text)
	}
	switch {
	case size == 0 && note.Err == nil && !note.OnFeed:
		return
	case r.size+size <= PieceSize:
		r.size += size
		note.Data = bytes.Clone(note.Data)
	default:
		note.Data, note.OnFeed = nil, true
		if note.Err != nil {
			note.Err = &bus.Error{Code: note.Err.Code, Text: "see the log"}
		}
	}
	r.Notes = append(r.Notes, note)
}

// Decode reads a receipt from the reply to a batch.
func (r *Receipt) Decode(data []byte) error {
	r.Seqs, r.Notes = r.Seqs[:0], nil
	return receiptDecoding.Unmarshal(data, r)
}

var receiptDecoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode() // fails only for an unknown option

// receipts fills in the receipts that batches wait for, from durable steps.
type receipts struct {
	mu      sync.Mutex
	streams map[string]*stream
}

// stream is how far the inputs of one sender have got.
type stream struct {
	taken, durable uint64 // the highest N that the host has taken, and that is on disk
	awaited        []*awaited
}

type awaited struct {
	Receipt
	first   uint64
	count   int
	replyTo string
}

// stream finds or makes a stream. The caller holds the lock.
func (r *receipts) stream(name string) *stream {
	s := r.streams[name]
	if s == nil {
		if len(r.streams) >= maxStreams {
			maps.DeleteFunc(r.streams, func(_ string, s *stream) bool { return s.taken <= s.durable && len(s.awaited) == 0 })
		}
		s = &stream{}
		r.streams[name] = s
	}
	return s
}

// await asks for the receipt of a batch that is about to go to the host.
func (r *receipts) await(name string, a *awaited) *bus.Error {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.stream(name)
	if a.first <= s.durable {
		return bus.ErrRefused.Withf("input %d is in the log already: read its fate from the feed", a.first)
	}
	if len(s.awaited) == maxAwaited {
		s.awaited = slices.Delete(s.awaited, 0, 1)
	}
	s.awaited = append(s.awaited, a)
	return nil
}

// abandon gives up a receipt, and reports whether nothing of its stream is on its way to the disk.
func (r *receipts) abandon(name string, a *awaited) (idle bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.stream(name)
	s.awaited = slices.DeleteFunc(s.awaited, func(other *awaited) bool { return other == a })
	return s.taken <= s.durable
}

// took notes that the host may have taken a stream's inputs up to n.
func (r *receipts) took(name string, n uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.stream(name)
	s.taken = max(s.taken, n)
}

// add enters a durable step, and appends the receipts that it completes to done.
func (r *receipts) add(step *bus.Step, done []*awaited) []*awaited {
	in := step.Input()
	if in.Stream == "" {
		return done
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.stream(in.Stream)
	s.durable = in.N
	complete := len(done)
	for _, a := range s.awaited {
		if in.N == a.first+uint64(len(a.Seqs)) {
			if a.Add(step); len(a.Seqs) == a.count {
				done = append(done, a)
			}
		}
	}
	if len(done) > complete {
		s.awaited = slices.DeleteFunc(s.awaited, func(a *awaited) bool { return len(a.Seqs) == a.count })
	}
	return done
}
