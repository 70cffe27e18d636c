package jetstream

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/internal/logfile"
)

// musterTime is how long a node that holds more than the cluster waits for one that
// holds more still: a host that has yet to notice, or a node that is starting. Tests shorten it.
var musterTime = 5 * time.Second

// rollCall is how long such a node has to answer.
const rollCall = time.Second

// muster lets the node that holds the most go first. Every node that holds more
// than the cluster listens, and every node calls before it claims the lease.
type muster struct {
	conn    *natsgo.Conn
	subject string
	wait    time.Duration

	holds     atomic.Pointer[string] // sorts as the folder's progress does; nil if the cluster has it all
	since     time.Time
	listening *natsgo.Subscription
}

func newMuster(s *space, wait time.Duration) *muster {
	return &muster{conn: s.api.Conn(), subject: "_reprise." + string(s.subjects) + ".muster", wait: wait}
}

// offer says what this node holds beyond the stream, if anything, and as of which seq its saves are.
func (m *muster) offer(more *surplus, saves uint64) (err error) {
	if more == nil {
		m.withdraw()
		return nil
	}
	m.holds.Store(new(fmt.Sprintf("%020d %020d", more.seq, saves)))
	if m.listening != nil {
		return nil
	}
	m.since = time.Now()
	m.listening, err = m.conn.Subscribe(m.subject, func(call *natsgo.Msg) {
		if holds := m.holds.Load(); holds != nil && *holds > string(call.Data) {
			_ = call.Respond(nil) // or else the caller goes first, and this node objects
		}
	})
	return err
}

func (m *muster) withdraw() {
	if m.holds.Store(nil); m.listening != nil {
		_ = m.listening.Unsubscribe() // fails only on a closed connection
		m.listening = nil
	}
}

// mayLead reports whether no node that holds more has turned up.
func (m *muster) mayLead(ctx context.Context) bool {
	var holds []byte
	if own := m.holds.Load(); own != nil {
		if holds = []byte(*own); time.Since(m.since) < m.wait {
			return false
		}
	}
	ctx, cancel := context.WithTimeout(ctx, rollCall)
	defer cancel()
	_, err := m.conn.RequestWithContext(ctx, m.subject, holds)
	return err != nil
}

// restore takes one more term after this one has ended, only to put back what the cluster has lost.
func (h *Host) restore() {
	_ = newMuster(h.space, 0).offer(&surplus{seq: h.writer.seq.Load()}, 0) // to hold up the standbys while it connects
	next, err := (&standby{options: h.options, dir: h.folder.dir, onlyToRestore: true}).run(context.Background())
	if err == nil {
		next.resign()
		next.disconnect()
	} else if !errors.Is(err, errNoSurplus) && !errors.Is(context.Cause(h.alive), errForked) {
		h.options.Logger.Error("could not restore the cluster", "error", err)
	}
}

// upload appends a folder's surplus to the stream.
func (h *Host) upload(more *surplus) error {
	paths, err := logfile.History(h.folder.sessionsDir())
	if err != nil {
		return err
	}
	sessionOf := func(path string) string { return strings.TrimSuffix(filepath.Base(path), logExt) }
	paths = slices.DeleteFunc(paths, func(path string) bool { return sessionOf(path) < more.session })
	for i, path := range paths {
		from := int64(0)
		if sessionOf(path) == more.session {
			from = more.offset
		}
		for c, err := range logfile.Commits(path, from) {
			if err != nil && i < len(paths)-1 { // the game needs only its last session
				h.options.Logger.Warn("a log can be restored only in part", "error", err)
				break
			}
			if err == nil {
				err = h.Append(c)
			}
			if err != nil {
				return fmt.Errorf("restore the stream: %w", err)
			}
		}
	}
	return nil
}
