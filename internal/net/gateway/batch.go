package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"sync"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/net/protocol"
)

// The largest batch, in bytes and in inputs.
const (
	MaxBatch       = 256 << 20
	MaxBatchInputs = 4096
)

// The refusals that only a batch can get.
var (
	// ErrOtherHost says that Reprise-Host names another host. During a takeover
	// two hosts may hear a batch, and only one may judge it.
	ErrOtherHost = &bus.Error{Code: 421, Text: "this is meant for another host"}
	// ErrGap says that the host lacks the input before the batch's first. The
	// reply's body is the stream's [Position].
	ErrGap = &bus.Error{Code: 410, Text: "the host does not continue this stream"}
	// ErrUncertain says that the batch is a resend, and that the host may have had it and forgotten.
	ErrUncertain = &bus.Error{Code: 412, Text: "the host has had too many senders since these inputs were first sent to tell whether it applied them"}
)

// Position is how far the host has got in a stream of numbered inputs.
type Position struct {
	N     uint64 `json:"n"`     // the number of the last input that it has taken, or 0 if it does not know the stream
	Seq   uint64 `json:"seq"`   // that input's seq
	Noted uint64 `json:"noted"` // the number of the last input that was answered, deferred or refused

	// Forgotten is for a stream that the host does not know. It has no input after this seq.
	Forgotten uint64 `json:"forgotten"`
}

// receiveBatch takes a block of numbered inputs from a Go client or a guest. The
// reply is a [Receipt] if the batch asks for one. Otherwise it says only that the
// host has taken the inputs, and their fate is on the feed.
func (g *Gateway) receiveBatch(msg *natsgo.Msg) {
	if !g.wantsReply(msg) {
		return
	}
	frame, err := g.frameOf(msg)
	if frame != nil {
		// Only what precedes the last token of a reply subject tells one connection from another.
		sender := msg.Header.Get(protocol.HeaderSource) + " " + msg.Reply[:strings.LastIndexByte(msg.Reply, '.')+1]
		err = g.batchLanes.add(sender, len(frame), func() { g.takeBatch(msg, frame) })
	}
	if frame == nil || err != nil {
		g.reply(msg.Reply, bus.Reply{Err: err})
	}
}

// frameOf returns a whole batch, or nil for a piece that is not its last.
func (g *Gateway) frameOf(msg *natsgo.Msg) ([]byte, *bus.Error) {
	if err := checkBatchSource(msg.Header.Get(protocol.HeaderSource)); err != nil {
		return nil, bus.ErrBadPayload.Withf("header %s: %v", protocol.HeaderSource, err)
	}
	if host := msg.Header.Get(HeaderHost); host != "" && host != g.id {
		return nil, ErrOtherHost
	}
	if name := msg.Header.Get(HeaderBatch); name != "" {
		return g.uploads.assemble(name, msg)
	}
	if len(msg.Data) == 0 {
		return nil, bus.ErrBadPayload.Withf("batch: it is empty")
	}
	return msg.Data, nil
}

func checkBatchSource(source string) error {
	for _, prefix := range []string{bus.ClientPrefix, bus.GuestPrefix} {
		if name, found := strings.CutPrefix(source, prefix); found {
			return bus.CheckName("name", name)
		}
	}
	return errors.New(`use "client:NAME" or "guest:NAME"`)
}

// takeBatch runs in its sender's lane.
func (g *Gateway) takeBatch(msg *natsgo.Msg, frame []byte) {
	b := batches.Get().(*batch)
	defer b.recycle()
	switch err := b.read(frame, msg.Header.Get(protocol.HeaderSource)); {
	case err != nil || len(b.inputs) == 0:
		g.reply(msg.Reply, bus.Reply{Err: err})
	case msg.Header.Get(HeaderReceipt) == "":
		g.reply(msg.Reply, bus.Reply{Err: bus.AsError(g.host.Submit(b.inputs))})
	default:
		g.takeForReceipt(msg, b.inputs)
	}
}

// takeForReceipt gives the host the inputs that it has not had. Unless it had
// some, [Gateway.Publish] sends the receipt.
func (g *Gateway) takeForReceipt(msg *natsgo.Msg, inputs []bus.Message) {
	first := &inputs[0]
	for i := range inputs {
		if inputs[i].Stream != first.Stream || inputs[i].N != first.N+uint64(i) {
			g.refuse(msg, bus.ErrBadPayload.Withf("batch: a receipt is for consecutive inputs of one stream"))
			return
		}
	}
	// It waits before the position is read, so no step can pass unseen between the two.
	a := g.receipts.await(inputs, msg.Reply, PieceSize(g.conn))
	at := g.host.Position(first.Source, first.Stream)
	after, err := strconv.ParseUint(cmp.Or(msg.Header.Get(HeaderAfter), "0"), 10, 64)

	var refusal bus.Reply
	switch {
	case err != nil:
		refusal.Err = bus.ErrBadPayload.Withf("header %s: it is not a seq", HeaderAfter)
	case after > 0 && after < at.Forgotten:
		refusal.Err = ErrUncertain
	case first.N-1 > at.N:
		refusal.Err = ErrGap
		refusal.Data, _ = json.Marshal(at) // numbers always encode
	default:
		g.feed.expectReader() // for a deferred reply
		refusal.Err = bus.AsError(g.host.Submit(inputs[min(at.N-(first.N-1), uint64(len(inputs))):]))
	}
	switch {
	case refusal.Err != nil:
		if g.receipts.abandon(a) {
			g.reply(msg.Reply, refusal)
		}
	case at.N >= first.N && g.receipts.abandon(a): // some of its steps may have passed already
		if at = g.host.Position(first.Source, first.Stream); g.feed.awaitDurable(at.Seq) {
			g.sendReceipt(msg.Reply, &Receipt{Position: &at})
		}
	}
}

// batch is the memory in which a batch is decoded.
type batch struct {
	decoder block.Decoder
	inputs  []bus.Message
}

var batches = sync.Pool{New: func() any { return &batch{decoder: block.Decoder{Limit: 2 * MaxBatch}} }}

func (b *batch) read(frame []byte, source string) *bus.Error {
	parsed, err := block.Parse(frame)
	if err != nil {
		return bus.ErrBadPayload.Withf("batch: %v", err)
	}
	for step, err := range b.decoder.Steps(parsed) {
		switch {
		case err != nil:
			return bus.ErrBadPayload.Withf("batch: %v", err)
		case len(step.Messages) != 1:
			return bus.ErrBadPayload.Withf("batch: each step must be one input")
		case len(b.inputs) == MaxBatchInputs:
			return bus.ErrTooLarge.Withf("batch: the limit is %d inputs", MaxBatchInputs)
		}
		b.inputs = append(b.inputs, step.Messages[0])
		in := &b.inputs[len(b.inputs)-1]
		if in.Stream == "" || in.N == 0 || len(in.Stream) > MaxID || len(in.ID) > MaxID {
			return bus.ErrBadPayload.Withf("batch: each input needs a stream and a number, and a stream's name or an id has at most %d bytes", MaxID)
		}
		in.Seq, in.Deferred, in.Source = 0, false, source
	}
	return nil
}

func (b *batch) recycle() {
	clear(b.inputs)
	b.inputs = b.inputs[:0]
	batches.Put(b)
}
