package released

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

// view is the whole running game.
type view struct {
	Host   farmView
	Guest  clerkView
	Camera string // the state of a client's record
}

// request is an input with a Nats-Msg-Id, and its reply.
type request struct {
	ID, Topic, Payload string

	Seq    uint64
	Answer string `json:",omitzero"`
	Code   string `json:",omitzero"` // of a refusal
}

// handClock stands still until it is moved, so ticks and timers are as exact as all else.
type handClock struct{ now atomic.Int64 }

func (c *handClock) Now() time.Duration                     { return time.Duration(c.now.Load()) }
func (*handClock) Attach(context.Context, bus.Caller) error { return nil }

// errands notes the errands that run, and keeps each from finishing until release is closed.
type errands struct {
	release chan struct{}
	mu      sync.Mutex
	ran     []string
}

func (e *errands) reach(ctx context.Context, what string) error {
	name, isErrand := strings.CutPrefix(what, "errand ")
	if !isErrand {
		return nil
	}
	e.mu.Lock()
	e.ran = append(e.ran, name)
	e.mu.Unlock()
	select {
	case <-e.release:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// names returns each errand that has run, once.
func (e *errands) names() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(e.ran)))
}

// player plays a game over NATS.
type player struct {
	t      *testing.T
	ctx    context.Context
	client *client.Client
	conn   *natsgo.Conn
}

func connect(t *testing.T, url string) *player {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), processtest.Patience)
	t.Cleanup(cancel)
	c, err := client.Connect(url, client.Options{Name: "carter"})
	require.NoError(t, err)
	t.Cleanup(func() { c.Close() })
	conn, err := natsgo.Connect(url)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return &player{t, ctx, c, conn}
}

func call[P any](p *player, command bus.Command[P], payload P) {
	p.t.Helper()
	require.NoError(p.t, command.Call(p.ctx, p.client, payload), command.Topic())
}

// view asks the guest first, so that the host has heard all that the guest had to tell.
func (p *player) view() (v view) {
	p.t.Helper()
	var err error
	v.Guest, err = lookClerk.Call(p.ctx, p.client, bus.None{})
	require.NoError(p.t, err)
	v.Host, err = look.Call(p.ctx, p.client, bus.None{})
	require.NoError(p.t, err)
	reply, err := p.client.Call(p.ctx, bus.Message{Topic: "record.get", Data: []byte(`{"key":"camera"}`)})
	require.NoError(p.t, err)
	var record struct{ State json.RawMessage }
	require.NoError(p.t, json.Unmarshal(reply.Data, &record))
	v.Camera = string(record.State)
	return v
}

