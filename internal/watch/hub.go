// Package watch follows the answers to queries. A [Hub] asks a query again only when
// something that it has read has changed, and only while somebody waits for the answer.
package watch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

const (
	// minRound is the least time between two askings of a query. Changes within it are merged.
	minRound = 8 * time.Millisecond
	// maxRound is how long queries are asked before their answers go out, and the game has a rest.
	maxRound = 20 * time.Millisecond
	// maxRest keeps a wait for a scene to load from counting as work.
	maxRest = time.Second
)

// ErrBroken ends the watches of a game that has stopped without quitting. Another host may go on with it.
var ErrBroken = errors.New("the game has stopped with an error")

// Game is what a hub asks.
type Game interface {
	// Ask answers a query as of the last step, and ends the reading once the answer may have
	// changed. It returns an error in place of a refusal that no state of the game would change,
	// or a seq and [ForGuest].
	Ask(query bus.Message, r *Reading) (bus.Reply, error)
	// Sync returns once a seq is on disk.
	Sync(seq uint64) error
}

// ForGuest says that the guest of this name answers a query.
type ForGuest string

func (name ForGuest) Error() string { return "the query is for the guest " + string(name) }

// GuestAsker has a guest answer a query, as of the query's seq or a later one, and ends the reading once the answer may have changed.
type GuestAsker func(guest string, query bus.Message, r *Reading) bus.Reply

// Reading stands for all that a query has read, in one asking.
type Reading struct {
	over    atomic.Bool
	changed func()
}

// NewReading returns a reading that calls changed when it ends. That must not wait.
func NewReading(changed func()) *Reading { return &Reading{changed: changed} }

// End says that something which the query has read may have changed. It does not wait.
func (r *Reading) End() {
	if !r.over.Swap(true) {
		r.changed()
	}
}

// Over reports whether the reading need not be told of changes any more.
func (r *Reading) Over() bool { return r.over.Load() }

// Hub has the watches of one game. It is safe for concurrent use.
type Hub struct {
	game Game

	mu      sync.Mutex
	guests  GuestAsker // or nil
	queries map[key]*query
	due     turns
	asker   chan struct{} // closed when the goroutine that asks has ended; nil if there is none
	closing bool          // every last answer is wanted
	closed  error

	// work is askWhileDue. Watch sets it, so that a program which watches nothing links none of the asking.
	work func()
}

// key is what makes two watches equal.
type key struct {
	source, topic, payload string
	to                     state.SaveID
}

// query is what equal watches share.
type query struct {
	key
	watchers, waiting int
	reading           *Reading
	stale             bool
	due               bool   // it is waiting for its turn, or in a round
	begun, done       uint64 // askings

	answer *Answer
	err    error
	news   chan struct{} // closed and replaced when an asking is done
}

// NewHub returns a hub that costs nothing until something is watched.
func NewHub(game Game) *Hub {
	return &Hub{game: game, queries: map[key]*query{}, due: turns{bySource: map[string][]*query{}}}
}

// ReachGuests says how to ask the game's guests.
func (h *Hub) ReachGuests(ask GuestAsker) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.guests = ask
}

// Watch is one watcher's place among a query's answers. One goroutine may use it at a time.
type Watch struct {
	hub   *Hub
	query *query
	first uint64 // the asking that shows the game as it was when the watch began
	last  *Answer
}

// Watch begins to watch a query as its Source. The caller closes the watch.
func (h *Hub) Watch(message bus.Message) *Watch {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.work = h.askWhileDue
	k := key{message.Source, message.Topic, string(message.Data), message.To}
	q := h.queries[k]
	if q == nil {
		q = &query{key: k, stale: true, news: make(chan struct{})}
		h.queries[k] = q
	}
	q.watchers++
	w := &Watch{hub: h, query: q, first: q.begun}
	if q.stale {
		w.first++
	}
	return w
}

