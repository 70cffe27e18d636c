package server

import (
	"sync"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
)

const (
	maxGathered = 256 << 10 // for one write to the network

	// A connection that has taken nothing for stallCheck is cut if the server holds more
	// than maxStalledUnread for it. At three quarters of maxUnread the server
	// would begin to slow the host, which is right only for a reader that moves.
	stallCheck       = 100 * time.Millisecond
	maxStalledUnread = maxUnread / 2

	// A player may not slow the host even so. Its backlog is looked at each time it has taken this much.
	backlogCheck = 1 << 20
)

// carryOut passes what the server sends on to the client. The server writes to
// a pipe in bits of 512 bytes, so one goroutine gathers while another writes.
func (l *link) carryOut() {
	var out outbox
	out.changed.L = &out.mu
	var gathering sync.WaitGroup
	gathering.Go(func() {
		defer out.close()
		buffer := make([]byte, 16<<10)
		for {
			n, err := l.pipe.Read(buffer)
			if err != nil || !out.put(buffer[:n]) {
				return
			}
		}
	})
	defer gathering.Wait()
	defer out.close()
	defer l.pipe.Close()

	watchdog := time.AfterFunc(time.Hour, func() { l.watchStall(&out) })
	defer watchdog.Stop()
	unchecked := 0
	for data := out.take(nil); len(data) > 0; data = out.take(data) {
		if unchecked += len(data); unchecked >= backlogCheck && l.hasJoined() && l.player != nil {
			unchecked = 0
			l.cutIfBehind(l.view(), maxPlayerBacklog)
		}
		watchdog.Reset(stallCheck)
		if _, err := l.remote.Write(data); err != nil {
			return
		}
		watchdog.Stop()
	}
}

// watchStall runs for as long as one write to the client is stuck.
func (l *link) watchStall(out *outbox) {
	if !l.hasJoined() {
		return
	}
	limit := maxStalledUnread
	if l.player != nil {
		limit = maxPlayerUnread
	}
	for write := out.writing(); write != 0 && out.writing() == write; time.Sleep(stallCheck) {
		view := l.view()
		if view == nil {
			time.AfterFunc(closeTimeout, l.cut) // the server has hung up
			return
		}
		if l.cutIfBehind(view, limit) {
			return
		}
	}
}

func (l *link) cutIfBehind(view *natsd.ConnInfo, limit int) bool {
	if view == nil || view.Pending <= limit {
		return false
	}
	l.server.log.Warn("disconnected a subscriber that stopped reading, or reads too slowly", "namespace", l.mount.subjects, "from", l.socket.RemoteAddr(), "unread_bytes", view.Pending)
	l.cut()
	return true
}

// outbox is a bounded buffer between one goroutine that puts and one that takes.
type outbox struct {
	mu      sync.Mutex
	changed sync.Cond
	data    []byte
	taken   uint64
	current uint64 // the value of taken while the taker is busy, or 0
	closed  bool
}

func (o *outbox) put(data []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.data) >= maxGathered && !o.closed {
		o.changed.Wait()
	}
	o.data = append(o.data, data...)
	o.changed.Signal()
	return !o.closed
}

// take waits for data, and exchanges it for the buffer that it returned last
// time. It returns nothing once the outbox is closed and empty.
func (o *outbox) take(spent []byte) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.current = 0
	for len(o.data) == 0 && !o.closed {
		o.changed.Wait()
	}
	data := o.data
	o.data = spent[:0]
	o.taken++
	o.current = o.taken
	o.changed.Signal()
	return data
}

// writing identifies the data that is being written, or returns 0.
func (o *outbox) writing() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.current
}

func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.changed.Broadcast()
}
