package client

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
)

const (
	// maxInFlight is how many batches may wait for their receipts. While that
	// many do, the open batch grows, which is all the batching there is.
	maxInFlight = 8

	// stallTimeout is how long a host may answer no batch before they are sent again.
	stallTimeout = 30 * time.Second
)

var errStalled = errors.New("the host has not confirmed a batch in time")

// deliverer carries batches to the host until each has its receipt. It is one goroutine.
type deliverer struct {
	*Client
	inFlight []sealed // oldest first
	spare    *batch

	forgottenBy string // the host that will not continue the stream, if one has said so
}

// sealed is a batch that was sent.
type sealed struct {
	frame []byte
	count int
}

func (c *Client) deliver() {
	d := deliverer{Client: c, spare: new(batch)}
	for {
		l, err := c.liveLink(c.alive)
		if err != nil {
			return
		}
		if err = d.recover(l); err == nil {
			err = d.pump(l)
		}
		if !errors.Is(err, errInterrupted) {
			c.stop(err)
		}
	}
}

// pump sends batches and takes their receipts, until the link ends.
func (d *deliverer) pump(l *link) error {
	inbox := l.conn.NewInbox() + "."
	replies := make(chan *natsgo.Msg, 4*maxInFlight)
	if _, err := l.conn.ChanSubscribe(inbox+"*", replies); err != nil {
		return l.end(err)
	}
	stalled := time.NewTimer(stallTimeout)
	defer stalled.Stop()

	var receipt gateway.Receipt
	for sent, confirmed := 0, 0; ; {
		if d.fill(); sent-confirmed < len(d.inFlight) {
			if sent == confirmed {
				stalled.Reset(stallTimeout)
			}
			if err := d.send(l, d.inFlight[sent-confirmed].frame, inbox+strconv.Itoa(sent)); err != nil {
				return l.end(err)
			}
			sent++
			continue
		}
		select {
		case <-d.outbox.wake:
		case reply := <-replies:
			if err := d.confirm(l, reply, reply.Subject == inbox+strconv.Itoa(confirmed), &receipt); err != nil {
				return l.end(err)
			}
			confirmed++
			stalled.Reset(stallTimeout)
		case <-stalled.C:
			if sent > confirmed {
				return l.end(errStalled)
			}
		case <-l.alive.Done():
			if len(replies) == 0 { // a host that quits hangs up right after its last receipt
				return context.Cause(l.alive)
			}
		}
	}
}

// fill seals the open batch, if it has inputs and may be sent.
func (d *deliverer) fill() {
	if len(d.inFlight) == maxInFlight {
		return
	}
	if d.spare = d.outbox.exchange(d.spare); d.spare.count > 0 {
		frame, count := d.spare.seal()
		d.inFlight = append(d.inFlight, sealed{frame, count})
	}
}

func (d *deliverer) send(l *link, frame []byte, replyTo string) error {
	msg, err := l.upload(l.alive, d.source, frame)
	if err != nil {
		return err
	}
	msg.Reply = replyTo
	msg.Header.Set(gateway.HeaderReceipt, "1")
	return l.conn.PublishMsg(msg)
}

// confirm settles the oldest batch, if the reply is its receipt.
func (d *deliverer) confirm(l *link, reply *natsgo.Msg, oldest bool, receipt *gateway.Receipt) error {
	if refusal := protocol.ErrorOf(reply); refusal != nil {
		if oldest && errors.Is(refusal, gateway.ErrNewStream) {
			d.forgottenBy = l.host
		}
		return refusal
	}
	if !oldest || len(d.inFlight) == 0 || receipt.Decode(reply.Data) != nil || len(receipt.Seqs) != d.inFlight[0].count {
		return errors.New("a batch has no receipt")
	}
	d.outbox.settle(receipt)
	d.inFlight = append(d.inFlight[:0], d.inFlight[1:]...)
	return nil
}

// recover settles the inputs whose receipts were lost with the last link, and
// leaves the rest ready to be sent again.
func (d *deliverer) recover(l *link) error {
	o := d.outbox
	if len(d.inFlight) == 0 {
		o.after = l.last
		return nil
	}
	receipt, err := l.findInputs(o.stream, o.settled-o.skipped+1, o.after)
	if err != nil {
		return fmt.Errorf("look for the inputs that were on their way: %w", err)
	}
	o.settle(receipt)
	o.after = l.last

	o.mu.Lock()
	defer o.mu.Unlock()
	oldSkipped := o.skipped
	if d.forgottenBy == l.host {
		o.stream, o.skipped, d.forgottenBy = newStream(), o.settled, ""
	}
	// refill copies the inputs of a frame that are not settled, numbered as they must be from here on.
	var decoder block.Decoder
	refill := func(b *batch, frame []byte) {
		for step, failure := range decoder.Steps(block.Block{Frame: frame}) {
			if err = failure; err == nil && step.Input().N+oldSkipped > o.settled {
				in := step.Input()
				in.Stream, in.N = o.stream, in.N+oldSkipped-o.skipped
				b.add(in)
			}
		}
	}
	again := d.inFlight[:0]
	for _, old := range d.inFlight {
		if refill(d.spare, old.frame); d.spare.count > 0 {
			frame, count := d.spare.seal()
			again = append(again, sealed{frame, count})
		}
	}
	d.inFlight = again
	frame, _ := o.open.seal()
	refill(o.open, frame)
	return err
}

// findInputs reads the log from after a seq up to the link's beginning, for the
// inputs of a stream from number n on.
func (l *link) findInputs(stream string, n, after uint64) (*gateway.Receipt, error) {
	receipt := new(gateway.Receipt)
	if after >= l.last {
		return receipt, nil
	}
	for step, err := range l.steps(l.alive, after+1) {
		if err != nil {
			return nil, err
		}
		if in := step.Input(); in.Stream == stream && in.N == n+uint64(len(receipt.Seqs)) {
			receipt.Add(step)
		}
		if step.LastSeq() >= l.last {
			break
		}
	}
	return receipt, nil
}

// upload sends all but the last piece of a batch, and returns the message that carries that.
func (l *link) upload(ctx context.Context, source string, frame []byte) (*natsgo.Msg, error) {
	msg := &natsgo.Msg{Subject: l.subjects.Batch(), Header: natsgo.Header{protocol.HeaderSource: {source}, gateway.HeaderHost: {l.host}}, Data: frame}
	if len(frame) <= gateway.PieceSize {
		return msg, nil
	}
	if len(frame) > gateway.MaxBatch {
		return nil, bus.ErrTooLarge.Withf("the batch has %d bytes, and the limit is %d", len(frame), gateway.MaxBatch)
	}
	msg.Header.Set(gateway.HeaderBatch, newStream())
	msg.Header.Set(gateway.HeaderSize, strconv.Itoa(len(frame)))
	for offset := 0; ; offset += gateway.PieceSize {
		msg.Header.Set(gateway.HeaderOffset, strconv.Itoa(offset))
		if msg.Data = frame[offset:]; len(msg.Data) <= gateway.PieceSize {
			return msg, nil
		}
		msg.Data = msg.Data[:gateway.PieceSize]
		if _, err := l.request(ctx, msg, stallTimeout); err != nil {
			return nil, err
		}
	}
}
