package gateway

import (
	"sync"

	"github.com/reprise/reprise/bus"
)

const (
	// What may wait in one lane, and in all the lanes of a kind. Each message counts
	// messageCost besides its bytes. The second half of the whole is kept for senders
	// that have nothing waiting, so that those who flood cannot shut them out.
	maxLaneBytes  = 16 << 20
	maxLanesBytes = 512 << 20
	messageCost   = 512
)

var errLaneFull = bus.ErrOverloaded.Withf("too much is waiting for the game: try again")

// lanes gives each sender a queue, and a goroutine while that is not empty. So
// senders take turns at the host, and none waits for another's backlog.
type lanes struct {
	mu       sync.Mutex
	bySender map[string]*lane
	bytes    int
	closed   bool
}

type lane struct {
	queue []errand // the first is running
	bytes int
}

type errand struct {
	cost int
	run  func()
}

func newLanes() *lanes { return &lanes{bySender: map[string]*lane{}} }

// add has run called after all that the sender has added before, or refuses. It never waits.
func (ls *lanes) add(sender string, size int, run func()) *bus.Error {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.bySender[sender]
	switch {
	case ls.bytes >= maxLanesBytes, l != nil && (l.bytes >= maxLaneBytes || ls.bytes >= maxLanesBytes/2):
		return errLaneFull
	case l == nil:
		l = new(lane)
		ls.bySender[sender] = l
		go func() {
			for next := run; next != nil; next = ls.advance(sender, l) {
				next()
			}
		}()
	}
	cost := size + messageCost
	l.queue, l.bytes, ls.bytes = append(l.queue, errand{cost, run}), l.bytes+cost, ls.bytes+cost
	return nil
}

// advance ends a lane's running errand, and returns the next. If there is none, the lane is gone.
func (ls *lanes) advance(sender string, l *lane) func() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l.bytes, ls.bytes = l.bytes-l.queue[0].cost, ls.bytes-l.queue[0].cost
	if l.queue[0], l.queue = (errand{}), l.queue[1:]; len(l.queue) == 0 || ls.closed {
		delete(ls.bySender, sender)
		return nil
	}
	return l.queue[0].run
}

// close drops what is waiting.
func (ls *lanes) close() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.closed = true
}
