package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/internal/vcdiff"
	"github.com/reprise/reprise/internal/watch"
)

const (
	maxPlayerWatches = 64
	maxOwnerWatches  = 16_384
	maxWatchPayload  = 16 << 10
	maxWindow        = 16

	// watchLease is how long a watch is kept for a watcher that listens, and does not ask for its next update.
	watchLease = 10 * time.Minute
)

// patchFormats has the formats by what a watcher says in [protocol.HeaderPatch].
var patchFormats = map[string]*watch.Format{protocol.PatchJSON: {Diff: watch.Diff}, protocol.PatchVCDIFF: {Diff: vcdiff.Diff}}

// watchers has the watches of other processes. Each has a goroutine, and is known by its reply subject.
type watchers struct {
	hub     *watch.Hub
	listens func(replyTo string) bool // or nil
	running sync.WaitGroup
	open    context.Context
	close   context.CancelFunc

	mu       sync.Mutex
	bySource map[string]map[string]*watcher // and then by reply subject
}

type watcher struct {
	replyTo, source string
	format          *watch.Format
	once            bool          // it has asked for one update only
	asked           chan struct{} // holds a token for each update that may be sent
	stop            context.CancelFunc
}

func newWatchers(o Options) *watchers {
	ws := &watchers{hub: o.Watches, listens: o.Listens, bySource: map[string]map[string]*watcher{}}
	ws.open, ws.close = context.WithCancel(context.Background())
	return ws
}

// header returns a header's value, whatever the letter case of its name.
func header(msg *natsgo.Msg, name string) (value string, found bool) {
	for given, values := range msg.Header {
		if strings.EqualFold(given, name) {
			return values[0], true
		}
	}
	return "", false
}

// goOn deals with a request for a watch that is under way, and reports whether it was one.
func (ws *watchers) goOn(replyTo, source, version string) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	switch w := ws.bySource[source][replyTo]; {
	case w == nil:
		return version == protocol.WatchStop
	case version == protocol.WatchStop:
		w.stop()
		ws.forget(w)
	default:
		w.allow(1)
	}
	return true
}

func (w *watcher) allow(updates int) {
	for range updates {
		select {
		case w.asked <- struct{}{}:
		default:
		}
	}
}

