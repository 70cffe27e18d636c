package gateway

import (
	"strings"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/valid"
)

// maxRun is how many inputs go to the host in one call.
const maxRun = 256

// inbox turns the messages of one subscription into inputs. It runs on that
// subscription's goroutine, and gathers inputs for as long as more are waiting.
type inbox struct {
	*Gateway
	prefix  string       // what precedes the topic, or the player's name
	players *playerRates // nil in the owner's inbox
	run     []bus.Message
	lost    int // the subscription's dropped messages that were accounted for
}

func newOwnerInbox(g *Gateway) *inbox { return &inbox{Gateway: g, prefix: g.subjects.In()} }

func newPlayerInbox(g *Gateway, o Options) *inbox {
	return &inbox{Gateway: g, prefix: g.subjects.Players(), players: newPlayerRates(o)}
}

func (b *inbox) receive(msg *natsgo.Msg) {
	b.take(msg)
	// The count includes msg itself.
	if waiting, _, _ := msg.Sub.Pending(); waiting <= 1 || len(b.run) >= maxRun {
		b.submit(msg)
		b.noteLosses(msg)
	}
}

func (b *inbox) take(msg *natsgo.Msg) {
	in := bus.Message{Topic: msg.Subject[len(b.prefix):], Source: bus.SourceOwner, Data: msg.Data}
	var player string
	if b.players != nil {
		player, in.Topic, _ = strings.Cut(in.Topic, ".in.") // a name is one token
		in.Source = bus.PlayerPrefix + player
	}
	if msg.Reply != "" && !mayReplyTo(b.subjects, msg.Reply, player) {
		b.drop(msg, 1, errBadReplySubject)
		return
	}
	if err := b.check(msg, &in, player); err != nil {
		b.refuse(msg, err)
		return
	}
	if msg.Reply == "" {
		b.run = append(b.run, in)
		return
	}
	b.submit(msg)
	subject := msg.Reply // a deferred reply must not hold on to the payload
	b.host.Request(in, func(r bus.Reply) { b.reply(subject, r) })
}

func (b *inbox) check(msg *natsgo.Msg, in *bus.Message, player string) *bus.Error {
	if b.players != nil {
		if err := b.players.admit(player); err != nil {
			return err
		}
	}
	if err := valid.Topic(in.Topic); err != nil {
		return bus.ErrBadPayload.Withf("a subject is %sDOMAIN.VERB: %v", b.subjects.Game(), err)
	}
	return readHeaders(msg, in)
}

func (b *inbox) submit(last *natsgo.Msg) {
	if len(b.run) == 0 {
		return
	}
	if err := b.host.Submit(b.run); err != nil {
		b.drop(last, len(b.run), err)
	}
	clear(b.run)
	b.run = b.run[:0]
}

var errInboxFull = bus.ErrOverloaded.Withf("the inbox was full, and this server does not slow its publishers: use requests or the Go client")

func (b *inbox) noteLosses(last *natsgo.Msg) {
	if lost, _ := last.Sub.Dropped(); lost > b.lost {
		b.drop(last, lost-b.lost, errInboxFull)
		b.lost = lost
	}
}
