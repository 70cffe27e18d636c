package server

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/internal/net/protocol"
)

// MountOptions say who may join a game.
type MountOptions struct {
	// Password is the owner's. If empty, a random one is made.
	Password string

	// Authorize decides whether a player may join. The user is a valid name,
	// without the namespace, and the password is not empty. It is called from
	// several goroutines. If it is nil, the game has no players.
	Authorize func(user, password string) bool
}

// Mount is one game on a server.
type Mount struct {
	server       *Server
	subjects     protocol.Subjects
	account      *natsd.Account
	password     string
	hostPassword string // never leaves the process
	authorize    func(user, password string) bool
	inputGate    *gate
	playerGate   *gate // on a connection apart, so that the owner's flood holds back no player
	close        func()

	// Guarded by the server's lock.
	closed  bool
	links   map[*link]struct{}
	players map[string]*player
}

// Mount adds a game under a namespace, or under the default one if that is
// empty. What clients send to the game waits until a gateway serves [Mount.Conn].
func (s *Server) Mount(namespace string, o MountOptions) (*Mount, error) {
	subjects, err := protocol.SubjectsOf(namespace)
	if err != nil {
		return nil, err
	}
	m := &Mount{
		server:       s,
		subjects:     subjects,
		password:     cmp.Or(o.Password, rand.Text()),
		hostPassword: rand.Text(),
		authorize:    o.Authorize,
		links:        map[*link]struct{}{},
		players:      map[string]*player{},
	}
	m.close = sync.OnceFunc(m.stop)
	m.inputGate, m.playerGate = newGate(m), newGate(m)
	if err := s.add(m); err != nil {
		return nil, fmt.Errorf("mount namespace %q: %w", subjects, err)
	}
	var players *natsgo.Conn
	conn, err := m.connect()
	if err == nil && o.Authorize != nil {
		players, err = m.connect()
	}
	s.mu.Lock()
	m.inputGate.conn, m.playerGate.conn = conn, players
	s.mu.Unlock()
	if err != nil {
		m.Close()
		return nil, fmt.Errorf("mount namespace %q: %w", subjects, err)
	}
	return m, nil
}

// connect makes a connection of the host's.
func (m *Mount) connect() (*natsgo.Conn, error) {
	return natsgo.Connect("", natsgo.InProcessServer(m.server.nats), natsgo.UserInfo(m.subjects.User(protocol.Owner), m.hostPassword),
		natsgo.Name("host"), natsgo.NoReconnect(), natsgo.NoCallbacksAfterClientClose(), natsgo.Timeout(handshakeTimeout),
		natsgo.ErrorHandler(func(_ *natsgo.Conn, _ *natsgo.Subscription, err error) {
			m.server.log.Debug("the host's NATS connection reports an error", "namespace", m.subjects, "error", err)
		}))
}

// add gives a mount an account of its own, which is what isolates it.
func (s *Server) add(m *Mount) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return errors.New("the server is closed")
	case s.mounts[m.subjects] != nil:
		return errors.New("another game on this server has it; choose another")
	}
	// A NATS server never forgets an account, so those of closed games are used again.
	if len(s.spare) > 0 && s.spare[0].NumLocalConnections() == 0 && s.spare[0].TotalSubs() == 0 {
		m.account, s.spare = s.spare[0], s.spare[1:]
	} else {
		s.accounts++
		m.account, _ = s.nats.LookupOrRegisterAccount("game-" + strconv.Itoa(s.accounts))
	}
	for _, mapping := range m.subjects.Mappings() {
		if err := m.account.AddMapping(mapping.From, mapping.To); err != nil {
			return err
		}
	}
	s.mounts[m.subjects] = m
	return nil
}

// Conn returns the host's connection, which a node serves the game on. It alone may publish as
// the host. A callback that blocks on it holds back the game's publishers.
func (m *Mount) Conn() *natsgo.Conn { return m.inputGate.conn }

// PlayersConn returns the connection on which the host hears its players, or nil if the game has none.
func (m *Mount) PlayersConn() *natsgo.Conn { return m.playerGate.conn }

// URL returns the owner's credential: nats://USER:PASSWORD@HOST:PORT.
func (m *Mount) URL() string {
	return m.server.main.url(url.UserPassword(m.subjects.User(protocol.Owner), m.password))
}

// Interest reports whether anybody in this game subscribes to a subject. It is
// for the gateway's options.
func (m *Mount) Interest(subject string) bool { return m.account.SubscriptionInterest(subject) }

// Close delivers what the host has published, disconnects the game's clients,
// and frees the namespace.
func (m *Mount) Close() { m.close() }

func (m *Mount) stop() {
	s := m.server
	s.mu.Lock()
	m.closed = true
	conn, players, links := m.Conn(), m.PlayersConn(), slices.Collect(maps.Keys(m.links))
	s.mu.Unlock()

	if conn != nil {
		_ = conn.FlushTimeout(closeTimeout) // the caller may have closed it
		conn.Close()
	}
	if players != nil {
		players.Close()
	}
	m.inputGate.close()
	m.playerGate.close()
	var leaving sync.WaitGroup
	for _, l := range links {
		leaving.Go(func() {
			impatience := time.AfterFunc(closeTimeout, l.cut)
			defer impatience.Stop()
			_ = s.nats.DisconnectClientByID(l.id) // it may have left already
			<-l.done
		})
	}
	leaving.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, mapping := range m.subjects.Mappings() {
		m.account.RemoveMapping(mapping.From)
	}
	delete(s.mounts, m.subjects)
	s.spare = append(s.spare, m.account)
}
