package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/net/gateway"
)

// Now is a seq to read from. It means whatever is logged after the call that takes it.
const Now uint64 = 0

// pollWait is how long the host holds a poll for which it has nothing yet.
const pollWait = 20 * time.Second

// Last returns the seq of the last message on disk.
func (c *Client) Last(ctx context.Context) (last uint64, err error) {
	_, err = c.request(ctx, func(l *link) (_ *natsgo.Msg, err error) {
		_, last, err = l.probe(ctx)
		return nil, err
	})
	return last, err
}

// Steps yields the game's steps in order, from the one that holds the seq from,
// and then each new one as it reaches the disk. It ends only with an error: that
// of ctx, [ErrClosed], [ErrHostGone], or one saying that the log no longer has
// the seq. A step and its bytes are valid until the next one is yielded.
func (c *Client) Steps(ctx context.Context, from uint64) iter.Seq2[*bus.Step, error] {
	var failure error
	if from == Now {
		from, failure = c.Last(ctx)
		from++
	}
	return func(yield func(*bus.Step, error) bool) {
		next, err := from, failure
		for err == nil || errors.Is(err, errInterrupted) && c.alive.Err() == nil {
			var l *link
			if l, err = c.liveLink(ctx); err != nil {
				break
			}
			var step *bus.Step
			for step, err = range l.steps(ctx, next) {
				if err == nil && step.Input().Seq > next {
					err = fmt.Errorf("the log no longer has seq %d: the next that it has is %d", next, step.Input().Seq)
				}
				if err != nil {
					break
				}
				if next = step.LastSeq() + 1; !yield(step, nil) {
					return
				}
			}
		}
		if c.alive.Err() != nil {
			err = context.Cause(c.alive)
		}
		yield(nil, err)
	}
}

// replyOnFeed waits for the step that settles the input at seq.
func (c *Client) replyOnFeed(ctx context.Context, seq uint64) (found bus.Reply, failure error) {
	for step, err := range c.Steps(ctx, seq) {
		if failure = err; err != nil {
			break
		}
		for reply := range step.Replies() {
			if reply.Seq == seq {
				reply.Data = bytes.Clone(reply.Data)
				return reply, nil
			}
		}
	}
	return bus.Reply{Seq: seq}, failure
}

// steps yields the steps from the one that holds from, or from the first that
// the log still has, until the link or ctx ends.
func (l *link) steps(ctx context.Context, from uint64) iter.Seq2[*bus.Step, error] {
	return func(yield func(*bus.Step, error) bool) {
		var decoder block.Decoder
		for b, err := range l.blocks(ctx, from) {
			if err != nil {
				yield(nil, err)
				return
			}
			for step, err := range decoder.Steps(b) {
				if err == nil && step.LastSeq() < from {
					continue
				}
				if !yield(step, err) || err != nil {
					return
				}
			}
		}
	}
}

func (l *link) blocks(ctx context.Context, from uint64) iter.Seq2[block.Block, error] {
	return func(yield func(block.Block, error) bool) {
		var unread []byte // the start of a block that is longer than what is left of a piece
		for {
			piece, err := l.poll(ctx, gateway.Poll{From: from, Offset: len(unread), WaitMS: int(pollWait.Milliseconds())})
			if err != nil {
				yield(block.Block{}, err)
				return
			}
			if len(unread) == 0 {
				unread = piece.Data
			} else {
				unread = append(unread, piece.Data...)
			}
			for frame, rest := gateway.NextFrame(unread); frame != nil; frame, rest = gateway.NextFrame(unread) {
				b, err := block.Parse(frame)
				if !yield(b, err) || err != nil {
					return
				}
				from, unread = b.Last+1, rest
			}
		}
	}
}

// probe asks who the host is, and how far its log has got.
func (l *link) probe(ctx context.Context) (host string, last uint64, err error) {
	reply, err := l.poll(ctx, gateway.Poll{})
	if err != nil {
		return "", 0, err
	}
	last, err = strconv.ParseUint(reply.Header.Get(gateway.HeaderLast), 10, 64)
	return reply.Header.Get(gateway.HeaderHost), last, err
}

func (l *link) poll(ctx context.Context, poll gateway.Poll) (*natsgo.Msg, error) {
	data, err := json.Marshal(poll)
	if err != nil {
		return nil, err
	}
	timeout := requestTimeout + time.Duration(poll.WaitMS)*time.Millisecond
	reply, err := l.request(ctx, &natsgo.Msg{Subject: l.subjects.Feed(), Data: data}, timeout)
	if errors.Is(err, bus.ErrOverloaded) { // the host is closing, or has too many readers
		return nil, l.end(err)
	}
	return reply, err
}
