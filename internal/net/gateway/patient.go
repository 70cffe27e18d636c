package gateway

import (
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
)

// This file has the inputs that wait for their player's rate. A refusal would let later ones
// get ahead, and would be untrue of a resend that has been applied already.

func isPatient(msg *natsgo.Msg, topic string) bool {
	_, waits := header(msg, protocol.HeaderWait)
	_, watches := header(msg, protocol.HeaderWatch)
	return waits && !watches && topic != protocol.Describe
}

// queuePatiently gives a copy of an input that is still waiting no turn of its own, or resends would pile up faster than they go.
func (g *Gateway) queuePatiently(player string, in bus.Message, msg *natsgo.Msg) {
	var key any = msg
	if in.ID != "" {
		key = [2]string{player, in.ID}
	}
	if _, isCopy := g.patient.Swap(key, msg.Reply); isCopy {
		return
	}
	err := g.playerLanes.add(player, msg.Size(), func() {
		admitted := g.awaitRate(player)
		if replyTo, _ := g.patient.LoadAndDelete(key); admitted {
			g.handOver(in, &natsgo.Msg{Subject: msg.Subject, Reply: replyTo.(string), Header: msg.Header})
		}
	})
	if err != nil {
		g.patient.Delete(key)
		g.drop(msg, 1, err)
	}
}

// awaitRate waits until a player's rate allows one more message. It returns false if none will be taken.
func (g *Gateway) awaitRate(player string) bool {
	for {
		if err := g.rates.admit(player, time.Since(g.started).Seconds()); err != g.rates.tooFast {
			return err == nil
		}
		select {
		case <-time.After(time.Duration(g.rates.each * float64(time.Second))):
		case <-g.feed.closed:
			return false
		}
	}
}
