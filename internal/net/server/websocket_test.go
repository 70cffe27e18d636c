package server_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/server"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

func TestAWebSocketTakesTextFramesAndCompresses(t *testing.T) {
	var log processtest.Output
	g := hosttest.On(t, hosttest.Server(t, server.Options{
		WebSocketListen: server.DefaultListen, AllowedOrigins: []string{"HTTPS://play.example.com:443/"}, Logger: log.Logger(),
	}), gateway.Options{})
	dial := func(origin string) (*websocket.Conn, *http.Response, error) {
		return websocket.Dial(t.Context(), g.Server.WebSocketURL(), &websocket.DialOptions{
			HTTPHeader: http.Header{"Origin": {origin}}, CompressionMode: websocket.CompressionContextTakeover,
		})
	}
	ws, response, err := dial("https://play.example.com")
	require.NoError(t, err)
	defer func() { _ = ws.CloseNow() }()
	assert.Contains(t, response.Header.Get("Sec-WebSocket-Extensions"), "permessage-deflate")
	for _, text := range []string{fmt.Sprintf(`CONNECT {"user":"ann","pass":%q,"verbose":false}`+"\r\n", g.Password("ann")), "", "PI", "NG\r\n"} {
		require.NoError(t, ws.Write(t.Context(), websocket.MessageText, []byte(text)))
	}
	for _, want := range []string{"INFO", "PONG"} {
		_, data, err := ws.Read(t.Context())
		require.NoError(t, err)
		assert.Contains(t, string(data), want)
	}

	_, response, err = dial("https://other.example.com")
	require.Error(t, err)
	why, _ := io.ReadAll(response.Body)
	assert.Equal(t, http.StatusForbidden, response.StatusCode)
	assert.Contains(t, string(why), "allowed origins")
	assert.Contains(t, log.String(), "https://other.example.com")
}

func TestAnOriginThatNoBrowserSendsIsRefusedAtTheStart(t *testing.T) {
	for _, origin := range []string{"play.example.com", "https://play.example.com/cards", "https://*.example.com", "*"} {
		_, err := server.Start(server.Options{AllowedOrigins: []string{origin}})
		assert.ErrorContains(t, err, "is no origin", origin)
	}
}
