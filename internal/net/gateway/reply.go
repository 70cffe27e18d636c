package gateway

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/valid"
)

// maxReplySubject keeps a reply well inside the server's control line. A longer
// line would make the server close the host's connection for good.
const maxReplySubject = 512

// mayReplyTo reports whether the host can publish on a reply subject without
// doing, on the sender's behalf, what the sender may not do itself. The player
// is empty for the owner.
func mayReplyTo(s protocol.Subjects, subject, player string) bool {
	if len(subject) > maxReplySubject || strings.ContainsFunc(subject, notInReplySubject) {
		return false
	}
	if player != "" {
		return strings.HasPrefix(subject, s.PlayerInbox(player)+".")
	}
	first, _, _ := strings.Cut(subject, ".")
	own, _, _ := strings.Cut(s.In(), ".")
	return first != string(s) && first != own && !strings.HasPrefix(first, "$")
}

func notInReplySubject(r rune) bool { return r <= ' ' || r == '*' || r == '>' }

// wantsReply reports whether a request of the owner can be answered. If not, it is dropped.
func (g *Gateway) wantsReply(msg *natsgo.Msg) bool {
	if msg.Reply == "" || !mayReplyTo(g.subjects, msg.Reply, "") {
		g.drop(msg, 1, errBadReplySubject)
		return false
	}
	return true
}

var errBadReplySubject = bus.ErrForbidden.Withf("the reply subject is not one of the sender's inboxes")

// refuse turns away a message whose reply subject, if it has one, was checked.
func (g *Gateway) refuse(msg *natsgo.Msg, why *bus.Error) {
	if msg.Reply == "" {
		g.drop(msg, 1, why)
		return
	}
	g.reply(msg.Reply, bus.Reply{Err: why})
}

// drop accounts for n messages, of which msg is the last, whose senders cannot be told.
func (g *Gateway) drop(msg *natsgo.Msg, n int, why error) {
	total := g.refused.Add(uint64(n))
	g.warn("refused a message", "subject", fmt.Sprintf("%.200s", msg.Subject), "error", why, "refused", total)
}

func (g *Gateway) warn(text string, attributes ...any) {
	if g.warnings.Allow() {
		g.log.Warn(text, attributes...)
	}
}

var emptyObject = []byte("{}")

func (g *Gateway) reply(subject string, r bus.Reply) {
	if tooLong := valid.PlainAnswer(r.Data); tooLong != nil {
		r.Data, r.Err = nil, tooLong
	}
	msg := natsgo.Msg{Subject: subject, Header: natsgo.Header{}, Data: r.Data}
	if len(r.Data) == 0 {
		msg.Data = emptyObject
	}
	if r.Seq != 0 {
		msg.Header.Set(protocol.HeaderSeq, strconv.FormatUint(r.Seq, 10))
	}
	if r.Err != nil {
		setError(msg.Header, r.Err)
	}
	g.send(&msg)
}

func (g *Gateway) send(reply *natsgo.Msg) {
	err := g.conn.PublishMsg(reply)
	if errors.Is(err, natsgo.ErrMaxPayload) { // its sender must not be left waiting
		shorter := &natsgo.Msg{Subject: reply.Subject, Header: natsgo.Header{protocol.HeaderSeq: reply.Header[protocol.HeaderSeq]}}
		setError(shorter.Header, bus.ErrTooLarge.Withf("the reply has %d bytes, and the server's max_payload is %d: raise that", len(reply.Data), g.conn.MaxPayload()))
		err = g.conn.PublishMsg(shorter)
	}
	if err != nil && !errors.Is(err, natsgo.ErrConnectionClosed) {
		g.warn("could not send a reply", "error", err)
	}
}
