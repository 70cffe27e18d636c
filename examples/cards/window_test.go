package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/cards/briscola"
	"github.com/reprise/reprise/internal/testkit/browsertest"
)

// window is one person's page, with a network and a site storage of its own.
type window struct {
	*browsertest.Tab
	t   *testing.T
	net *browsertest.Proxy
}

// front puts the page and the WebSocket behind one address, as a reverse proxy would, and adds testdata/spy.js to the page.
func (c casino) front() string {
	var webSocket atomic.Value // its host and port, from the lobby's last answer
	mux := http.NewServeMux()
	mux.HandleFunc("/spy.js", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "testdata/spy.js") })
	mux.Handle("/", &httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", strings.TrimPrefix(c.url, "http://")
			if r.In.Header.Get("Upgrade") != "" {
				r.Out.URL.Host = webSocket.Load().(string)
				r.Out.Header.Set("Origin", c.url)
			}
		},
		ModifyResponse: func(r *http.Response) error {
			if r.StatusCode != http.StatusOK {
				return nil
			}
			body, err := io.ReadAll(r.Body)
			_ = r.Body.Close()
			if address, ok := strings.CutPrefix(string(body), `{"websocket":"ws://`); ok {
				webSocket.Store(strings.TrimRight(address, "\"}\n"))
				body = fmt.Appendf(nil, `{"websocket": "ws://%s"}`, r.Request.Host)
			}
			body = bytes.Replace(body, []byte("</title>"), []byte(`</title><script src="spy.js"></script>`), 1)
			r.Body = io.NopCloser(bytes.NewReader(body))
			r.Header.Del("Content-Length")
			return err
		},
	})
	server := httptest.NewServer(mux)
	c.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// visit opens the page, or the invitation to a table. An exception or a breach of the content policy fails the test.
func (c casino) visit(b *browsertest.Browser, table string) window {
	net := browsertest.NewProxy(c.t, c.front())
	w := window{b.Open((&url.URL{Scheme: "http", Host: net.Addr(), Path: "/", Fragment: table}).String()), c.t, net}
	w.Await("window.shown && document.readyState === 'complete'")
	c.t.Cleanup(func() {
		assert.Empty(c.t, w.list("faults"))
		w.Close()
	})
	return w
}

func (w window) list(expression string) (texts []string) {
	w.t.Helper()
	w.Eval(expression, &texts)
	return texts
}

func (w window) shown(selector string) string {
	w.t.Helper()
	return w.list(fmt.Sprintf("[shown(%q)]", selector))[0]
}

func (w window) await(selector, want string) {
	w.t.Helper()
	w.Await(fmt.Sprintf("shown(%q).includes(%q)", selector, want))
}

// Click first ends every animation, so that no card moves from under the mouse.
func (w window) Click(selector string) {
	w.t.Helper()
	w.Eval("settle()", nil)
	w.Tab.Click(selector)
}

func (w window) reload() {
	w.Eval("(window.stale = true, setTimeout(() => location.reload()))", nil)
	w.Await("!window.stale && window.shown")
}

func (w window) submit(name, button string) {
	w.Await(fmt.Sprintf("shown(%q)", button))
	w.Eval(fmt.Sprintf(`document.getElementById("name").value = %q`, name), nil)
	w.Click(button)
}

// sit returns the table.
func (w window) sit(name, button string) string {
	w.submit(name, button)
	w.await("#my-seat .name", name)
	return w.list("[location.hash.slice(1)]")[0]
}

const playable = `#my-hand [aria-disabled="false"]`

// awaitTurn returns the hand, once the page would let its player play.
func (w window) awaitTurn() []string {
	w.t.Helper()
	w.Await(fmt.Sprintf("shown(%q)", playable))
	return strings.Fields(w.shown("#my-hand .card"))
}

// match is a window in the first seat. The test has a connection for each seat too.
type match struct {
	window
	table   string
	players [2]*player
}

func newMatch(t *testing.T, b *browsertest.Browser, south, north string) match {
	c := start(t, t.TempDir(), "127.0.0.1:0")
	return c.newMatch(b, south, north)
}

func (c casino) newMatch(b *browsertest.Browser, south, north string) match {
	w := c.visit(b, "")
	table := w.sit(south, "#invite")
	w.await("#status", "Send this link")
	other := c.seat(ask[ticket](c, "/tables/"+table+"/seat", fmt.Sprintf(`{"name": %q}`, north)))
	w.awaitTurn()
	return match{w, table, [2]*player{c.seat(w.ticket(table)), other}}
}

func (w window) ticket(table string) (t ticket) {
	w.Eval(fmt.Sprintf(`JSON.parse(localStorage.getItem("ticket %s"))`, table), &t)
	return t
}

// playUntil plays each seat's first card past the pages, deal after deal, until the table is as wanted.
func playUntil(t *testing.T, players [2]*player, wanted func(briscola.Public) bool) briscola.Public {
	for {
		switch table := players[0].view(t).Table; {
		case wanted(table):
			return table
		case table.Over:
			for _, p := range players {
				require.NoError(t, briscola.Ready.Call(t.Context(), p, bus.None{}))
			}
		default:
			mover := players[table.Turn]
			require.NoError(t, briscola.Play.Call(t.Context(), mover, briscola.Move{Card: mover.view(t).Hand.Cards[0]}))
		}
	}
}

func isOver(table briscola.Public) bool { return table.Over }
