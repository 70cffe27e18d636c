package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/internal/vcdiff"
)

const (
	// watchWindow is how many updates may be on their way.
	watchWindow = 8
	// watchSilence is how long the host may say nothing before a watch is begun anew.
	watchSilence = 2 * protocol.WatchPulse
	// crowdedPause is the wait after [errCrowded].
	crowdedPause = 500 * time.Millisecond
)

// Watch implements [bus.Watcher]. A watch goes on across a lost connection, a load, a crash of the host or a standby's takeover.
func (c *Client) Watch(ctx context.Context, query bus.Message) iter.Seq2[bus.Reply, error] {
	return func(yield func(bus.Reply, error) bool) {
		w := &watching{query: query, version: protocol.WatchNew}
		err := cmp.Or(valid.Topic(query.Topic), valid.Payload(query.Data))
		for err == nil || errors.Is(err, errInterrupted) {
			var l *link
			if l, err = c.liveLink(ctx); err == nil {
				err = w.follow(ctx, l, yield)
			}
		}
		if err != io.EOF { //nolint:errorlint // a connection's own EOF comes wrapped
			yield(bus.Reply{}, err)
		}
	}
}

// watching is a watcher's copy of an answer.
type watching struct {
	query   bus.Message
	version string
	answer  bus.Reply
}

// follow watches on one reply subject. It returns nil if that has to be begun anew, and [io.EOF] if the watch is over.
func (w *watching) follow(ctx context.Context, l *link, yield func(bus.Reply, error) bool) error {
	arrived := make(chan *natsgo.Msg, 2*watchWindow) // unlike the library's own queue, it outlasts the connection
	updates, err := l.conn.ChanSubscribe(l.conn.NewInbox(), arrived)
	if err != nil {
		return l.end(err)
	}
	defer func() {
		w.ask(l, updates.Subject, protocol.WatchStop)
		_ = updates.Unsubscribe() // it fails only if the connection is closed
	}()
	w.ask(l, updates.Subject, w.version)
	for given := w.version; ; {
		// All that has arrived is taken at once, so a slow reader gets only the newest.
		taken, err := w.takeArrived(ctx, l, arrived)
		if w.version != given && !yield(bus.Reply{Seq: w.answer.Seq, Data: append([]byte(nil), w.answer.Data...), Err: w.answer.Err}, nil) {
			return io.EOF
		}
		if given = w.version; errors.Is(err, errOutOfStep) {
			return nil
		} else if errors.Is(err, errCrowded) {
			time.Sleep(crowdedPause)
			return nil
		} else if err != nil {
			return err
		}
		for range taken {
			w.ask(l, updates.Subject, w.version)
		}
	}
}

var (
	errOutOfStep = errors.New("an update has not arrived")
	errCrowded   = errors.New("the host has no room for a watch that was under way")
)

func (w *watching) ask(l *link, replyTo, version string) {
	msg := &natsgo.Msg{Subject: l.sendPrefix + w.query.Topic, Reply: replyTo, Data: w.query.Data, Header: natsgo.Header{
		protocol.HeaderWatch: {version}, protocol.HeaderWindow: {strconv.Itoa(watchWindow)}, protocol.HeaderPatch: {protocol.PatchVCDIFF},
	}}
	if !w.query.To.IsZero() {
		msg.Header.Set(protocol.HeaderTo, w.query.To.String())
	}
	if err := l.conn.PublishMsg(msg); err != nil {
		_ = l.end(err)
	}
}

// takeArrived waits for an update, and applies it and those behind it.
func (w *watching) takeArrived(ctx context.Context, l *link, arrived <-chan *natsgo.Msg) (taken int, err error) {
	select {
	case update := <-arrived:
		taken, err = 1, w.apply(l, update)
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	case <-time.After(watchSilence):
		return 0, errOutOfStep
	case <-l.alive.Done():
	}
	ended := context.Cause(l.alive) // asked first, since the last updates come before the end
	for ; err == nil && len(arrived) > 0; taken++ {
		err = w.apply(l, <-arrived)
	}
	return taken, cmp.Or(err, ended)
}

func (w *watching) apply(l *link, update *natsgo.Msg) error {
	version, base, refusal := update.Header.Get(protocol.HeaderWatch), update.Header.Get(protocol.HeaderBase), protocol.ErrorOf(update)
	switch {
	case version == "" && refusal != nil && refusal.Code == bus.ErrOverloaded.Code && w.version != protocol.WatchNew:
		return errCrowded
	case refusal != nil && (version == "" || version == protocol.WatchEnd):
		return refusal
	case version == "":
		return l.end(natsgo.ErrNoResponders)
	case version == protocol.WatchEnd:
		return io.EOF
	case base != "" && base != w.version:
		return errOutOfStep
	case version == w.version:
		return nil // the host has only said that it is there
	}
	data := update.Data
	if base != "" {
		var err error
		if data, err = vcdiff.Apply(w.answer.Data, data, bus.MaxPayload); err != nil {
			return fmt.Errorf("the host's patch does not fit the answer to %s: %w", w.query.Topic, err)
		}
	}
	seq, _ := strconv.ParseUint(update.Header.Get(protocol.HeaderSeq), 10, 64)
	w.version, w.answer = version, bus.Reply{Seq: seq, Data: data, Err: refusal}
	return nil
}
