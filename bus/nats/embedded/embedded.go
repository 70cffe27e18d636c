// Package embedded runs a NATS server inside the process. A node starts one for
// itself. To put many games on one, start it here and give it to each node as
// Options.Server: every game has its own credentials, and hears nothing of the others.
package embedded

import (
	"crypto/tls"
	"log/slog"

	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/net/server"
)

// DefaultListen is a free port on loopback.
const DefaultListen = server.DefaultListen

// Options say where a server listens. The zero value listens on [DefaultListen] only.
type Options struct {
	// Listen is the address in a node's URL. A node that restarts on its old
	// address, with its old password, is found again by every client.
	Listen string

	// PublicListen is a second address for NATS over TCP, and WebSocketListen
	// one for browsers. Both are off if empty.
	PublicListen    string
	WebSocketListen string

	// TLS secures PublicListen, WebSocketListen, and Listen if that is not on loopback.
	TLS *tls.Config

	// AllowPlaintext permits listening beyond loopback without TLS, such as
	// behind a proxy that provides it.
	AllowPlaintext bool

	// AllowedOrigins are the pages that may open a WebSocket, such as
	// "https://play.example.com". A client that names no origin is not a browser, and is let in.
	AllowedOrigins []string

	Logger *slog.Logger // nil discards
}

// Server is a running NATS server.
type Server struct{ erased.Box[*server.Server] }

// Start returns once the server is ready. It handles no signals.
func Start(o Options) (*Server, error) {
	started, err := server.Start(server.Options(o))
	if err != nil {
		return nil, err
	}
	s := new(Server)
	*erased.Open(s) = started
	return s, nil
}

// PublicURL returns the URL of Options.PublicListen, without a credential, or "".
func (s *Server) PublicURL() string { return (*erased.Open(s)).PublicURL() }

// WebSocketURL returns the URL of Options.WebSocketListen, without a credential, or "".
func (s *Server) WebSocketURL() string { return (*erased.Open(s)).WebSocketURL() }

// Close disconnects every game and client, then stops the server and frees its ports.
func (s *Server) Close() { (*erased.Open(s)).Close() }
