package client

import (
	"context"
	"errors"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/gateway"
)

// Session is one unbroken connection to one host, for a sender that numbers its
// inputs itself, as a guest does. Such a sender keeps each input until it sees
// it come back in [Client.Steps], and begins every session by sending all that
// it keeps:
//
//	for {
//		session, err := c.Session(ctx)
//		if err != nil {
//			return err
//		}
//		err = session.Submit(ctx, unconfirmed())
//		for err == nil {
//			select {
//			case inputs := <-fresh:
//				err = session.Submit(ctx, inputs)
//			case <-session.Done():
//				err = client.ErrInterrupted
//			}
//		}
//		if !errors.Is(err, client.ErrInterrupted) {
//			return err
//		}
//	}
type Session struct {
	link   *link
	source string
	batch  batch
}

// Session returns the current connection, waiting while the client reconnects.
func (c *Client) Session(ctx context.Context) (*Session, error) {
	l, err := c.liveLink(ctx)
	if err != nil {
		return nil, err
	}
	return &Session{link: l, source: c.source}, nil
}

// Done is closed when the session ends. What it submitted may then have been lost.
func (s *Session) Done() <-chan struct{} { return s.link.alive.Done() }

// Submit sends inputs with every field as given, but Seq and Source. Each needs
// a Stream, and its number N in it; streams may be mixed. The host skips an
// input whose number it has had.
//
// Submit returns once the host has taken them, which is before they are on
// disk. The error is [ErrInterrupted] if the session ends first, and
// [bus.ErrRefused] if an input leaves a gap in its stream or the host is
// closing. Calls must not overlap.
func (s *Session) Submit(ctx context.Context, inputs []bus.Message) error {
	for i := range inputs {
		in := inputs[i]
		in.Seq, in.Source = 0, ""
		if s.batch.add(&in); !s.batch.full() && i < len(inputs)-1 {
			continue
		}
		frame, _ := s.batch.seal()
		msg, err := s.link.upload(ctx, s.source, frame)
		if err == nil {
			_, err = s.link.request(ctx, msg, stallTimeout)
		}
		if errors.Is(err, bus.ErrOverloaded) || errors.Is(err, gateway.ErrOtherHost) {
			return s.link.end(err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
