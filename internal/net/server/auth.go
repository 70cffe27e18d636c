package server

import (
	"crypto/subtle"
	"fmt"
	"sync"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"golang.org/x/time/rate"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
)

// What one player may cost the server. Its inputs have a much lower limit in
// the gateway, which answers 429; these bound the cost of saying so.
const (
	maxPlayerConnections   = 8
	maxPlayerSubscriptions = 64       // on one connection
	maxPlayerUnread        = 4 << 20  // on one connection that has stalled
	maxPlayerBacklog       = 16 << 20 // on one that has not
	playerBytesPerSecond   = 2 << 20  // over all its connections
	operationCost          = 512      // what each operation counts as, besides its bytes
)

// player is what the connections of one player share.
type player struct {
	name        string
	connections int // guarded by the server's lock
	traffic     *rate.Limiter

	telling sync.Mutex
	told    bool // the host that it is present
}

// authenticator places each connection in its game's account, with the
// permissions of its role.
type authenticator struct{ *Server }

func (s authenticator) Check(c natsd.ClientAuthentication) bool {
	password := c.GetOpts().Password
	game, name := protocol.ParseUser(c.GetOpts().Username)
	s.mu.Lock()
	m, l := s.mounts[game], s.links[c.GetID()]
	s.mu.Unlock()
	if m == nil || password == "" {
		return false
	}

	user := &natsd.User{Username: game.User(name), Account: m.account}
	switch {
	case l == nil: // only the host connects without a link
		if !equal(password, m.hostPassword) {
			return false
		}
	case name == protocol.Owner:
		if !equal(password, m.password) || !m.join(l, "") {
			return false
		}
		user.Permissions = ownerPermissions(game)
	default:
		if !m.admits(name, password) || !m.join(l, name) {
			if l.crowded { // the server would only say that the password is wrong
				_, _ = fmt.Fprintf(l.remote, "-ERR 'Maximum Connections Exceeded: a player may have %d'\r\n", maxPlayerConnections)
			}
			return false
		}
		user.Permissions = playerPermissions(game, name)
	}
	c.RegisterUser(user)
	return true
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (m *Mount) admits(name, password string) (admitted bool) {
	defer func() {
		if cause := recover(); cause != nil {
			// Only the type is logged, since the value may hold the password.
			m.server.log.Error("the game's Authorize panicked", "namespace", m.subjects, "type", fmt.Sprintf("%T", cause))
		}
	}()
	return m.authorize != nil && bus.CheckName("player", name) == nil && m.authorize(name, password)
}

// The server checks permissions after it has mapped a subject. So denying the
// game's own subjects denies only the host's way of reaching them.
func ownerPermissions(s protocol.Subjects) *natsd.Permissions {
	return &natsd.Permissions{
		Publish:   &natsd.SubjectPermission{Deny: []string{s.Game() + ">", s.Out() + ">", s.Started(), s.Public() + ">", s.Players() + ">"}},
		Subscribe: &natsd.SubjectPermission{Deny: []string{s.In() + ">", s.PlayerIn("*") + ">", s.Batch(), s.Feed(), s.Status()}},
	}
}

func playerPermissions(s protocol.Subjects, name string) *natsd.Permissions {
	return &natsd.Permissions{
		Publish:   &natsd.SubjectPermission{Allow: []string{s.PlayerIn(name) + ">"}},
		Subscribe: &natsd.SubjectPermission{Allow: []string{s.Public() + ">", s.PlayerEvents(name) + ">", s.PlayerInbox(name) + ".>"}},
	}
}

// join makes l a connection of this game: that of a player, or the owner's if
// the name is empty. A connection joins once, and cannot change who it is.
func (m *Mount) join(l *link, name string) bool {
	m.server.mu.Lock()
	defer m.server.mu.Unlock()
	if m.closed || l.mount != nil || m.server.links[l.id] == nil {
		return false
	}
	if name != "" {
		p := m.players[name]
		if p == nil {
			p = &player{name: name, traffic: rate.NewLimiter(playerBytesPerSecond, playerBytesPerSecond)}
			m.players[name] = p
		}
		if l.crowded = p.connections == maxPlayerConnections; l.crowded {
			return false
		}
		p.connections++
		l.player = p
	}
	l.mount = m
	m.links[l] = struct{}{}
	if s, ok := l.socket.(*stranger); ok {
		s.forget()
	}
	close(l.joined)
	return true
}

// leave undoes join. The caller holds the server's lock.
func (m *Mount) leave(l *link) {
	delete(m.links, l)
	p := l.player
	if p == nil {
		return
	}
	if p.connections--; p.connections == 0 {
		go func() {
			m.tellPresence(p)
			// Were it forgotten at once, each new connection would bring a second's allowance.
			time.AfterFunc(time.Second, func() { m.forget(p) })
		}()
	}
}

func (m *Mount) forget(p *player) {
	p.telling.Lock()
	defer p.telling.Unlock()
	m.server.mu.Lock()
	defer m.server.mu.Unlock()
	if m.players[p.name] == p && p.connections == 0 && !p.told {
		delete(m.players, p.name)
	}
}
