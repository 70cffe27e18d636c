// Package server runs a NATS server inside the process, for any number of
// games. Each game is a [Mount], with its own credentials, and hears nothing of
// the others.
//
// The package owns the listeners, and pipes every connection into the server.
// That lets it slow a publisher whose game is behind, which a NATS server alone
// does not do.
package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/reprise/reprise/internal/net/protocol"
)

// DefaultListen is a free port on loopback.
const DefaultListen = "127.0.0.1:0"

const (
	// These two are far above what a game accepts, so that an oversized payload
	// or subject gets an error reply and its sender keeps the connection.
	maxMessage     = 8 << 20
	maxControlLine = 16 << 10

	maxUnread        = 64 << 20         // what the server holds for one subscriber
	writeTimeout     = 30 * time.Second // for a subscriber that reads nothing
	handshakeTimeout = 10 * time.Second // for TLS, for the WebSocket upgrade, and for authentication
	closeTimeout     = 2 * time.Second  // for delivering what is left when a game closes
	refusalLinger    = time.Second      // for a refused client to read why, and hang up

	pingEvery    = 4 * time.Second // a connection that has been silent for so long
	ownerSilence = 6 * time.Minute // which outlasts a look in the debugger
)

// Options are those of package embedded, which describes them.
type Options struct {
	Listen, PublicListen, WebSocketListen string

	TLS            *tls.Config
	AllowPlaintext bool
	AllowedOrigins []string
	Logger         *slog.Logger
}

// Server is a running NATS server.
type Server struct {
	nats    *natsd.Server
	log     *slog.Logger
	running sync.WaitGroup // the listeners' and links' goroutines
	close   func()

	main, public, webSocket *listener

	mu       sync.Mutex
	closed   bool
	mounts   map[protocol.Subjects]*Mount
	links    map[uint64]*link // by the server's client id
	spare    []*natsd.Account
	accounts int
}

// Start returns once the server is ready. It handles no signals.
func Start(o Options) (*Server, error) {
	s := &Server{
		log:    cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		mounts: map[protocol.Subjects]*Mount{},
		links:  map[uint64]*link{},
	}
	s.close = sync.OnceFunc(s.stop)
	var err error
	s.nats, err = natsd.NewServer(&natsd.Options{
		DontListen:                 true,
		NoSigs:                     true,
		NoLog:                      true,
		NoSystemAccount:            true,
		CustomClientAuthentication: authenticator{s},
		AuthTimeout:                handshakeTimeout.Seconds(),
		MaxPayload:                 maxMessage,
		MaxControlLine:             maxControlLine,
		MaxPending:                 maxUnread,
		WriteDeadline:              writeTimeout,
		PingInterval:               pingEvery,
		MaxPingsOut:                int(ownerSilence / pingEvery),
		MaxClosedClients:           1, // the server would keep a note of the last 10,000, which nothing reads
	})
	if err != nil {
		return nil, fmt.Errorf("configure the NATS server: %w", err)
	}
	s.nats.Start()
	if !s.nats.ReadyForConnections(handshakeTimeout) {
		err = errors.New("the NATS server did not start")
	} else {
		err = s.listen(o)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// PublicURL returns the URL of Options.PublicListen, without a credential, or "".
func (s *Server) PublicURL() string { return s.public.url(nil) }

// WebSocketURL returns the URL of Options.WebSocketListen, without a credential, or "".
func (s *Server) WebSocketURL() string { return s.webSocket.url(nil) }

// Close closes every mount, then stops the server and frees its ports.
func (s *Server) Close() { s.close() }

func (s *Server) stop() {
	for _, l := range []*listener{s.main, s.public, s.webSocket} {
		if l != nil {
			l.stop()
		}
	}
	s.mu.Lock()
	s.closed = true
	var mounts sync.WaitGroup
	for _, m := range s.mounts {
		mounts.Go(m.Close)
	}
	s.mu.Unlock()
	mounts.Wait()

	s.mu.Lock()
	for _, l := range s.links {
		l.cut()
	}
	s.mu.Unlock()
	s.nats.Shutdown()
	s.running.Wait()
}
