package server

import (
	"net"
	"net/netip"
	"sync"
	"time"
)

// One address may have maxStrangers connections that have not logged in. One that
// never does counts for strangerPenalty after its end. So an address can neither
// fill a listener nor try more than 8 passwords a second.
const (
	maxStrangers    = 32
	strangerPenalty = 4 * time.Second
)

// throttled is a listener that hangs up on an address with too many strangers.
type throttled struct {
	net.Listener

	mu        sync.Mutex
	strangers map[netip.Prefix]int
}

func throttle(l net.Listener) *throttled {
	return &throttled{Listener: l, strangers: map[netip.Prefix]int{}}
}

func (t *throttled) Accept() (net.Conn, error) {
	for {
		conn, err := t.Listener.Accept()
		if err != nil {
			return nil, err
		}
		from := originOf(conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr())
		if t.count(from, 1) {
			return &stranger{Conn: conn, forget: sync.OnceFunc(func() { t.count(from, -1) })}, nil
		}
		_ = conn.Close()
	}
}

// originOf takes all of an IPv6 network for one address, since one user has it all.
func originOf(address netip.Addr) netip.Prefix {
	address = address.Unmap()
	prefix, _ := address.Prefix(min(address.BitLen(), 64)) // fails only for too many bits
	return prefix
}

func (t *throttled) count(from netip.Prefix, change int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch n := t.strangers[from] + change; {
	case n > maxStrangers:
		return false
	case n == 0:
		delete(t.strangers, from)
	default:
		t.strangers[from] = n
	}
	return true
}

// stranger is a connection that counts against its address until forget is called.
type stranger struct {
	net.Conn
	forget func()
}

func (s *stranger) Close() error {
	time.AfterFunc(strangerPenalty, s.forget)
	return s.Conn.Close()
}
