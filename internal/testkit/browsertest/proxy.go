package browsertest

import (
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Proxy is a network that a test can spoil. It passes TCP connections on to one address.
type Proxy struct {
	listener net.Listener

	mu      sync.Mutex
	changed *sync.Cond
	fault   fault
	conns   map[net.Conn]bool
	passed  int
}

type fault struct{ requests, replies, down bool }

// NewProxy listens on loopback until its test ends.
func NewProxy(t testing.TB, target string) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &Proxy{listener: listener, conns: map[net.Conn]bool{}}
	p.changed = sync.NewCond(&p.mu)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server := p.connect(client, target); server != nil {
				running.Go(func() { p.pass(client, server, &p.fault.requests) })
				running.Go(func() { p.pass(server, client, &p.fault.replies) })
			}
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
		running.Wait()
	})
	return p
}

// Addr returns the host and port that stand for the target.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Passed returns how many bytes have come, from either end.
func (p *Proxy) Passed() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.passed
}

// Stall holds back all that is sent either way, and any closing. Neither end is told.
func (p *Proxy) Stall() { p.set(fault{requests: true, replies: true}) }

// StallReplies holds back only what the target sends.
func (p *Proxy) StallReplies() { p.set(fault{replies: true}) }

// Cut closes every connection, and each new one. What was held back is lost.
func (p *Proxy) Cut() { p.set(fault{down: true}) }

// Mend ends the fault, and delivers what was held back.
func (p *Proxy) Mend() { p.set(fault{}) }

func (p *Proxy) set(f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault = f; f.down {
		for conn := range p.conns {
			_ = conn.Close()
		}
		clear(p.conns)
	}
	p.changed.Broadcast()
}

// connect returns the client's connection to the target, or closes the client and returns nil.
func (p *Proxy) connect(client net.Conn, target string) net.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.fault.down {
		if server, err := net.Dial("tcp", target); err == nil {
			p.conns[client], p.conns[server] = true, true
			return server
		}
	}
	_ = client.Close()
	return nil
}

// pass copies one way, and waits while a flag of the fault is set.
func (p *Proxy) pass(from, to net.Conn, stalled *bool) {
	defer to.Close()
	data := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(data)
		p.mu.Lock()
		for p.passed += n; *stalled; {
			p.changed.Wait()
		}
		p.mu.Unlock()
		if _, err := to.Write(data[:n]); err != nil || readErr != nil {
			return
		}
	}
}
