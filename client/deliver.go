package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
)

const (
	// How many batches may wait for their receipts, and how many bytes of them. While
	// that many do, the open batch grows, which is all the batching there is.
	maxInFlight      = 8
	maxInFlightBytes = 8 << 20

	// stallTimeout is how long a host may answer no batch before they are sent again.
	stallTimeout = 30 * time.Second

	// partingTime keeps the link to a host that takes no more inputs, while readers fetch its last steps.
	partingTime = 3 * time.Second
)

var (
	errStalled    = errors.New("the host has not confirmed a batch in time")
	errNoReceipt  = errors.New("a batch has no receipt")
	errRolledBack = fmt.Errorf("%w: it has lost inputs that it had confirmed, as when its newest log is moved away", gateway.ErrGoneBack)
)

// deliverer carries batches to the host until each has its receipt. It is one goroutine.
// On each new link it sends them all again, and the host skips what it has had.
type deliverer struct {
	*Client
	inFlight []*batch // oldest first
	spare    draft
	last     uint64 // a seq that is on disk, before every input that is in flight
	ownLast  uint64 // the seq of the last confirmed input of the client's own stream

	gapAt string // the host that will not continue the client's own stream, if one has said so
	gap   gateway.Position
}

func (c *Client) deliver() {
	d := deliverer{Client: c, spare: newDraft()}
	for {
		l, err := c.liveLink(c.alive)
		if err != nil {
			return
		}
		if err = d.prepare(l); err == nil {
			err = d.pump(l)
		}
		if !errors.Is(err, errInterrupted) {
			c.stop(err)
		}
	}
}

// prepare starts a new stream, if this host will not continue the old one.
func (d *deliverer) prepare(l *link) error {
	if len(d.inFlight) == 0 {
		d.last = l.last
	}
	gapAt := d.gapAt
	if d.gapAt = ""; gapAt != l.host {
		return nil
	}
	if d.gap.N > 0 || d.gap.Forgotten < max(d.ownLast, 1) { // so it has not merely forgotten an idle stream
		if d.options.Guest {
			return errRolledBack
		}
		d.log.Warn("the client goes on sending", "error", errRolledBack)
		d.ledger.lose(errRolledBack)
	}
	renumbered, stream, err := d.outbox.renumber(d.inFlight)
	if err != nil {
		return err
	}
	d.ledger.follow(stream)
	d.inFlight, d.last, d.ownLast = renumbered, l.last, 0
	return nil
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

	early := map[string]*natsgo.Msg{} // by subject: a refusal can overtake the receipts before it
	var receipt gateway.Receipt
	for sent, confirmed := 0, 0; ; {
		if d.fill(); sent-confirmed < len(d.inFlight) {
			if sent == confirmed {
				stalled.Reset(stallTimeout)
			}
			if err := d.send(l, d.inFlight[sent-confirmed], inbox+strconv.Itoa(sent)); err != nil {
				return err
			}
			sent++
			continue
		}
		select {
		case <-d.outbox.wake:
		case reply := <-replies:
			early[reply.Subject] = reply
			for ; confirmed < sent; confirmed++ {
				if reply = early[inbox+strconv.Itoa(confirmed)]; reply == nil {
					break
				}
				delete(early, reply.Subject)
				if err := d.confirm(l, reply, &receipt); err != nil {
					return err
				}
				stalled.Reset(stallTimeout)
			}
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
	size := 0
	for _, b := range d.inFlight {
		size += len(b.frame)
	}
	if len(d.inFlight) >= maxInFlight || size >= maxInFlightBytes {
		return
	}
	if d.spare = d.outbox.exchange(d.spare); d.spare.count > 0 {
		d.inFlight = append(d.inFlight, d.spare.seal())
	}
}

func (d *deliverer) send(l *link, b *batch, replyTo string) error {
	if len(b.frame) > gateway.MaxBatch {
		return bus.ErrTooLarge.Withf("a batch has %d bytes, and the limit is %d", len(b.frame), gateway.MaxBatch)
	}
	msg, err := l.upload(d.source, b.frame)
	if err != nil {
		return l.end(err)
	}
	msg.Reply = replyTo
	if msg.Header.Set(gateway.HeaderReceipt, "1"); b.sent {
		msg.Header.Set(gateway.HeaderAfter, strconv.FormatUint(max(b.after, 1), 10))
	} else {
		b.sent, b.after = true, d.last
	}
	if err := l.conn.PublishMsg(msg); err != nil {
		return l.end(err)
	}
	return nil
}

// confirm takes the reply to the oldest batch.
func (d *deliverer) confirm(l *link, reply *natsgo.Msg, receipt *gateway.Receipt) (err error) {
	b := d.inFlight[0]
	own := d.ledger.follows(b.stream)
	switch refusal := protocol.ErrorOf(reply); {
	case refusal == nil:
	case errors.Is(refusal, gateway.ErrGap) && own && json.Unmarshal(reply.Data, &d.gap) == nil:
		d.gapAt = l.host
		return l.end(refusal)
	case errors.Is(refusal, bus.ErrRefused) && !d.joining():
		return l.endAfter(partingTime, refusal)
	case errors.Is(refusal, bus.ErrOverloaded):
		return l.endAfter(longestPause, refusal)
	case errors.Is(refusal, bus.ErrRefused), errors.Is(refusal, gateway.ErrOtherHost):
		return l.end(refusal)
	default:
		return fmt.Errorf("the host refuses the client's inputs: %w", refusal)
	}
	if receipt.Decode(reply.Data) != nil || receipt.Position == nil && len(receipt.Seqs) != b.count {
		return l.end(errNoReceipt)
	}
	var last uint64
	if at := receipt.Position; at == nil {
		last = receipt.Seqs[b.count-1]
	} else if own {
		if last, err = l.recall(receipt, b, d.last); err != nil {
			return err
		}
	}
	if d.last = max(d.last, last); own {
		d.ownLast = max(d.ownLast, last)
	}
	d.ledger.settle(b, receipt)
	d.inFlight = slices.Delete(d.inFlight, 0, 1)
	return nil
}

// upload sends all but the last piece of a batch, and returns the message that carries that.
func (l *link) upload(source string, frame []byte) (*natsgo.Msg, error) {
	msg := &natsgo.Msg{Subject: l.subjects.Batch(), Header: natsgo.Header{protocol.HeaderSource: {source}, gateway.HeaderHost: {l.host}}, Data: frame}
	size := gateway.PieceSize(l.conn)
	if len(frame) <= size {
		return msg, nil
	}
	msg.Header.Set(gateway.HeaderBatch, newStream())
	msg.Header.Set(gateway.HeaderSize, strconv.Itoa(len(frame)))
	for offset := 0; ; offset += size {
		msg.Header.Set(gateway.HeaderOffset, strconv.Itoa(offset))
		if msg.Data = frame[offset:]; len(msg.Data) <= size {
			return msg, nil
		}
		msg.Data = msg.Data[:size]
		if _, err := l.request(l.alive, msg, stallTimeout); err != nil {
			return nil, err
		}
	}
}
