package main

import (
	"errors"
	"iter"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

const (
	// monsters is the size of the game in the rows about messages.
	monsters = 1000
	// distinct is how many orders there are before they repeat. They weigh more
	// than any compressor here looks back.
	distinct = 1 << 17
)

// orders is made by main, and so not in a process that is only the game.
var orders []horde.Order

// node is a running game, with its folder.
type node struct {
	*reprise.Node
	game *lifecycle.Game
	dir  string
}

// open starts a game in a new folder, on default options.
func (t *trial) open(game *lifecycle.Game) node {
	return t.openWith(game, reprise.Options{Dir: t.dir()})
}

func (t *trial) openWith(game *lifecycle.Game, o reprise.Options) node {
	n := must(reprise.Open(game, o))
	t.cleanup(func() { check(n.Close()) })
	return node{n, game, o.Dir}
}

func (t *trial) connect(url string) *client.Client {
	c := must(client.Connect(url, client.Options{}))
	t.cleanup(func() { check(c.Close()) })
	return c
}

// expectDurable checks that a seq which a client has seen is on disk.
func (n node) expectDurable(seq uint64) {
	expect("what arrived is on disk", seq > 0 && n.Status().DurableSeq >= seq, true)
}

// finish quits the game, and checks that nothing was refused and that its log verifies.
func (n node) finish(t *trial) {
	status := n.Status()
	expect("refusals and failures", status.Refused+status.Failures, 0)
	check(n.Close())
	expect("the log holds every message", verify(t, n.game, n.dir, replay.VerifyOptions{}) >= status.Seq, true)
}

// verify replays a folder's log, and returns how many messages it has.
func verify(t *trial, game *lifecycle.Game, dir string, o replay.VerifyOptions) uint64 {
	log := must(replay.Open(dir))
	defer log.Close()
	result := must(replay.Verify(t.context(), game, log, o))
	if !result.OK {
		check(errors.New(result.String()))
	}
	return result.Messages
}

// commands returns orders as inputs.
func commands(orders []horde.Order) []bus.Message {
	inputs := make([]bus.Message, len(orders))
	for i, o := range orders {
		inputs[i] = must(horde.Move.To(o.To).Message(o.Motion))
	}
	return inputs
}

// play sends n inputs, from the start again when they run out, and waits for the disk.
func (n node) play(inputs []bus.Message, count int) {
	for ; count > 0; count -= len(inputs) {
		check(n.Send(inputs[:min(count, len(inputs))]...))
	}
	check(n.Sync())
}

// record plays a session of that many messages, commands and their events in equal parts.
func (t *trial) record(messages int) node { return t.recordWith(messages, reprise.Options{}) }

func (t *trial) recordWith(messages int, o reprise.Options) node {
	o.Dir = t.dir()
	n := t.openWith(horde.Game(monsters), o)
	n.play(commands(orders), messages/2)
	expect("refusals", n.Status().Refused, 0)
	check(n.Close())
	return n
}

// letter is a message as a peer gets it.
type letter struct {
	subject string
	data    []byte
}

// letters yields the commands and events of a recorded session, for a peer.
func (n node) letters(t *trial) iter.Seq[letter] {
	return func(yield func(letter) bool) {
		log := must(replay.Open(n.dir))
		defer log.Close()
		for m, err := range log.Messages(t.context(), replay.Filter{Subjects: []string{"horde.*"}}) {
			if check(err); !yield(letter{m.Subject(), m.Data}) {
				return
			}
		}
	}
}
