// Package watch follows the answers to queries. A [Hub] asks a query again only when
// something that it has read has changed, and only while somebody waits for the answer.
package watch

import (
	"bytes"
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

// minRound is the least time between two askings of a query. Changes within it are merged.
const minRound = 8 * time.Millisecond

// ErrBroken ends the watches of a game that has stopped without quitting. Another host may go on with it.
var ErrBroken = errors.New("the game has stopped with an error")

// Game is what a hub asks.
type Game interface {
	// Ask answers a query as of the last step, and ends the reading once the answer may have
	// changed. It returns an error in place of a refusal that no state of the game would change.
	Ask(query bus.Message, r *Reading) (bus.Reply, error)
	// Sync returns once a seq is on disk.
	Sync(seq uint64) error
}

// Reading stands for all that a query has read, in one asking.
type Reading struct {
	over    atomic.Bool
	changed func()
}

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
	queries map[key]*query
	due     []*query
	asker   chan struct{} // closed when the goroutine that asks has ended; nil if there is none
	closed  error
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
	stale, due        bool
	begun, done       uint64 // askings

	answer *Answer
	err    error
	news   chan struct{} // closed and replaced when an asking is done
}

// NewHub returns a hub that costs nothing until something is watched.
func NewHub(game Game) *Hub { return &Hub{game: game, queries: map[key]*query{}} }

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
	if q.due, h.due = true, append(h.due, q); h.asker == nil {
		h.asker = make(chan struct{})
		go h.askWhileDue()
	}
}

// askWhileDue rests for as long as it has worked, so watches never take more than half of the game's time.
func (h *Hub) askWhileDue() {
	for {
		h.mu.Lock()
		round := h.due
		if h.due = nil; len(round) == 0 {
			close(h.asker)
			h.asker = nil
			h.mu.Unlock()
			return
		}
		h.mu.Unlock()
		began := time.Now()
		worked := h.ask(round)
		time.Sleep(max(2*worked, minRound) - time.Since(began))
	}
}

// ask asks some queries, and hands their answers out once those are on disk.
func (h *Hub) ask(round []*query) (worked time.Duration) {
	answers, errs := make([]*Answer, len(round)), make([]error, len(round))
	var newest uint64
	for i, q := range round {
		message, reading := h.begin(q)
		began := time.Now()
		reply, err := h.game.Ask(message, reading)
		worked += time.Since(began)
		if answers[i], errs[i] = (&Answer{Reply: reply}), err; answers[i].same(q.answer) { // only this goroutine sets that
			answers[i] = q.answer
		}
		newest = max(newest, answers[i].Seq)
	}
	lost := h.game.Sync(newest)

	h.mu.Lock()
	defer h.mu.Unlock()
	for i, q := range round {
		if q.answer, q.err = answers[i], errs[i]; lost != nil {
			q.err = lost
		}
		q.done++
		q.tell()
	}
	return min(worked, time.Second) // a wait for a scene to load is no work
}

func (h *Hub) begin(q *query) (bus.Message, *Reading) {
	h.mu.Lock()
	defer h.mu.Unlock()
	q.stale, q.due, q.begun = false, false, q.begun+1
	q.reading = &Reading{changed: func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if q.stale = true; q.waiting > 0 {
			h.schedule(q)
		}
	}}
	q.reading.over.Store(q.watchers == 0)
	return bus.Message{Kind: bus.KindQuery, Source: q.source, Topic: q.topic, To: q.to, Data: []byte(q.payload)}, q.reading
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
		cause = io.EOF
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
