package server

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
)

// link pipes one connection from a listener into the NATS server.
type link struct {
	server *Server
	id     uint64
	socket net.Conn // the TCP connection
	remote net.Conn // the NATS protocol over it, perhaps inside TLS or a WebSocket
	pipe   net.Conn // to the server

	ended  context.Context // done once the link is cut
	end    context.CancelFunc
	done   chan struct{} // closed when its goroutines have returned
	joined chan struct{} // closed once mount and player are set
	mount  *Mount
	player *player // nil for the owner

	silent  atomic.Int32 // 0 unless it waits for the client, and then one more than the checks that have found it so
	crowded bool         // it was refused, since its player has too many connections
}

// serve carries a connection until either end closes it.
func (s *Server) serve(socket, remote net.Conn, from *listener) {
	pipe, err := s.nats.InProcessConn()
	if err != nil {
		_ = socket.Close()
		return
	}
	l := &link{server: s, socket: socket, remote: remote, pipe: pipe, done: make(chan struct{}), joined: make(chan struct{})}
	l.ended, l.end = context.WithCancel(context.Background())
	defer close(l.done)
	defer l.cut()

	info, err := l.readInfo(from.tls != nil)
	if err != nil || !s.register(l) {
		return
	}
	defer s.unregister(l)
	if err := l.greet(info, from); err != nil {
		s.log.Debug("a connection failed its handshake", "from", socket.RemoteAddr(), "error", err)
		return
	}
	var inbound sync.WaitGroup
	inbound.Go(func() {
		l.carryIn()
		_ = pipe.Close() // which ends carryOut, unless that is stuck in a write
		if l.hasJoined() && l.player != nil {
			time.AfterFunc(closeTimeout/2, l.cut)
		}
	})
	l.carryOut()
	if l.hasJoined() {
		l.cut()
		inbound.Wait()
		return
	}
	// A client that is cut off in mid-write sees a broken pipe, and not why it was refused.
	l.end()
	_ = socket.SetReadDeadline(time.Now().Add(refusalLinger))
	inbound.Wait()
	_, _ = io.CopyN(io.Discard, socket, readBuffer)
}

func (l *link) hasJoined() bool {
	select {
	case <-l.joined:
		return true
	default:
		return false
	}
}

// readInfo takes the server's greeting, and returns it as the client should get it.
func (l *link) readInfo(secure bool) ([]byte, error) {
	_ = l.pipe.SetReadDeadline(time.Now().Add(handshakeTimeout))
	defer func() { _ = l.pipe.SetReadDeadline(time.Time{}) }()
	line, err := bufio.NewReader(l.pipe).ReadBytes('\n') // the server says no more until the client has spoken
	if err != nil {
		return nil, err
	}
	var info natsd.Info
	if err := json.Unmarshal(bytes.TrimPrefix(line, []byte("INFO")), &info); err != nil {
		return nil, err
	}
	l.id, info.TLSRequired = info.CID, secure
	encoded, err := json.Marshal(info)
	return fmt.Appendf(nil, "INFO %s\r\n", encoded), err
}

// greet sends the greeting. NATS over TCP starts TLS after it; a WebSocket has done so before.
func (l *link) greet(info []byte, from *listener) error {
	ctx, cancel := context.WithTimeout(l.ended, handshakeTimeout)
	defer cancel()
	if _, err := l.remote.Write(info); err != nil || from.scheme != "tls" {
		return err
	}
	secured := tls.Server(l.socket, from.tls)
	l.remote = secured
	return secured.HandshakeContext(ctx)
}

// cut ends the link at once, dropping whatever is on its way.
func (l *link) cut() {
	l.end()
	_ = l.socket.Close()
	_ = l.pipe.Close()
}

// view returns what the server knows of a link that has joined, or nil if it has left.
func (l *link) view() *natsd.ConnInfo {
	list, err := l.server.nats.Connz(&natsd.ConnzOptions{CID: l.id, Account: l.mount.account.Name})
	if err != nil || len(list.Conns) == 0 {
		return nil
	}
	return list.Conns[0]
}

func (s *Server) register(l *link) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.links[l.id] = l
	}
	return !s.closed
}

func (s *Server) unregister(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.links, l.id)
	if l.mount != nil {
		l.mount.leave(l)
	}
}