// Next returns the newest answer, once that is on disk and differs from the one that it
// returned last. The error is [io.EOF] if the game has quit, and has no later answer.
func (w *Watch) Next(ctx context.Context) (*Answer, error) {
	h, q := w.hub, w.query
	h.mu.Lock()
	defer h.mu.Unlock()
	for {
		switch {
		case q.done >= w.first && q.err != nil:
			return nil, q.err
		case q.done >= w.first && !q.answer.same(w.last):
			w.last = q.answer
			return w.last, nil
		case h.closed != nil:
			return nil, h.closed
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
		q.waiting++
		h.schedule(q)
		news := q.news
		h.mu.Unlock()
		select {
		case <-news:
		case <-ctx.Done():
		}
		h.mu.Lock()
		q.waiting--
	}
}

// Close ends the watch.
func (w *Watch) Close() {
	h, q := w.hub, w.query
	h.mu.Lock()
	defer h.mu.Unlock()
	if q.watchers--; q.watchers == 0 {
		if delete(h.queries, q.key); q.reading != nil {
			q.reading.over.Store(true)
		}
		h.due.remove(q)
	}
}

// Answers is a watch as [bus.Watcher] gives it.
func (h *Hub) Answers(ctx context.Context, message bus.Message) iter.Seq2[bus.Reply, error] {
	return func(yield func(bus.Reply, error) bool) {
		w := h.Watch(message)
		defer w.Close()
		for {
			answer, err := w.Next(ctx)
			if err != nil {
				if err != io.EOF { //nolint:errorlint // Next returns that very value
					yield(bus.Reply{}, err)
				}
				return
			}
			if !yield(bus.Reply{Seq: answer.Seq, Data: bytes.Clone(answer.Data), Err: answer.Err}, nil) {
				return
			}
		}
	}
}

// schedule has a query asked if its answer may be out of date. The caller holds the lock.
func (h *Hub) schedule(q *query) {
	if !q.stale || q.due || h.closed != nil {
		return
	}
	q.due = true
	if h.due.add(q); h.asker == nil {
		h.asker = make(chan struct{})
		go h.work()
	}
}

// askWhileDue rests for as long as it has worked, so watches leave the game half of its time.
func (h *Hub) askWhileDue() {
	for {
		began := time.Now()
		var round []asking
		asked := 0
		for ; asked == 0 || time.Since(began) < maxRound; asked++ {
			a, ok := h.begin(asked == 0)
			if !ok {
				break
			}
			reply, err := h.game.Ask(a.message(), a.reading)
			if guest, ok := errors.AsType[ForGuest](err); ok && a.guests != nil {
				go h.askGuest(a, string(guest), reply.Seq)
			} else {
				round = append(round, a.answered(reply, err))
			}
		}
		if asked == 0 {
			return
		}
		worked := time.Since(began)
		h.handOut(round)
		time.Sleep(max(worked+min(worked, maxRest), minRound) - time.Since(began))
	}
}

// askGuest has a goroutine of its own, so that a slow guest holds up no other watch.
func (h *Hub) askGuest(a asking, guest string, seq uint64) {
	query, reply := a.message(), bus.Reply{}
	query.Seq = seq
	err := h.game.Sync(seq) // a guest hears only what is on disk
	if err == nil {
		reply = a.guests(guest, query, a.reading)
	}
	h.handOut([]asking{a.answered(reply, err)})
}

// asking is one of a query. A query has one at a time.
type asking struct {
	guests  GuestAsker
	query   *query
	reading *Reading
	answer  *Answer
	err     error
}

func (a asking) answered(reply bus.Reply, err error) asking {
	if a.answer, a.err = (&Answer{Reply: reply}), err; a.answer.same(a.query.answer) { // only an asking sets that
		a.answer = a.query.answer
	}
	return a
}

func (a asking) message() bus.Message {
	q := a.query
	return bus.Message{Kind: bus.KindQuery, Source: q.source, Topic: q.topic, To: q.to, Data: []byte(q.payload)}
}

// handOut gives the watchers their answers, once those are on disk.
func (h *Hub) handOut(round []asking) {
	var newest uint64
	for _, a := range round {
		newest = max(newest, a.answer.Seq)
	}
	lost := h.game.Sync(newest)

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed != nil { // nobody waits for a guest once the game has stopped
		return
	}
	for _, a := range round {
		q := a.query
		q.answer, q.err, q.due, q.done = a.answer, cmp.Or(lost, a.err), false, q.done+1
		if q.tell(); h.closing {
			h.schedule(q)
		}
	}
}

// begin takes the next query that is due. If there is none at the start of a round, the asking goroutine must end.
func (h *Hub) begin(startsRound bool) (a asking, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	q := h.due.take()
	if q == nil {
		if startsRound {
			close(h.asker)
			h.asker = nil
		}
		return a, false
	}
	q.stale, q.begun = false, q.begun+1
	q.reading = NewReading(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if q.stale = true; q.waiting > 0 {
			h.schedule(q)
		}
	})
	return asking{guests: h.guests, query: q, reading: q.reading}, true
}

func (q *query) tell() {
	close(q.news)
	q.news = make(chan struct{})
}

// Close ends every watch, when the game takes no more steps. If that is for no
// error, each first gets the game's last answer.
func (h *Hub) Close(cause error) {
	h.mu.Lock()
	if cause == nil {
		cause, h.closing = io.EOF, true
		for _, q := range h.queries {
			h.schedule(q)
		}
	}
	asker := h.asker
	h.mu.Unlock()
	if asker != nil {
		<-asker
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = cause
	for _, q := range h.queries {
		q.tell()
	}
}
