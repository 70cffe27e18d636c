package gateway

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/watch"
)

// This file asks guests the watched queries that are theirs, past the log. docs/protocol.md has the messages.

// maxGuestLines is how many guests' inboxes a host remembers. A guest whose inbox was forgotten names it again within a pulse.
const maxGuestLines = 4096

// guests has the way to each guest, and the questions whose answers are awaited or still good.
type guests struct {
	open context.Context

	mu        sync.Mutex
	lines     map[string]*line     // by the guest's name
	questions map[string]*question // by id
}

// line is one connection of a guest. Whatever was on its way is in doubt once it has ended.
type line struct {
	inbox string // empty while the guest has named none
	open  context.Context
	end   context.CancelFunc
}

type question struct {
	answered chan bus.Reply
	outdate  context.CancelFunc
}

func newGuests(open context.Context) *guests {
	return &guests{open: open, lines: map[string]*line{}, questions: map[string]*question{}}
}

// receive takes a guest's inbox, an answer, or the news that an answer may have changed.
func (gs *guests) receive(msg *natsgo.Msg) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if name, ok := strings.CutPrefix(msg.Header.Get(protocol.HeaderSource), bus.GuestPrefix); ok && bus.CheckName("guest", name) == nil {
		if old := gs.lineTo(name); old.inbox != msg.Reply {
			gs.forget(name)
			gs.lineTo(name).inbox = msg.Reply
		}
		return
	}
	q := gs.questions[msg.Header.Get(protocol.HeaderID)]
	switch seq, err := strconv.ParseUint(msg.Header.Get(protocol.HeaderSeq), 10, 64); {
	case q == nil:
	case err != nil:
		q.outdate()
	case len(q.answered) == 0:
		q.answered <- bus.Reply{Seq: seq, Data: msg.Data, Err: protocol.ErrorOf(msg)}
	}
}

// lineTo and forget are called with the lock held.
func (gs *guests) lineTo(name string) *line {
	if gs.lines[name] == nil {
		for other := range gs.lines {
			if len(gs.lines) < maxGuestLines {
				break
			}
			gs.forget(other)
		}
		l := new(line)
		l.open, l.end = context.WithCancel(gs.open)
		gs.lines[name] = l
	}
	return gs.lines[name]
}

func (gs *guests) forget(name string) {
	gs.lines[name].end()
	delete(gs.lines, name)
}

// askGuest is a [watch.GuestAsker].
func (g *Gateway) askGuest(name string, query bus.Message, reading *watch.Reading) bus.Reply {
	patience, cancel := context.WithTimeout(g.guests.open, protocol.WatchPulse)
	defer cancel()
	for patience.Err() == nil {
		if reply, ok := g.askOnce(patience, name, &query, reading); ok {
			return reply
		}
	}
	return bus.Reply{Seq: query.Seq, Err: bus.ErrTimeout.Withf("the guest %q did not answer %s within %v", name, query.Topic, protocol.WatchPulse)}
}

// askOnce gives up if the guest's line ends. An answer counts as good for one pulse at most, since the news of a change could be lost.
func (g *Gateway) askOnce(patience context.Context, name string, query *bus.Message, reading *watch.Reading) (reply bus.Reply, ok bool) {
	gs, id := g.guests, rand.Text()
	gs.mu.Lock()
	l := gs.lineTo(name)
	good, outdate := context.WithTimeout(l.open, protocol.WatchPulse)
	q := &question{make(chan bus.Reply, 1), outdate}
	gs.questions[id] = q
	gs.mu.Unlock()
	if l.inbox != "" {
		g.send(&natsgo.Msg{Subject: l.inbox + "." + query.Topic, Data: query.Data, Header: natsgo.Header{
			protocol.HeaderID: {id}, protocol.HeaderSeq: {strconv.FormatUint(query.Seq, 10)},
			protocol.HeaderSource: {query.Source}, protocol.HeaderTo: {query.To.String()},
		}})
	}
	select {
	case reply, ok = <-q.answered:
	case <-l.open.Done():
	case <-patience.Done():
	}
	context.AfterFunc(good, func() {
		reading.End()
		gs.mu.Lock()
		defer gs.mu.Unlock()
		delete(gs.questions, id)
	})
	return reply, ok
}

// answerOverhead is more than the headers of a guest's answer take.
const answerOverhead = 256

// GuestAnswer returns the message with which a guest answers a question. With no answer, it says that the one given may have changed.
func GuestAnswer(conn *natsgo.Conn, s protocol.Subjects, question string, answer *bus.Reply) *natsgo.Msg {
	msg := &natsgo.Msg{Subject: s.Game() + protocol.GuestWatch, Header: natsgo.Header{protocol.HeaderID: {question}}}
	if answer == nil {
		return msg
	}
	msg.Header.Set(protocol.HeaderSeq, strconv.FormatUint(answer.Seq, 10))
	switch limit := min(bus.MaxPayload, int(conn.MaxPayload())-answerOverhead); {
	case answer.Err != nil:
		setError(msg.Header, answer.Err)
	case len(answer.Data) > limit:
		setError(msg.Header, bus.ErrTooLarge.Withf("the answer has %d bytes, and a guest can give a watch %d: ask for less at a time", len(answer.Data), limit))
	default:
		msg.Data = answer.Data
	}
	return msg
}
