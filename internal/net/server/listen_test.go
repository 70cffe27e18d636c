package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/server"
	"github.com/reprise/reprise/internal/testkit/hosttest"
)

// certificates returns a server's TLS set-up for loopback, and that of a client that trusts it.
func certificates() (server, client *tls.Config) {
	web := httptest.NewTLSServer(nil)
	defer web.Close()
	roots := x509.NewCertPool()
	roots.AddCert(web.Certificate())
	return &tls.Config{Certificates: web.TLS.Certificates}, &tls.Config{RootCAs: roots}
}

func TestPlayersJoinOverEveryKindOfListener(t *testing.T) {
	serverTLS, clientTLS := certificates()
	o := server.Options{PublicListen: server.DefaultListen, WebSocketListen: server.DefaultListen}
	plain := hosttest.On(t, hosttest.Server(t, o), gateway.Options{})
	o.TLS = serverTLS
	secure := hosttest.On(t, hosttest.Server(t, o), gateway.Options{})
	trust := func(o *natsgo.Options) error { o.TLSConfig = clientTLS; return nil }

	for scheme, at := range map[string]struct {
		*hosttest.Game
		url string
	}{
		"nats": {plain, plain.Server.PublicURL()}, "ws": {plain, plain.Server.WebSocketURL()},
		"tls": {secure, secure.Server.PublicURL()}, "wss": {secure, secure.Server.WebSocketURL()},
	} {
		t.Run(scheme, func(t *testing.T) {
			require.True(t, strings.HasPrefix(at.url, scheme+"://"), at.url)
			var options []natsgo.Option
			if at.Game == secure {
				options = append(options, trust)
			}
			assert.ErrorIs(t, tryConnect(at.url, options...), natsgo.ErrAuthorization)

			ann := hosttest.Connect(t, at.url, append(options, at.As("ann"))...)
			payload := `"` + strings.Repeat("x", 200_000) + `"`
			assert.True(t, payload == string(ann.Ask(at.Subjects.PlayerIn("ann")+"test.echo", payload).Data))
		})
	}

	assert.NoError(t, tryConnect(secure.Mount.URL()), "the owner's URL on loopback needs no certificate")
	plainly := strings.NewReplacer("tls://", "nats://", "wss://", "ws://")
	for _, url := range []string{secure.Server.PublicURL(), secure.Server.WebSocketURL()} {
		assert.Error(t, tryConnect(plainly.Replace(url), secure.As("ann")), "a secured listener never falls back")
	}
}

func TestOnlyAllowedOriginsOpenAWebSocket(t *testing.T) {
	srv := hosttest.Server(t, server.Options{WebSocketListen: server.DefaultListen, AllowedOrigins: []string{"https://play.example.com"}})
	url := srv.WebSocketURL()
	for origin, status := range map[string]int{
		"https://play.example.com":              http.StatusSwitchingProtocols,
		"https://PLAY.example.com":              http.StatusSwitchingProtocols,
		"http://play.example.com":               http.StatusForbidden,
		"https://play.example.com.example.org":  http.StatusForbidden,
		"null":                                  http.StatusForbidden,
		strings.Replace(url, "ws:", "http:", 1): http.StatusForbidden,
	} {
		ws, response, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}})
		require.NotNil(t, response, "%s: %v", origin, err)
		assert.Equal(t, status, response.StatusCode, origin)
		if err == nil {
			require.NoError(t, ws.CloseNow())
		}
	}
}

func TestOneAddressCannotFillAnExposedListener(t *testing.T) {
	serverTLS, clientTLS := certificates()
	g := hosttest.On(t, hosttest.Server(t, server.Options{PublicListen: ":0", WebSocketListen: ":0", TLS: serverTLS}), gateway.Options{})
	trust := func(o *natsgo.Options) error { o.TLSConfig = clientTLS; return nil }
	for _, url := range []string{g.Server.PublicURL(), g.Server.WebSocketURL()} {
		for i := range 40 { // those that log in do not count
			hosttest.Connect(t, url, trust, g.As(fmt.Sprint("player", i)))
		}
		_, address, _ := strings.Cut(url, "://")
		for range 32 {
			silent, err := net.Dial("tcp", address)
			require.NoError(t, err)
			defer silent.Close()
		}
		require.Error(t, tryConnect(url, trust, g.As("ann")), url)
	}
	assert.NoError(t, tryConnect(g.Mount.URL()), "the owner's listener is another")
}
