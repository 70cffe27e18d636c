package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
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

// place is where a reader of the feed has got to.
type place struct {
	gateway.Mark
	host string // that it has read this from; empty if it has only been given a seq
}

// Last returns the seq of the last message on disk.
func (c *Client) Last(ctx context.Context) (uint64, error) {
	end, err := c.end(ctx)
	return end.Seq, err
}

func (c *Client) end(ctx context.Context) (end place, err error) {
	_, err = c.request(ctx, func(l *link) (_ *natsgo.Msg, err error) {
		end, err = l.probe(ctx)
		return nil, err
	})
	return end, err
}

// Steps yields the game's steps in order, from the one that holds the seq from,
// and then each new one as it reaches the disk. A step and its bytes are valid
// until the next one is yielded.
//
// It ends only with an error: that of ctx, [ErrClosed], [ErrHostGone], one saying
// that the log no longer has the seq, or one saying that the game has gone back.
// That means that its history no longer leads up to the seq, as when the newest
// log was moved away, or that it has not reached the seq before from.
func (c *Client) Steps(ctx context.Context, from uint64) iter.Seq2[*bus.Step, error] {
	var failure error
	start := place{Mark: gateway.Mark{Seq: from - 1}}
	if from == Now {
		start, failure = c.end(ctx)
	}
	return func(yield func(*bus.Step, error) bool) {
		at, err := start, failure
		for err == nil || errors.Is(err, errInterrupted) && c.alive.Err() == nil {
			var l *link
			if l, err = c.liveLink(ctx); err == nil {
				err = l.checkHistory(ctx, at)
			}
			if err != nil {
				continue
			}
			var step *bus.Step
			for step, err = range l.steps(ctx, at.Seq+1) {
				if err == nil && step.Input().Seq > at.Seq+1 {
					err = fmt.Errorf("the log no longer has seq %d: the next that it has is %d", at.Seq+1, step.Input().Seq)
				}
				if err != nil {
					break
				}
				if at = (place{gateway.MarkOf(step), l.host}); !yield(step, nil) {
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

// checkHistory makes sure that a new host goes on from the very step that a reader had from an earlier one.
func (l *link) checkHistory(ctx context.Context, at place) error {
	if at.host == "" || at.host == l.host {
		return nil
	}
	same := l.last >= at.Seq
	if same && at.Timed {
		for step, err := range l.steps(ctx, at.Seq) {
			if err != nil {
				return err
			}
			same = gateway.MarkOf(step) == at.Mark || step.Input().Seq > at.Seq // or its log has been pruned
			break
		}
	}
	if !same {
		return gateway.ErrGoneBack.Withf("the game has gone back: its history no longer has the seq %d that was heard, as when its newest log is moved away; read the game's state again, and go on from now", at.Seq)
	}
	return nil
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
			asked := time.Now()
			poll := gateway.Poll{From: from, WaitMS: int(pollWait.Milliseconds())}
			if len(unread) >= gateway.HeadSize {
				poll.Offset, poll.Head = len(unread), unread[:gateway.HeadSize]
			}
			piece, err := l.poll(ctx, poll)
			if err != nil {
				yield(block.Block{}, err)
				return
			}
			if len(piece.Data) == 0 { // a feed with too many readers sends them away early, so do not ask again at once
				select {
				case <-time.After(longestPause - time.Since(asked)):
				case <-ctx.Done():
				}
			}
			if poll.Offset == 0 || piece.Header.Get(gateway.HeaderOffset) == "0" {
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
func (l *link) probe(ctx context.Context) (end place, err error) {
	reply, err := l.poll(ctx, gateway.Poll{})
	if err != nil {
		return end, err
	}
	end.host = reply.Header.Get(gateway.HeaderHost)
	end.Mark, err = gateway.MarkIn(reply)
	return end, err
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
