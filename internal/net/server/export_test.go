package server

import "net"

// InboxWindow is the size of a gate's window.
const InboxWindow = inboxWindow

// Pipe returns a connection with no buffer. When a write to it returns, every
// earlier write has passed the gate.
func (s *Server) Pipe() net.Conn {
	near, far := net.Pipe()
	s.running.Go(func() { s.serve(far, far, s.main) })
	return near
}
