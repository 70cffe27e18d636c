package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"
)

// minCompressed is the size in bytes from which a WebSocket message is compressed.
const minCompressed = 256

// originsOf returns origins as a browser spells them, or refuses one that no browser would send.
func originsOf(given []string) (origins []string, err error) {
	for _, origin := range given {
		u, err := url.Parse(strings.ToLower(strings.TrimSuffix(origin, "/")))
		if origin == "null" { // that of a page from a file
			origins = append(origins, origin)
			continue
		}
		if err != nil || u.Scheme == "" || u.Host == "" || u.User != nil || u.Path+u.RawQuery+u.Fragment != "" || strings.Contains(u.Host, "*") {
			return nil, fmt.Errorf("%q is no origin: give a scheme, a host and perhaps a port, such as https://play.example.com", origin)
		}
		usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		origins = append(origins, u.Scheme+"://"+strings.TrimSuffix(u.Host, usualPort))
	}
	return origins, nil
}

type socketKey struct{}

func (s *Server) serveWebSockets(l *listener, origins []string) {
	warn := rate.Sometimes{First: 10, Interval: 10 * time.Second}
	web := &http.Server{
		ReadHeaderTimeout: handshakeTimeout,
		MaxHeaderBytes:    maxControlLine,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if secured, ok := conn.(*tls.Conn); ok {
				conn = secured.NetConn()
			}
			return context.WithValue(ctx, socketKey{}, conn)
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if origin := r.Header.Get("Origin"); origin != "" && !slices.Contains(origins, strings.ToLower(origin)) {
				warn.Do(func() { // a browser does not tell its page why
					s.log.Warn("refused a WebSocket from a page whose origin is not allowed", "origin", fmt.Sprintf("%.200s", origin), "allowed", origins)
				})
				http.Error(w, "this page's origin is not among the server's allowed origins", http.StatusForbidden)
				return
			}
			// The library's own check is off because it lets in any origin that matches the Host header.
			// Each message is compressed by itself, so an idle connection holds no compressor.
			ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{
				InsecureSkipVerify: true, CompressionMode: websocket.CompressionNoContextTakeover, CompressionThreshold: minCompressed,
			})
			if err != nil {
				return // Accept has replied
			}
			defer func() { _ = ws.CloseNow() }()
			socket := r.Context().Value(socketKey{}).(net.Conn)
			s.serve(socket, &frames{Conn: websocket.NetConn(context.Background(), ws, websocket.MessageBinary), ws: ws}, l)
		}),
	}
	web.SetKeepAlivesEnabled(false)
	l.scheme, l.stop = "ws", func() { _ = web.Close() }
	if l.tls != nil {
		l.scheme, l.Listener = "wss", tls.NewListener(l.Listener, l.tls)
	}
	s.running.Go(func() { _ = web.Serve(l) }) // it returns only when it is closed
}

// frames is a WebSocket as a stream of bytes. It reads text and binary messages alike.
type frames struct {
	net.Conn
	ws      *websocket.Conn
	message io.Reader
}

func (f *frames) Read(data []byte) (n int, err error) {
	for n == 0 && err == nil {
		if f.message == nil {
			if _, f.message, err = f.ws.Reader(context.Background()); err != nil {
				return 0, err
			}
		}
		if n, err = f.message.Read(data); errors.Is(err, io.EOF) {
			f.message, err = nil, nil
		}
	}
	return n, err
}
