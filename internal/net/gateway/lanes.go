package gateway

import (
	"sync"
	"time"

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

// laneLinger is how long an idle lane keeps its goroutine. A new one would have to grow its stack for each input.
const laneLinger = time.Second

// lanes gives each sender a queue and a goroutine. So senders take turns at the
// host, and none waits for another's backlog.
type lanes struct {
	closed <-chan struct{} // then what is waiting is dropped

	mu       sync.Mutex
	bySender map[string]*lane
	bytes    int
}

type lane struct {
	queue []errand
	bytes int // of those, and of the one that is running
	wake  chan struct{}
}

type errand struct {
	cost int
	run  func()
}

func newLanes(closed <-chan struct{}) *lanes {
	return &lanes{closed: closed, bySender: map[string]*lane{}}
}

// add has run called after all that the sender has added before, or refuses. It never waits.
func (ls *lanes) add(sender string, size int, run func()) *bus.Error {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.bySender[sender]
	if ls.bytes >= maxLanesBytes || l != nil && l.bytes > 0 && (l.bytes >= maxLaneBytes || ls.bytes >= maxLanesBytes/2) {
		return errLaneFull
	}
	ls.queue(sender, size, run)
	return nil
}

// force is add for what must not be lost. The server limits how often a player can cause it.
func (ls *lanes) force(sender string, run func()) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.queue(sender, 0, run)
}

func (ls *lanes) queue(sender string, size int, run func()) {
	l := ls.bySender[sender]
	if l == nil {
		l = &lane{wake: make(chan struct{}, 1)}
		ls.bySender[sender] = l
		go ls.serve(sender, l)
	}
	cost := size + messageCost
	l.queue, l.bytes, ls.bytes = append(l.queue, errand{cost, run}), l.bytes+cost, ls.bytes+cost
	l.signal()
}

func (l *lane) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// serve runs a lane's errands, until it has had none for a while.
func (ls *lanes) serve(sender string, l *lane) {
	idle := time.NewTimer(laneLinger)
	defer idle.Stop()
	for {
		select {
		case <-ls.closed:
			return
		case <-l.wake:
			ls.runFirst(l)
			idle.Reset(laneLinger)
		case <-idle.C:
			if ls.retire(sender, l) {
				return
			}
		}
	}
}

func (ls *lanes) runFirst(l *lane) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if len(l.queue) == 0 {
		return
	}
	first := l.queue[0]
	l.queue[0], l.queue = errand{}, l.queue[1:]
	ls.mu.Unlock()
	first.run()
	ls.mu.Lock()
	if l.bytes, ls.bytes = l.bytes-first.cost, ls.bytes-first.cost; len(l.queue) > 0 {
		l.signal()
	}
}

// retire removes a lane, unless an errand has just come.
func (ls *lanes) retire(sender string, l *lane) bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if len(l.queue) == 0 {
		delete(ls.bySender, sender)
	}
	return len(l.queue) == 0
}
