package client

import (
	"context"
	"strconv"
	"strings"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/state"
)

// AnswerWatches is for a guest's driver, like [Client.Relay]. Until ctx ends, it calls answer for
// one watched query after another. That answers as of the query's seq or a later one, or gives up
// when its context ends. It calls changed, which may wait, once the answer may be out of date.
func (c *Client) AnswerWatches(ctx context.Context, answer func(ctx context.Context, query bus.Message, changed func()) (bus.Reply, error)) {
	for ctx.Err() == nil {
		l, err := c.liveLink(ctx)
		if err != nil {
			return
		}
		inbox := l.conn.NewInbox()
		_, err = l.conn.Subscribe(inbox+".>", func(question *natsgo.Msg) {
			patience, cancel := context.WithTimeout(l.alive, protocol.WatchPulse)
			defer cancel()
			id := question.Header.Get(protocol.HeaderID)
			if reply, err := answer(patience, queryIn(question, inbox), func() { l.tellHost(id, nil) }); err == nil {
				l.tellHost(id, &reply)
			}
		})
		for err == nil && ctx.Err() == nil && l.alive.Err() == nil { // on a cluster, the host may miss it while it changes servers
			err = l.conn.PublishMsg(&natsgo.Msg{Subject: l.subjects.Game() + protocol.GuestWatch, Reply: inbox, Header: natsgo.Header{protocol.HeaderSource: {c.source}}})
			select {
			case <-ctx.Done():
			case <-l.alive.Done():
			case <-time.After(protocol.WatchPulse):
			}
		}
		if err != nil {
			_ = l.end(err)
		}
	}
}

func queryIn(question *natsgo.Msg, inbox string) bus.Message {
	query := bus.Message{Kind: bus.KindQuery, Topic: strings.TrimPrefix(question.Subject, inbox+"."), Source: question.Header.Get(protocol.HeaderSource), Data: question.Data}
	query.Seq, _ = strconv.ParseUint(question.Header.Get(protocol.HeaderSeq), 10, 64) // the host has written both
	query.To, _ = state.ParseID(question.Header.Get(protocol.HeaderTo))
	return query
}

// tellHost sends the answer to a question, or for nil, says that it may have changed.
func (l *link) tellHost(question string, answer *bus.Reply) {
	if err := l.conn.PublishMsg(gateway.GuestAnswer(l.conn, l.subjects, question, answer)); err != nil {
		_ = l.end(err)
	}
}
