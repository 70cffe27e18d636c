package gateway

import (
	"bytes"
	"slices"
	"sync"

	"github.com/fxamacker/cbor/v2"
	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
)

// Receipt says that a batch of consecutive inputs of one stream is on disk, and what
// became of them. It spares a sender from reading everybody's messages on the feed.
type Receipt struct {
	// Position is set, and nothing else, if the host had taken some of the inputs
	// before. Their fate is then on the feed, up to the position's seq.
	Position *Position `cbor:",omitempty"`

	Seqs  []uint64 // one for each input
	Notes []Note   // for those that have more to them than a seq, in order

	room int // for the notes' answers and error texts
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

// NoteOf returns what became of a step's input. It shares the step's memory.
func NoteOf(step *bus.Step) Note {
	for reply := range step.Replies() {
		if reply.Seq == step.Input().Seq {
			return Note{Data: reply.Data, Err: reply.Err}
		}
	}
	return Note{OnFeed: true}
}

// add appends the input of a step.
func (r *Receipt) add(step *bus.Step) {
	note := NoteOf(step)
	note.Index, r.Seqs = len(r.Seqs), append(r.Seqs, step.Input().Seq)
	size := len(note.Data)
	if note.Err != nil {
		size += len(note.Err.Text)
	}
	switch {
	case size == 0 && note.Err == nil && !note.OnFeed:
		return
	case size <= r.room:
		r.room -= size
		note.Data = bytes.Clone(note.Data)
	default:
		note.Data, note.Err, note.OnFeed = nil, nil, true
	}
	r.Notes = append(r.Notes, note)
}

// Decode reads a receipt from the reply to a batch.
func (r *Receipt) Decode(data []byte) error {
	*r = Receipt{Seqs: r.Seqs[:0]}
	return receiptDecoding.Unmarshal(data, r)
}

var receiptDecoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode() // fails only for an unknown option

func (g *Gateway) sendReceipt(replyTo string, r *Receipt) {
	data, err := cbor.Marshal(r)
	if err != nil {
		g.reply(replyTo, bus.Reply{Err: bus.ErrFailed.Withf("receipt: %v", err)})
		return
	}
	if r.Position != nil || slices.ContainsFunc(r.Notes, func(n Note) bool { return n.OnFeed }) {
		g.feed.linger()
	}
	g.send(&natsgo.Msg{Subject: replyTo, Data: data})
}

// receipts fills in the receipts that batches wait for, from durable steps. It
// keeps nothing of a stream between two batches: the host has its position.
type receipts struct {
	mu       sync.Mutex
	byStream map[string][]*awaited
}

// awaited is the receipt for the inputs of a stream from first to last.
type awaited struct {
	Receipt
	stream      string
	first, last uint64
	replyTo     string
}

// await asks for the receipt of a batch.
func (r *receipts) await(inputs []bus.Message, replyTo string, room int) *awaited {
	a := &awaited{stream: inputs[0].Stream, first: inputs[0].N, last: inputs[len(inputs)-1].N, replyTo: replyTo}
	a.Seqs, a.room = make([]uint64, 0, len(inputs)), room
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byStream[a.stream] = append(r.byStream[a.stream], a)
	return a
}

// abandon gives up a receipt. It returns false if that has been sent.
func (r *receipts) abandon(a *awaited) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.remove(a)
}

func (r *receipts) remove(a *awaited) (found bool) {
	all := r.byStream[a.stream]
	i := slices.Index(all, a)
	switch {
	case i < 0:
		return false
	case len(all) == 1:
		delete(r.byStream, a.stream)
	default:
		r.byStream[a.stream] = slices.Delete(all, i, i+1)
	}
	return true
}

// add enters a durable step, and appends the receipts that it completes to done.
func (r *receipts) add(step *bus.Step, done []*awaited) []*awaited {
	in := step.Input()
	if in.Stream == "" {
		return done
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier := len(done)
	for _, a := range r.byStream[in.Stream] {
		if in.N == a.first+uint64(len(a.Seqs)) {
			if a.add(step); in.N == a.last {
				done = append(done, a)
			}
		}
	}
	for _, a := range done[earlier:] {
		r.remove(a)
	}
	return done
}
