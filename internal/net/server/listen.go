package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// maxConnections holds for each listener, so that strangers on a public one
	// cannot lock the owner out.
	maxConnections = 16_384

	acceptPause = 50 * time.Millisecond // after a failure, such as too many open files
)

type listener struct {
	net.Listener
	scheme string
	tls    *tls.Config // nil for plain text
	stop   func()
}

func (s *Server) listen(o Options) (err error) {
	origins, err := originsOf(o.AllowedOrigins)
	if err != nil {
		return err
	}
	if s.main, err = bind(cmp.Or(o.Listen, DefaultListen), o, false); err != nil {
		return err
	}
	s.running.Go(func() { s.accept(s.main) })
	if o.PublicListen != "" {
		if s.public, err = bind(o.PublicListen, o, true); err != nil {
			return err
		}
		s.running.Go(func() { s.accept(s.public) })
	}
	if o.WebSocketListen != "" {
		if s.webSocket, err = bind(o.WebSocketListen, o, true); err != nil {
			return err
		}
		s.serveWebSockets(s.webSocket, origins)
	}
	return nil
}

func bind(address string, o Options, tlsOnLoopback bool) (*listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listen on %q: %w; give HOST:PORT, such as %s", address, err, DefaultListen)
	}
	loopback := resolved.IP.IsLoopback()
	if !loopback && o.TLS == nil && !o.AllowPlaintext {
		return nil, fmt.Errorf("listen on %q: beyond loopback, passwords would travel in plain text; give a TLS certificate, or allow plain text", address)
	}
	socket, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, err
	}
	l := &listener{Listener: netutil.LimitListener(socket, maxConnections), scheme: "nats"}
	l.stop = func() { _ = l.Close() }
	if o.TLS != nil && (!loopback || tlsOnLoopback) {
		l.tls, l.scheme = o.TLS, "tls"
	}
	// Any other listener may be behind a proxy, whose address all players would share.
	if o.TLS != nil && !loopback {
		l.Listener = throttle(l.Listener)
	}
	return l, nil
}

// url returns how a process on this machine reaches the listener, or "" for nil.
func (l *listener) url(user *url.Userinfo) string {
	if l == nil {
		return ""
	}
	addr := *l.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return (&url.URL{Scheme: l.scheme, User: user, Host: addr.String()}).String()
}

func (s *Server) accept(l *listener) {
	for {
		conn, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.log.Warn("could not accept a connection", "error", err)
			time.Sleep(acceptPause)
		default:
			s.running.Go(func() { s.serve(conn, conn, l) })
		}
	}
}