// startWatch begins a watch for somebody who has that version of the answer.
func (g *Gateway) startWatch(msg *natsgo.Msg, query bus.Message, version string) *bus.Error {
	ws, limit := g.watchers, maxOwnerWatches
	if query.Source != bus.SourceOwner {
		limit = maxPlayerWatches
	}
	given, windowed := header(msg, protocol.HeaderWindow)
	window, err := strconv.Atoi(given)
	formatName, _ := header(msg, protocol.HeaderPatch)
	format := patchFormats[cmp.Or(formatName, protocol.PatchJSON)]
	switch {
	case ws.hub == nil:
		return bus.ErrNoHandler.Withf("this host has no watches")
	case msg.Reply == "":
		return bus.ErrBadPayload.Withf("a watch needs a reply subject")
	case windowed && (err != nil || window < 1 || window > maxWindow):
		return bus.ErrBadPayload.Withf("header %s: want a number from 1 to %d", protocol.HeaderWindow, maxWindow)
	case format == nil:
		return bus.ErrBadPayload.Withf("header %s: want %s or %s", protocol.HeaderPatch, protocol.PatchJSON, protocol.PatchVCDIFF)
	case len(query.Data) > maxWatchPayload:
		return bus.ErrTooLarge.Withf("the payload of a watch may have %d bytes", maxWatchPayload)
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(ws.bySource[query.Source]) >= limit && limit == maxPlayerWatches {
		ws.drop(query.Source, ws.isDeaf) // those of a connection that it has lost
	}
	if len(ws.bySource[query.Source]) >= limit {
		return bus.ErrOverloaded.Withf("%s has %d watches already: stop one", query.Source, limit)
	}
	if ws.open.Err() != nil {
		return nil // the watcher will turn to the next host
	}
	ctx, stop := context.WithCancel(ws.open)
	w := &watcher{msg.Reply, query.Source, format, !windowed, make(chan struct{}, maxWindow), stop}
	w.allow(max(window, 1))
	if ws.bySource[w.source] == nil {
		ws.bySource[w.source] = map[string]*watcher{}
	}
	ws.bySource[w.source][w.replyTo] = w
	answers := ws.hub.Watch(query)
	ws.running.Go(func() {
		g.serveWatch(ctx, w, answers, version)
		stop()
		answers.Close()
		ws.mu.Lock()
		defer ws.mu.Unlock()
		ws.forget(w)
	})
	return nil
}

// forget may be called twice. The caller holds the lock.
func (ws *watchers) forget(w *watcher) {
	if ws.bySource[w.source][w.replyTo] != w {
		return
	}
	if delete(ws.bySource[w.source], w.replyTo); len(ws.bySource[w.source]) == 0 {
		delete(ws.bySource, w.source)
	}
}

// dropAll ends the watches of a player who has left.
func (ws *watchers) dropAll(source string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.drop(source, func(*watcher) bool { return true })
}

// drop ends some of a source's watches. The caller holds the lock.
func (ws *watchers) drop(source string, picked func(*watcher) bool) {
	for _, w := range ws.bySource[source] {
		if picked(w) {
			w.stop()
			ws.forget(w)
		}
	}
}

func (ws *watchers) isDeaf(w *watcher) bool { return ws.listens != nil && !ws.listens(w.replyTo) }

// awaitAsking reports whether a watcher may be sent another update. When the gateway closes, the last goes out unasked.
func (ws *watchers) awaitAsking(ctx context.Context, w *watcher) bool {
	for waited := time.Duration(0); waited < watchLease && !ws.isDeaf(w); waited += protocol.WatchPulse {
		select {
		case <-w.asked:
		case <-ctx.Done():
		case <-time.After(protocol.WatchPulse):
			continue
		}
		return ctx.Err() == nil || ws.open.Err() != nil
	}
	return false
}

// serveWatch sends an update each time that the watcher has asked for one. Meanwhile changes are merged, and cost nothing.
func (g *Gateway) serveWatch(ctx context.Context, w *watcher, answers *watch.Watch, version string) {
	var has *watch.Answer // if the watcher's version is known here
	for g.watchers.awaitAsking(ctx, w) {
		next, err := nextAnswer(ctx, answers, version, &has)
		switch refusal, refused := errors.AsType[*bus.Error](err); {
		case err == nil:
			g.sendUpdate(w, has, next)
			has, version = next, next.Version()
		case errors.Is(err, context.DeadlineExceeded):
			g.send(&natsgo.Msg{Subject: w.replyTo, Data: []byte("[]"), Header: natsgo.Header{protocol.HeaderWatch: {version}, protocol.HeaderBase: {version}}})
		case errors.Is(err, io.EOF), refused:
			g.endWatch(w.replyTo, refusal)
			return
		default:
			return
		}
		if w.once {
			return
		}
	}
}

// nextAnswer waits, for one pulse at most, for an answer of another version. One of that very version becomes what the watcher has.
func nextAnswer(ctx context.Context, answers *watch.Watch, version string, has **watch.Answer) (*watch.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, protocol.WatchPulse)
	defer cancel()
	for {
		next, err := answers.Next(ctx)
		if err != nil || next.Version() != version {
			return next, err
		}
		*has = next
	}
}

func (g *Gateway) sendUpdate(w *watcher, has, next *watch.Answer) {
	msg := &natsgo.Msg{Subject: w.replyTo, Data: next.Data, Header: natsgo.Header{
		protocol.HeaderWatch: {next.Version()}, protocol.HeaderSeq: {strconv.FormatUint(next.Seq, 10)},
	}}
	switch tooLong := valid.PlainAnswer(next.Data); {
	case tooLong != nil:
		msg.Data = nil
		setError(msg.Header, tooLong)
	case next.Err != nil:
		setError(msg.Header, next.Err)
	case has != nil && valid.PlainAnswer(has.Data) == nil && next.PatchFrom(has, w.format) != nil:
		msg.Data, msg.Header[protocol.HeaderBase] = next.PatchFrom(has, w.format), []string{has.Version()}
	}
	g.send(msg)
}

// endWatch says that no update will follow. refusal is nil if that is because the game has quit.
func (g *Gateway) endWatch(replyTo string, refusal *bus.Error) {
	msg := &natsgo.Msg{Subject: replyTo, Header: natsgo.Header{protocol.HeaderWatch: {protocol.WatchEnd}}}
	if refusal != nil {
		setError(msg.Header, refusal)
	}
	g.send(msg)
}

func (ws *watchers) stop() {
	ws.mu.Lock()
	ws.close()
	ws.mu.Unlock()
	ws.running.Wait()
}
