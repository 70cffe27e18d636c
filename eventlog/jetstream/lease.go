package jetstream

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	js "github.com/nats-io/nats.go/jetstream"
)

const (
	leaseKey = "host"
	// renewals is how often the lease is renewed within its length.
	renewals = 6
)

// lease is a key that the cluster forgets unless its holder keeps writing it. It
// has a connection of its own, so that it never waits behind a large commit.
type lease struct {
	api    js.JetStream
	bucket js.KeyValue
	length time.Duration
	id     string

	// Of the one goroutine that claims and renews.
	revision  uint64 // of this node's last write
	rival     uint64 // of another node's last write
	rivalSeen time.Time
	outlived  bool // another node was seen to renew it

	mu      sync.Mutex
	since   time.Time     // when the last write that succeeded was sent
	doubted int           // how many checks of the fence are still to pass
	renewed chan struct{} // closed at each change for the better
}

var errTaken = errors.New("another node has the lease")

func openLease(ctx context.Context, all servers, name string) (*lease, error) {
	api, err := all.connectAPI("lease")
	if err != nil {
		return nil, err
	}
	l := &lease{api: api, id: rand.Text(), renewed: make(chan struct{})}
	err = persist(ctx, func(ctx context.Context) (err error) {
		if l.bucket, err = api.KeyValue(ctx, name); err != nil {
			return err
		}
		status, err := l.bucket.Status(ctx)
		if err == nil {
			l.length = status.TTL()
		}
		return err
	})
	if err == nil && l.length < minLease {
		err = errors.New("the bucket " + name + " needs a TTL of at least " + minLease.String())
	}
	if err != nil {
		api.Conn().Close()
		return nil, err
	}
	return l, nil
}

// contend is claim for a standby, which only looks for as long as another node has the lease.
// One that it has seen unrenewed for its whole length is free, whether or not
// the bucket has forgotten it yet.
func (l *lease) contend(ctx context.Context) error {
	looking, cancel := context.WithTimeout(ctx, l.length/renewals)
	defer cancel()
	switch err := l.identify(looking, func() {}); {
	case !errors.Is(err, errTaken):
		return l.claim(ctx, l.revision, func() {})
	case time.Since(l.rivalSeen) > l.length:
		return l.claim(ctx, l.rival, func() {})
	}
	return errTaken
}

// claim writes the lease, over a revision or where there is none. It calls anew
// first if the lease had lapsed, so that another node may have held it meanwhile.
func (l *lease) claim(ctx context.Context, over uint64, anew func()) error {
	ctx, cancel := context.WithTimeout(ctx, l.length)
	defer cancel()
	sent := time.Now()
	revision, err := l.bucket.Update(ctx, leaseKey, []byte(l.id), over)
	if isConflict(err) {
		if revision, err = l.bucket.Create(ctx, leaseKey, []byte(l.id)); err == nil {
			anew()
		}
	}
	if isConflict(err) || errors.Is(err, js.ErrKeyExists) {
		return l.identify(ctx, anew)
	} else if err != nil {
		return err
	}
	l.revision = revision
	l.change(func() { l.since = sent })
	return nil
}

var errContended = errors.New("the lease is changing hands")

// identify finds out who has the lease. It may be this node, by a write whose answer was lost.
func (l *lease) identify(ctx context.Context, anew func()) error {
	entry, err := l.bucket.Get(ctx, leaseKey)
	switch {
	case err != nil || entry.Revision() <= l.revision: // a replica that is behind
		return errContended
	case string(entry.Value()) == l.id:
		l.revision = entry.Revision()
		anew()
		return errContended
	}
	if entry.Revision() > l.rival {
		l.outlived = l.rival != 0
		l.rival, l.rivalSeen = entry.Revision(), time.Now()
	}
	return errTaken
}

// keep renews the lease until ctx ends, and otherwise says why it could not.
// After a lapse the lease counts again only once fenced, run in checks, says so.
func (l *lease) keep(ctx context.Context, checks *sync.WaitGroup, fenced func() bool) error {
	anew := func() {
		l.change(func() { l.doubted++ })
		checks.Go(func() {
			if fenced() {
				l.change(func() { l.doubted-- })
			}
		})
	}
	for wait, good := l.length/renewals, time.Now(); pause(ctx, wait) == nil; {
		switch err := l.claim(ctx, l.revision, anew); {
		case err == nil:
			wait, good = l.length/renewals, time.Now()
		case errors.Is(err, errTaken):
			return ErrDeposed
		case time.Since(good) > patience:
			return outOfOrder(err)
		default:
			wait = retryPause
		}
	}
	return nil
}

func (l *lease) change(how func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	how()
	close(l.renewed)
	l.renewed = make(chan struct{})
}

// held reports whether no other node can have the lease. It goes by both
// clocks, since the monotonic one can stop while a computer sleeps.
func (l *lease) held() (held bool, renewed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	age := max(time.Since(l.since), time.Since(l.since.Round(0)))
	return age < l.length && l.doubted == 0, l.renewed
}

// await returns once the lease is held, or with the cause of ctx.
func (l *lease) await(ctx context.Context) error {
	for ctx.Err() == nil {
		held, renewed := l.held()
		if held {
			return nil
		}
		select {
		case <-renewed:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// release lets a standby take over at once.
func (l *lease) release() {
	if l.revision != 0 {
		ctx, cancel := context.WithTimeout(context.Background(), l.length)
		defer cancel()
		_ = l.bucket.Delete(ctx, leaseKey, js.LastRevision(l.revision)) // or else it lapses
	}
}
