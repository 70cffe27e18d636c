package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/hosttest"
)

const poll = 5 * time.Millisecond

// wire is a client that writes the NATS protocol itself.
type wire struct {
	*net.TCPConn
	lines *bufio.Reader
	t     testing.TB
}

func connectLine(user, password string) string {
	return fmt.Sprintf("CONNECT {\"user\":%q,\"pass\":%q,\"verbose\":false,\"headers\":true,\"no_responders\":true}\r\n", user, password)
}

func open(t testing.TB, g *hosttest.Game) *wire {
	conn, err := net.Dial("tcp", g.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(hosttest.Timeout)))
	w := &wire{conn.(*net.TCPConn), bufio.NewReader(conn), t}
	w.await("INFO")
	return w
}

func dial(t testing.TB, g *hosttest.Game, user, password string) *wire {
	w := open(t, g)
	w.send(connectLine(user, password) + "PING\r\n")
	w.await("PONG")
	return w
}

func (w *wire) send(text string) {
	_, err := io.WriteString(w, text)
	require.NoError(w.t, err)
}

// await returns the next line that starts with prefix.
func (w *wire) await(prefix string) string {
	for {
		line, err := w.lines.ReadString('\n')
		require.NoError(w.t, err, "waiting for %s", prefix)
		if strings.HasPrefix(line, prefix) {
			return strings.TrimSpace(line)
		}
	}
}

func (w *wire) awaitClose() {
	_, err := io.Copy(io.Discard, w.lines)
	require.NotErrorIs(w.t, err, os.ErrDeadlineExceeded)
}

func TestNothingPassesBeforeThePassword(t *testing.T) {
	g := hosttest.Start(t)
	for _, first := range []string{"", "CONNECT {}\r\n", connectLine("owner", "guess")} {
		w := open(t, g)
		w.send(first + "PUB app.test.x 0\r\n\r\n")
		w.await("-ERR")
		require.NoError(t, w.CloseWrite())
		w.awaitClose()
	}
	g.Owner(t).Ask("app.test.x", "")
	assert.EqualValues(t, 1, g.Seq())
}

func TestMessagesSurviveAnySplitAndAnEarlyHangUp(t *testing.T) {
	g := hosttest.Start(t)
	w := dial(t, g, protocol.Owner, g.OwnerPassword())
	for _, b := range []byte("pub\tapp.test.a  9\r\n\"PUB x 1\"\r\nHPUB app.test.b 12 14\r\nNATS/1.0\r\n\r\n{}\r\n") {
		w.send(string(b))
	}
	w.send(strings.Repeat("PUB app.test.c 0\r\n\r\n", 5000))
	require.NoError(t, w.CloseWrite())
	assert.Eventually(t, func() bool { return g.Seq() == 5002 }, hosttest.Timeout, poll)
}

func TestOddSubjectsAndHeadersAreRefused(t *testing.T) {
	g := hosttest.Start(t)
	w := dial(t, g, protocol.Owner, g.OwnerPassword())
	w.send("SUB box 1\r\n")
	for message, answer := range map[string]string{
		"HPUB app.test.x box 8 8\r\nnonsense\r\n": "Nats-Service-Error-Code: 400",
		"PUB app.\xff.x box 0\r\n\r\n":            "Nats-Service-Error-Code: 400",
		"PUB app..x box 0\r\n\r\n":                "NATS/1.0 503", // no NATS subscription can match an empty token
		"PUB app.test. box 0\r\n\r\n":             "NATS/1.0 503",
	} {
		w.send(message)
		w.await(answer)
	}
	assert.Zero(t, g.Seq())
}

// Whatever a player sends, the game hears it as that player's or not at all, and goes on.
func FuzzPlayersBytes(f *testing.F) {
	const in = "_reprise.app.player.ann.in.test.x"
	for _, seed := range []string{
		"PUB " + in + " 2\r\n{}\r\n",
		"HPUB " + in + " _reprise.app.player.ann.inbox.1 28 30\r\nNATS/1.0\r\nNats-Msg-Id: 1\r\n\r\n{}\r\n",
		"HPUB " + in + " 99 2\r\n{}\r\n",
		"PUB " + in + " 2\rPUB app.a.b 0\n\r\n",
		"PUB " + in + " 99999999999\r\n",
		"SUB > 1\r\nUNSUB 1 5\r\nPING\r\nPONG\r\n",
		"RMSG game-1 app.a.b 0\r\n\r\n",
		"INFO {}\r\n+OK\r\n-ERR 'x'\r\n",
		"CONNECT {\"user\":\"owner\"}\r\nPUB app.a.b 0\r\n\r\n",
		strings.Repeat("x", 40_000),
	} {
		f.Add([]byte(seed))
	}
	g := hosttest.Start(f)
	owner := g.Owner(f)
	next := owner.Listen("app.>")
	f.Fuzz(func(t *testing.T, data []byte) {
		w := dial(t, g, "ann", g.Password("ann"))
		_, _ = w.Write(data) // the server may hang up
		_ = w.CloseWrite()
		w.awaitClose()

		_, err := owner.Request("app.fuzz.over", nil, hosttest.Timeout)
		require.NoError(t, err)
		for msg := next(); msg.Header.Get(protocol.HeaderSource) != "owner" || msg.Subject != "app.fuzz.over"; msg = next() {
			require.Contains(t, []string{"player:ann", "host"}, msg.Header.Get(protocol.HeaderSource))
		}
	})
}
