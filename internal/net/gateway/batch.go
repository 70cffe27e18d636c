package gateway

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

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

// ErrOtherHost refuses a batch whose Reprise-Host names another host. During a
// takeover two hosts may hear it, and only one may judge it.
var ErrOtherHost = &bus.Error{Code: 421, Text: "the batch is meant for another host"}

const (
	maxUploadBytes = 2 * MaxBatch // of all the batches that have arrived in part
	uploadTimeout  = time.Minute  // between two pieces of a batch
)

// batches takes blocks of numbered inputs from Go clients and guests. The reply
// is a [Receipt] if the batch asks for one. Otherwise it says only that the host
// has taken them, and their fate is on the feed.
type batches struct {
	*Gateway
	decoder block.Decoder
	run     []bus.Message

	mu          sync.Mutex // a timer drops abandoned uploads
	uploads     map[string]*upload
	uploadBytes int
}

// upload is a batch that has arrived in part.
type upload struct {
	frame  []byte
	size   int
	expiry *time.Timer
}

func newBatches(g *Gateway) *batches { return &batches{Gateway: g, uploads: map[string]*upload{}} }

func (b *batches) receive(msg *natsgo.Msg) {
	if !b.wantsReply(msg) {
		return
	}
	defer b.forgetRun()
	inputs, err := b.read(msg)
	switch {
	case err != nil || len(inputs) == 0:
		b.reply(msg.Reply, bus.Reply{Err: err})
	case msg.Header.Get(HeaderReceipt) == "":
		b.reply(msg.Reply, bus.Reply{Err: b.submit(inputs)})
	default:
		if err := b.submitForReceipt(inputs, msg.Reply); err != nil {
			b.reply(msg.Reply, bus.Reply{Err: err})
		}
	}
}

// read returns the inputs of a batch, or none for a piece that is not its last.
func (b *batches) read(msg *natsgo.Msg) ([]bus.Message, *bus.Error) {
	source := msg.Header.Get(protocol.HeaderSource)
	if err := checkBatchSource(source); err != nil {
		return nil, bus.ErrBadPayload.Withf("header %s: %v", protocol.HeaderSource, err)
	}
	if host := msg.Header.Get(HeaderHost); host != "" && host != b.id {
		return nil, ErrOtherHost
	}
	frame := msg.Data
	if name := msg.Header.Get(HeaderBatch); name != "" {
		var err *bus.Error
		if frame, err = b.assemble(name, msg); frame == nil {
			return nil, err
		}
	}
	batch, err := block.Parse(frame)
	if err != nil {
		return nil, bus.ErrBadPayload.Withf("batch: %v", err)
	}
	for step, err := range b.decoder.Steps(batch) {
		switch {
		case err != nil:
			return nil, bus.ErrBadPayload.Withf("batch: %v", err)
		case len(step.Messages) != 1:
			return nil, bus.ErrBadPayload.Withf("batch: each step must be one input")
		case len(b.run) == MaxBatchInputs:
			return nil, bus.ErrTooLarge.Withf("batch: the limit is %d inputs", MaxBatchInputs)
		}
		b.run = append(b.run, step.Messages[0])
		in := &b.run[len(b.run)-1]
		if in.Stream == "" || in.N == 0 || len(in.Stream) > MaxID || len(in.ID) > MaxID {
			return nil, bus.ErrBadPayload.Withf("batch: each input needs a stream and a number, and a stream's name or an id has at most %d bytes", MaxID)
		}
		in.Seq, in.Deferred, in.Source = 0, false, source
	}
	return b.run, nil
}

func checkBatchSource(source string) error {
	for _, prefix := range []string{bus.ClientPrefix, bus.GuestPrefix} {
		if name, found := strings.CutPrefix(source, prefix); found {
			return bus.CheckName("name", name)
		}
	}
	return errors.New(`use "client:NAME" or "guest:NAME"`)
}

func (b *batches) submit(inputs []bus.Message) *bus.Error {
	for run := range slices.Chunk(inputs, maxRun) {
		if err := b.host.Submit(run); err != nil {
			return bus.ErrRefused.Withf("%v", err)
		}
	}
	return nil
}

// submitForReceipt leaves the reply to [Gateway.Publish], unless it returns an error.
func (b *batches) submitForReceipt(inputs []bus.Message, replyTo string) *bus.Error {
	stream, last := inputs[0].Stream, inputs[len(inputs)-1].N
	a := &awaited{Receipt: Receipt{Seqs: make([]uint64, 0, len(inputs))}, first: inputs[0].N, count: len(inputs), replyTo: replyTo}
	if err := b.receipts.await(stream, a); err != nil {
		return err
	}
	b.feed.expectReader() // for a deferred reply

	// The first goes alone, because only its refusal says that the host took none.
	if err := b.submit(inputs[:1]); err != nil {
		if b.receipts.abandon(stream, a) {
			return ErrNewStream.Withf("%v", err)
		}
		return err
	}
	b.receipts.took(stream, last)
	err := b.submit(inputs[1:])
	if err != nil {
		b.receipts.abandon(stream, a)
	}
	return err
}

func (b *batches) forgetRun() {
	clear(b.run)
	b.run = b.run[:0]
}

// assemble adds a piece to its batch, and returns the frame once it is whole.
func (b *batches) assemble(name string, msg *natsgo.Msg) ([]byte, *bus.Error) {
	offset, offsetErr := strconv.Atoi(msg.Header.Get(HeaderOffset))
	size, sizeErr := strconv.Atoi(msg.Header.Get(HeaderSize))
	switch {
	case offsetErr != nil || sizeErr != nil || offset < 0 || offset > size || len(msg.Data) == 0 || len(msg.Data) > size-offset || len(name) > MaxID:
		return nil, bus.ErrBadPayload.Withf("a piece needs a body, and %s and %s that fit it", HeaderOffset, HeaderSize)
	case size > MaxBatch:
		return nil, bus.ErrTooLarge.Withf("the batch has %d bytes, and the limit is %d", size, MaxBatch)
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if offset == 0 {
		b.forgetUpload(name)
		if b.uploadBytes+max(size, PieceSize) > maxUploadBytes {
			return nil, bus.ErrOverloaded.Withf("too many large batches are arriving: try again")
		}
		b.uploadBytes += max(size, PieceSize)
		b.uploads[name] = &upload{size: size, expiry: time.AfterFunc(uploadTimeout, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.forgetUpload(name)
		})}
	}
	u := b.uploads[name]
	if u == nil || u.size != size || len(u.frame) != offset {
		return nil, bus.ErrRefused.Withf("an earlier piece of the batch is missing: send it again from its start")
	}
	if u.frame = append(u.frame, msg.Data...); len(u.frame) < size {
		u.expiry.Reset(uploadTimeout)
		return nil, nil
	}
	b.forgetUpload(name)
	return u.frame, nil
}

func (b *batches) forgetUpload(name string) {
	if u := b.uploads[name]; u != nil {
		u.expiry.Stop()
		b.uploadBytes -= max(u.size, PieceSize)
		delete(b.uploads, name)
	}
}
