package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strconv"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/valid"
)

// resendAfter is how long a player's call waits for its reply before it is sent again.
const resendAfter = 5 * time.Second

// Player is a connection with a player's rights. It is a [bus.Caller] and a [bus.Watcher], and safe for concurrent use.
type Player struct{ client *Client }

// ConnectPlayer returns once the game's host has answered. Of a credential in the URL, only its namespace counts.
func ConnectPlayer(address, name, password string, o Options) (*Player, error) {
	if err := bus.CheckName("player", name); err != nil {
		return nil, err
	}
	if name == protocol.Owner {
		return nil, fmt.Errorf("no player is called %q", name)
	}
	o.Guest = false
	c, err := newClient(address, url.UserPassword(name, password), o)
	if errors.Is(err, natsgo.ErrAuthorization) {
		return nil, fmt.Errorf("%w: the password is wrong, or the game admits no players", err)
	} else if err != nil {
		return nil, err
	}
	c.running.Go(c.stayLinked)
	c.running.Go(c.stayPresent)
	return &Player{c}, nil
}

// Call sends a command or query, and waits until its reply is on disk. It waits for the player's rate, and is
// applied once, also across a lost connection or a crash of the host. If ctx ends first, it may still be applied.
func (p *Player) Call(ctx context.Context, in bus.Message) (bus.Reply, error) {
	if err := cmp.Or(valid.Topic(in.Topic), valid.Payload(in.Data)); err != nil {
		return bus.Reply{}, err
	}
	header := natsgo.Header{protocol.HeaderID: {rand.Text()}, protocol.HeaderWait: {"1"}}
	if !in.To.IsZero() {
		header.Set(protocol.HeaderTo, in.To.String())
	}
	msg, err := p.client.request(ctx, func(l *link) (*natsgo.Msg, error) {
		header.Set(gateway.HeaderHost, l.host)
		return l.insist(ctx, &natsgo.Msg{Subject: l.sendPrefix + in.Topic, Reply: l.conn.NewInbox(), Data: in.Data, Header: header})
	})
	if err != nil {
		return bus.Reply{}, err
	}
	seq, _ := strconv.ParseUint(msg.Header.Get(protocol.HeaderSeq), 10, 64) // a reply that is not logged has none
	if refusal := protocol.ErrorOf(msg); refusal != nil {
		return bus.Reply{Seq: seq, Err: refusal}, refusal
	}
	return bus.Reply{Seq: seq, Data: msg.Data}, nil
}

// insist sends a message again and again, until the link's host replies.
func (l *link) insist(ctx context.Context, msg *natsgo.Msg) (*natsgo.Msg, error) {
	replies := make(chan *natsgo.Msg, 1)
	sub, err := l.conn.Subscribe(msg.Reply, func(reply *natsgo.Msg) { replies <- reply })
	if err == nil {
		defer func() { _ = sub.Unsubscribe() }() // it fails if the reply has come
		err = sub.AutoUnsubscribe(1)
	}
	for err == nil {
		if err = l.conn.PublishMsg(msg); err != nil {
			break
		}
		select {
		case reply := <-replies:
			if reply.Header.Get("Status") == "" && reply.Header.Get(gateway.HeaderHost) == "" { // else there is no host, or another
				return reply, nil
			}
			err = errNewHost
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-l.alive.Done():
			err = l.alive.Err()
		case <-time.After(resendAfter):
		}
	}
	return nil, l.end(err)
}

// Watch is [Client.Watch], as this player.
func (p *Player) Watch(ctx context.Context, query bus.Message) iter.Seq2[bus.Reply, error] {
	return p.client.Watch(ctx, query)
}

// Close disconnects. Calls and watches that are under way end with [ErrClosed].
func (p *Player) Close() error {
	p.client.stop(ErrClosed)
	p.client.running.Wait()
	return nil
}

// greet is how a player learns that a host is there, and which.
func (l *link) greet(ctx context.Context) (place, error) {
	reply, err := l.request(ctx, &natsgo.Msg{Subject: l.sendPrefix + protocol.Here}, requestTimeout)
	if err != nil {
		return place{}, err
	}
	return place{host: reply.Header.Get(gateway.HeaderHost)}, nil
}

// stayPresent is for a cluster, where a player is present while it is heard from.
func (c *Client) stayPresent() {
	for {
		if _, err := await(c.alive, c, time.After(pingInterval)); err != nil {
			return
		}
		l, _ := c.currentLink()
		_ = l.conn.Publish(l.sendPrefix+protocol.Here, nil) // it fails only while there is no link
	}
}
