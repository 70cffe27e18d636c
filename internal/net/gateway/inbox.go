package gateway

import (
	"strings"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/valid"
)

// maxRun is how many plain inputs go to the host in one call.
const maxRun = 256

// inbox turns the messages of one subscription into inputs, on that subscription's goroutine.
type inbox struct {
	*Gateway
	prefix string // what precedes the topic, or the player's name
	run    []bus.Message
	lost   int // the subscription's dropped messages that were accounted for
}

// receiveOwners gathers inputs for as long as more are waiting. It waits for the
// host, which is what slows the publishers.
func (b *inbox) receiveOwners(msg *natsgo.Msg) {
	switch in, ok := b.read(msg, msg.Subject[len(b.prefix):], ""); {
	case !ok:
	case msg.Reply == "":
		b.run = append(b.run, in)
	default:
		b.submitRun(msg)
		b.request(in, msg)
	}
	// The count includes msg itself.
	if waiting, _, _ := msg.Sub.Pending(); waiting <= 1 || len(b.run) >= maxRun {
		b.submitRun(msg)
		b.noteLosses(msg)
	}
}

// receivePlayers never waits for the host, so that a message is judged when it arrives.
func (b *inbox) receivePlayers(msg *natsgo.Msg) {
	defer b.noteLosses(msg)
	player, topic, _ := strings.Cut(msg.Subject[len(b.prefix):], ".in.") // a name is one token
	if player == protocol.Owner {
		b.receivePresence(topic)
		return
	}
	b.hearFrom(player)
	switch in, ok := b.read(msg, topic, player); {
	case !ok:
	case isPatient(msg, topic):
		b.queuePatiently(player, in, msg)
	default:
		if err := b.playerLanes.add(player, msg.Size(), func() { b.handOver(in, msg) }); err != nil {
			b.refuse(msg, err)
		}
	}
}

// handOver gives the host a player's input, and waits while the host is behind.
func (g *Gateway) handOver(in bus.Message, msg *natsgo.Msg) {
	if msg.Reply != "" {
		g.request(in, msg)
	} else {
		g.submit([]bus.Message{in}, msg)
	}
}

// read returns a message's input, unless it has turned that away or answered it. The player is empty for the owner.
func (b *inbox) read(msg *natsgo.Msg, topic, player string) (in bus.Message, ok bool) {
	if msg.Reply != "" && !mayReplyTo(b.subjects, msg.Reply, player) {
		b.drop(msg, 1, errBadReplySubject)
		return in, false
	}
	if topic == protocol.GuestWatch && player == "" {
		b.guests.receive(msg)
		return in, false
	}
	if host, named := header(msg, HeaderHost); topic == protocol.Here || named && host != b.id {
		b.nameHost(msg, topic != protocol.Here)
		return in, false
	}
	in = bus.Message{Topic: topic, Source: bus.SourceOwner, Data: msg.Data}
	if player != "" {
		in.Source = bus.PlayerPrefix + player
	}
	version, watches := header(msg, protocol.HeaderWatch)
	if watches && b.watchers.goOn(msg.Reply, in.Source, version) { // which counts against no rate, since it costs the game nothing
		return in, false
	}
	rates := b.rates
	if watches {
		rates = b.watchRates
	}
	err := b.check(msg, &in, player, rates)
	switch {
	case err != nil:
	case topic == protocol.Describe && b.describe != nil && msg.Reply != "":
		b.submitRun(msg)
		err = b.playerLanes.add(player, msg.Size(), func() { b.answerWith(msg, b.describe(player != "")) }) // it waits for the game
	case watches:
		b.submitRun(msg)
		err = b.startWatch(msg, in, version)
	default:
		return in, true
	}
	if err != nil {
		b.refuse(msg, err)
	}
	return in, false
}

// nameHost answers a greeting, or turns away a message for another host, which could get ahead of those that the other has lost.
func (g *Gateway) nameHost(msg *natsgo.Msg, refused bool) {
	reply := &natsgo.Msg{Subject: msg.Reply, Data: []byte("{}"), Header: natsgo.Header{HeaderHost: {g.id}}}
	if refused {
		setError(reply.Header, ErrOtherHost)
	}
	if msg.Reply != "" {
		g.send(reply)
	} else if refused {
		g.drop(msg, 1, ErrOtherHost)
	}
}

func (b *inbox) check(msg *natsgo.Msg, in *bus.Message, player string, rates *playerRates) *bus.Error {
	if player != "" && !isPatient(msg, in.Topic) {
		if err := rates.admit(player, time.Since(b.started).Seconds()); err != nil {
			return err
		}
	}
	if err := valid.Topic(in.Topic); err != nil {
		return bus.ErrBadPayload.Withf("a subject is %sDOMAIN.VERB: %v", b.subjects.Game(), err)
	}
	return readHeaders(msg, in)
}

// request gives no reply to a sender that names its host, if the game stops first. The input may be in the log, and the next host will know.
func (g *Gateway) request(in bus.Message, msg *natsgo.Msg) {
	_, named := header(msg, HeaderHost)
	replyTo := msg.Reply
	g.host.Request(in, func(r bus.Reply) {
		if !named || r.Err != machine.ErrStopped {
			g.reply(replyTo, r)
		}
	})
}

func (g *Gateway) submit(inputs []bus.Message, last *natsgo.Msg) {
	if err := g.host.Submit(inputs); err != nil {
		g.drop(last, len(inputs), err)
	}
}

func (b *inbox) submitRun(last *natsgo.Msg) {
	if len(b.run) > 0 {
		b.submit(b.run, last)
		clear(b.run)
		b.run = b.run[:0]
	}
}

var errInboxFull = bus.ErrOverloaded.Withf("the inbox was full, and this server does not slow its publishers: use requests or the Go client")

func (b *inbox) noteLosses(last *natsgo.Msg) {
	if lost, _ := last.Sub.Dropped(); lost > b.lost {
		b.drop(last, lost-b.lost, errInboxFull)
		b.lost = lost
	}
}
