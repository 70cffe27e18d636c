package gateway

import (
	"cmp"
	"strconv"
	"strings"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/state"
)

// maxRoutes bounds the cache of subjects. Past it, the cache starts afresh.
const maxRoutes = 1 << 14

// publisher puts the messages of durable blocks on their subjects.
type publisher struct {
	conn     *natsgo.Conn
	subjects protocol.Subjects
	interest func(subject string) bool

	routes map[view]*route
	blocks uint64 // counts calls of startBlock

	// One header is reused for every message. Its values are slices of these.
	header                   natsgo.Header
	seq, kind, cause, source [1]string
}

// view is a topic as one audience sees it. The owner's audience is empty.
type view struct{ topic, audience string }

// route is where the messages of one view go.
type route struct {
	publishOn, heardOn string // they differ where the server maps one to the other
	heard              bool
	checkedIn          uint64 // the block for which heard holds
}

func newPublisher(conn *natsgo.Conn, subjects protocol.Subjects, interest func(string) bool) *publisher {
	p := &publisher{conn: conn, subjects: subjects, interest: interest, routes: map[view]*route{}}
	p.header = natsgo.Header{protocol.HeaderSeq: p.seq[:], protocol.HeaderKind: p.kind[:], protocol.HeaderCause: p.cause[:], protocol.HeaderSource: p.source[:]}
	return p
}

// startBlock makes the publisher look again at who subscribes.
func (p *publisher) startBlock() { p.blocks++ }

// publish sends all that it can, and returns the first error.
func (p *publisher) publish(step *bus.Step) (first error) {
	for i := range step.Messages {
		m := &step.Messages[i]
		first = cmp.Or(first, p.send(m, ""))
		if m.Audience != "" && m.Kind == bus.KindEvent {
			first = cmp.Or(first, p.send(m, m.Audience))
		}
	}
	return first
}

func (p *publisher) send(m *bus.Message, audience string) error {
	r := p.heardRoute(view{m.Topic, audience})
	if r == nil {
		return nil
	}
	p.seq[0] = strconv.FormatUint(m.Seq, 10)
	p.kind[0] = m.Kind.String()
	p.cause[0] = strconv.FormatUint(m.Cause, 10)
	p.source[0] = headerValue(m.Source)
	if m.To != (state.SaveID{}) {
		p.header.Set(protocol.HeaderTo, m.To.String())
		defer p.header.Del(protocol.HeaderTo)
	}
	data, refusal := m.Data, m.Err
	if tooLong := valid.PlainAnswer(data); tooLong != nil { // it goes without its body, so that the seqs have no gap
		data, refusal = nil, tooLong
	}
	if refusal != nil && audience == "" { // the event has happened all the same, and a listener's failure is not for players
		setError(p.header, refusal)
		defer p.header.Del(protocol.HeaderError)
		defer p.header.Del(protocol.HeaderErrorCode)
	}
	return p.conn.PublishMsg(&natsgo.Msg{Subject: r.publishOn, Header: p.header, Data: data})
}

// heardRoute returns nil if nobody subscribes to a view.
func (p *publisher) heardRoute(v view) *route {
	r := p.route(v)
	if r.checkedIn != p.blocks {
		r.checkedIn = p.blocks
		r.heard = r.heardOn != "" && (p.interest == nil || p.interest(r.heardOn))
	}
	if !r.heard {
		return nil
	}
	return r
}

func (p *publisher) route(v view) *route {
	if r := p.routes[v]; r != nil {
		return r
	}
	r := new(route)
	switch {
	case valid.Topic(v.topic) != nil: // it has no subject, so nobody hears it
	case v.audience == "":
		r.publishOn, r.heardOn = p.subjects.Out()+v.topic, p.subjects.Game()+v.topic
	case v.audience == bus.Everyone:
		r.publishOn = p.subjects.Public() + v.topic
		r.heardOn = r.publishOn
	case bus.CheckName("player", v.audience) == nil:
		r.publishOn = p.subjects.PlayerEvents(v.audience) + v.topic
		r.heardOn = r.publishOn
	}
	if len(p.routes) >= maxRoutes {
		clear(p.routes)
	}
	p.routes[view{strings.Clone(v.topic), strings.Clone(v.audience)}] = r
	return r
}