// await looks at the game until done returns true.
func (p *player) await(what string, done func(view) bool) {
	p.t.Helper()
	for v := p.view(); !done(v); v = p.view() {
		select {
		case <-p.ctx.Done():
			require.FailNow(p.t, "still waiting until "+what, "%+v", v)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (r request) message() *natsgo.Msg {
	return &natsgo.Msg{Subject: "app." + r.Topic, Data: []byte(r.Payload), Header: natsgo.Header{"Nats-Msg-Id": {r.ID}}}
}

// request sends r as a plain NATS request, and returns it with the reply that it got.
func (p *player) request(r request) request {
	p.t.Helper()
	reply, err := p.conn.RequestMsgWithContext(p.ctx, r.message())
	require.NoError(p.t, err, r.ID)
	r.Answer, r.Code = string(reply.Data), reply.Header.Get("Nats-Service-Error-Code")
	r.Seq, _ = strconv.ParseUint(reply.Header.Get("Reprise-Seq"), 10, 64)
	return r
}

// cart sends the inputs 1 to n of one numbered stream. Each draws a bucket.
func (p *player) cart(n uint64) {
	p.t.Helper()
	var inputs []bus.Message
	for i := range n {
		inputs = append(inputs, bus.Message{Kind: bus.KindCommand, Topic: draw.Topic(), Data: []byte("{}"), Stream: "cart", N: i + 1})
	}
	require.NoError(p.t, p.client.Relay(p.ctx, inputs...))
	require.NoError(p.t, p.client.Flush(p.ctx))
}

// running is a host and its guest in this process.
type running struct {
	*player
	game    *lifecycle.Game
	node    *reprise.Node
	guest   *reprise.Guest
	clock   handClock
	errands errands
}

func start(t *testing.T, b build, o reprise.Options) *running {
	t.Helper()
	r := &running{errands: errands{release: make(chan struct{})}}
	r.game = orchard(b, r.errands.reach)
	o.Adapters, o.Logger = []application.Adapter{&r.clock}, logger(t)
	var err error
	r.node, err = reprise.Open(r.game, o)
	require.NoError(t, err)
	t.Cleanup(r.abandon)
	r.player = connect(t, r.node.URL())
	r.join()
	return r
}

func logger(t *testing.T) *slog.Logger { return slog.New(slog.NewTextHandler(t.Output(), nil)) }

func (r *running) join() {
	r.t.Helper()
	var err error
	r.guest, err = reprise.Join(r.game.Guests[0], reprise.GuestOptions{URL: r.node.URL(), Logger: logger(r.t)})
	require.NoError(r.t, err)
}

func (r *running) quit() {
	r.t.Helper()
	require.NoError(r.t, r.client.Close())
	require.NoError(r.t, r.node.Close())
	require.NoError(r.t, r.guest.Wait())
}

// abandon ends what a failed test has left running. The clock moves on by whole
// deadlines, so that the host does not wait for a guest that is stuck.
func (r *running) abandon() {
	go r.node.Close()
	if r.guest != nil {
		defer r.guest.Close()
	}
	for {
		select {
		case <-r.node.Done():
			return
		case <-time.After(time.Second):
			r.clock.now.Add(int64(noDeadline))
		}
	}
}

// resumed returns the game once the job that was under way, if any, is over.
func (r *running) resumed() view {
	r.t.Helper()
	call(r.player, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "resumed"}) // it waits its turn
	return r.view()
}

// playOn brings out what a view does not show: the scenes that are not loaded,
// both generators, the signal, the numbered stream, and pending tasks and timers.
func (r *running) playOn() view {
	r.t.Helper()
	call(r.player, rest, false)
	loaded := r.view().Host.Scenes
	for _, scene := range []string{"meadow", "hill", "marsh"} {
		if !slices.Contains(loaded, scene) {
			call(r.player, lifecycle.AddScene, lifecycle.SceneRequest{Scene: scene})
		}
	}
	call(r.player, pick, "hill-apple")
	call(r.player, pick, "marsh-apple")
	call(r.player, graft.To(treeID("hill-apple")), "seedling")
	r.cart(4) // the samples have the first three

	close(r.errands.release)
	r.await("every errand is done", func(v view) bool {
		away := v.Guest.Clerk.Away
		for _, t := range v.Host.Trees {
			away += t.Away
		}
		return away == 0
	})

	// Timers fire in order, and these two are due after all that a sample has.
	last := reminder{Name: "last", After: 99 * time.Hour}
	call(r.player, remind, last)
	call(r.player, remindClerk, last)
	r.clock.now.Add(int64(100 * time.Hour))
	r.await("the host's timers have fired", func(v view) bool { return v.Host.Rung["last"] > 0 })
	// A guest sleeps by the system's clock, so only a new one sees that its timers are due.
	asleep := r.guest
	r.join()
	require.ErrorIs(r.t, asleep.Wait(), lifecycle.ErrReplaced)
	r.await("the guest's timers have fired", func(v view) bool { return v.Guest.Clerk.Rung["last"] > 0 })

	v := r.view()
	v.Host.Ticks = 0 // the game is still catching up on those
	return v
}
