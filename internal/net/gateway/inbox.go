package gateway

import (
	"strings"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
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
		b.request(in, msg.Reply)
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
	if b.hearFrom(player); topic == protocol.Here && msg.Reply == "" {
		return
	}
	in, ok := b.read(msg, topic, player)
	if !ok {
		return
	}
	err := b.playerLanes.add(player, msg.Size(), func() {
		if msg.Reply != "" {
			b.request(in, msg.Reply)
		} else {
			b.submit([]bus.Message{in}, msg)
		}
	})
	if err != nil {
		b.refuse(msg, err)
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
	in = bus.Message{Topic: topic, Source: bus.SourceOwner, Data: msg.Data}
	if player != "" {
		in.Source = bus.PlayerPrefix + player
	}
	version, watches := header(msg, protocol.HeaderWatch)
	if watches && b.watchers.goOn(msg.Reply, in.Source, version) { // which counts against no rate, since it costs the game nothing
		return in, false
	}
	err := b.check(msg, &in, player)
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

func (b *inbox) check(msg *natsgo.Msg, in *bus.Message, player string) *bus.Error {
	if player != "" {
		if err := b.rates.admit(player, time.Since(b.started).Seconds()); err != nil {
			return err
		}
	}
	if err := valid.Topic(in.Topic); err != nil {
		return bus.ErrBadPayload.Withf("a subject is %sDOMAIN.VERB: %v", b.subjects.Game(), err)
	}
	return readHeaders(msg, in)
}

func (g *Gateway) request(in bus.Message, replyTo string) {
	g.host.Request(in, func(r bus.Reply) { g.reply(replyTo, r) })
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
