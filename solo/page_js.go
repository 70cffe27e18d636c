package solo

import (
	"bufio"
	"context"
	"errors"
	"sync/atomic"
	"syscall/js"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/node"
	"github.com/reprise/reprise/internal/node/reporting"
	"github.com/reprise/reprise/internal/session"
)

// In a browser, the page (internal/tools/web) has put the browser's storage under
// package os, so a data folder there is like any other. This file does the rest.

const (
	// pageLogs is the default retention: a player cannot delete a log there.
	pageLogs = 32 << 20
	// reportPiece is how much of a report is handed to the page at a time.
	reportPiece = 1 << 20
)

// fitToPage makes a node that has not started follow its tab, and offers its report.
// If the page wants only the report, of a game that has stopped, it never returns.
func fitToPage(n *node.Node) error {
	page := js.Global().Get("reprise")
	switch {
	case js.Global().Get("document").IsUndefined(): // Node.js, whose files are real
		return nil
	case page.IsUndefined():
		return errors.New("this page gives the game no storage: make the page with `reprise web build`")
	}
	page.Call("offerReport", js.FuncOf(func(_ js.Value, args []js.Value) any {
		go sink{args[0]}.fill(n)
		return nil
	}))
	if page.Get("onlyReport").Bool() {
		select {}
	}
	if n.Options.Retention == (eventlog.Retention{}) {
		n.Options.Retention.Bytes = pageLogs
	}
	t := &tab{Network: n.Network, node: n}
	n.Network, n.Options.Adapters = t, append([]application.Adapter{t}, n.Options.Adapters...)
	return nil
}

// tab tells a node when its tab is hidden.
type tab struct {
	node.Network
	node   *node.Node
	hidden atomic.Bool
}

// Prepare has each step written at once while the tab is hidden. The browser may
// then hold back for a minute the timer of a commit that is put off.
func (t *tab) Prepare(c *session.Config) {
	t.Network.Prepare(c)
	c.Heard = func(*bus.Step) bool { return t.hidden.Load() }
}

// Attach implements [application.Adapter].
func (t *tab) Attach(ctx context.Context, game bus.Caller) error {
	document, changed := js.Global().Get("document"), make(chan struct{}, 1)
	listener := js.FuncOf(func(js.Value, []js.Value) any {
		select {
		case changed <- struct{}{}:
		default:
		}
		return nil
	})
	defer listener.Release()
	document.Call("addEventListener", "visibilitychange", listener)
	defer document.Call("removeEventListener", "visibilitychange", listener)
	for {
		hidden := document.Get("hidden").Bool()
		t.hidden.Store(hidden)
		if !t.node.Options.EngineTicks { // or else the engine's adapter brings focus
			if focus, err := application.CallFocus(ctx, game); err == nil && focus.HasFocus == hidden {
				_ = application.PublishFocus(ctx, game, !hidden) // refused if the game is quitting
			}
		}
		if hidden {
			_ = t.node.Live.Flush() // a failure stops the node
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

// sink is the page's end of a report.
type sink struct{ js.Value }

func (s sink) Write(p []byte) (int, error) {
	bytes := js.Global().Get("Uint8Array").New(len(p))
	js.CopyBytesToJS(bytes, p)
	s.Call("add", bytes)
	return len(p), nil
}

func (s sink) fill(n *node.Node) {
	pieces := bufio.NewWriterSize(s, reportPiece)
	session, err := reporting.Write(n, pieces)
	if err = errors.Join(err, pieces.Flush()); err != nil {
		s.Call("fail", err.Error())
		return
	}
	s.Call("done", n.Game.Name+"-report-"+session+layout.ReportExt)
}
