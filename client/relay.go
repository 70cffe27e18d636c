package client

import (
	"context"
	"errors"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/gateway"
)

// Relay sends inputs that the caller has numbered itself. It is how a guest
// reaches its host; other programs use [Send] or [Client.Call]. It returns when
// ctx ends or the client stops, with the reason.
//
// Relay calls unsent for the next inputs, and waits on more while there are none.
// Whatever was on its way when a connection ends may be lost. So the caller keeps
// each input until it comes back in [Client.Steps], and returns all that it keeps
// when all is true, as it is at the start of each connection.
//
// Inputs go with every field as given, except Seq and Source. Each needs a Stream,
// and its number N in that stream; streams may be mixed. The host skips a number
// that it has had. If it refuses an input, because it is closing or a number is
// missing, Relay waits for the next connection.
func (c *Client) Relay(ctx context.Context, unsent func(all bool) []bus.Message, more <-chan struct{}) error {
	var b batch
	for {
		l, err := c.liveLink(ctx)
		for first := true; err == nil; first = false {
			if inputs := unsent(first); len(inputs) > 0 {
				err = l.submit(ctx, c.source, &b, inputs)
			} else {
				err = l.wait(ctx, more)
			}
		}
		if errors.Is(err, bus.ErrRefused) {
			err = l.wait(ctx, nil)
		}
		if !errors.Is(err, errInterrupted) {
			return err
		}
	}
}

// wait receives from ready, unless the link or ctx ends first.
func (l *link) wait(ctx context.Context, ready <-chan struct{}) error {
	select {
	case <-ready:
		return nil
	case <-l.alive.Done():
		return context.Cause(l.alive)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// submit returns once the host has taken the inputs, which is before they are on disk.
func (l *link) submit(ctx context.Context, source string, b *batch, inputs []bus.Message) error {
	for i := range inputs {
		in := inputs[i]
		in.Seq, in.Source = 0, ""
		if b.add(&in); !b.full() && i < len(inputs)-1 {
			continue
		}
		frame, _ := b.seal()
		msg, err := l.upload(ctx, source, frame)
		if err == nil {
			_, err = l.request(ctx, msg, stallTimeout)
		}
		if errors.Is(err, bus.ErrOverloaded) || errors.Is(err, gateway.ErrOtherHost) {
			return l.end(err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
