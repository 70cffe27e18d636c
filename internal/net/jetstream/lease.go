package jetstream

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"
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
	leader natsgo.JetStreamManager // as in space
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
		if l.leader, err = api.Conn().JetStream(); err != nil {
			return final{err}
		}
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

// contend is claim for a standby, which only looks for as long as another node
// renews the lease. One that it has seen unrenewed for its whole length is free,
// whether or not the bucket has forgotten it yet. Before a claim it asks mayLead.
func (l *lease) contend(ctx context.Context, mayLead func(context.Context) bool) error {
	looking, cancel := context.WithTimeout(ctx, min(l.length/renewals, requestTimeout))
	defer cancel()
	entry, err := l.bucket.Get(looking, leaseKey)
	taken := err == nil && entry.Revision() > l.revision && string(entry.Value()) != l.id
	if taken {
		l.noteRival(entry.Revision())
	}
	over := l.revision
	if l.rival > l.revision && time.Since(l.rivalSeen) > l.length {
		over = l.rival
	} else if taken {
		return errTaken
	}
	if !mayLead(ctx) {
		return errContended
	}
	return l.claim(ctx, over, func() {})
}

func (l *lease) noteRival(revision uint64) {
	if revision > l.rival {
		l.outlived = l.rival != 0
		l.rival, l.rivalSeen = revision, time.Now()
	}
}

var errContended = errors.New("the lease is changing hands")

// claim writes the lease, over a revision or where nobody has it. In that case
// it calls anew first, since another node may have held it meanwhile.
func (l *lease) claim(ctx context.Context, over uint64, anew func()) error {
	ctx, cancel := context.WithTimeout(ctx, min(l.length, requestTimeout))
	defer cancel()
	sent := time.Now()
	revision, err := l.bucket.Update(ctx, leaseKey, []byte(l.id), over)
	if isConflict(err) {
		if over, err = l.vacancy(ctx); err != nil {
			return err
		}
		if revision, err = l.bucket.Update(ctx, leaseKey, []byte(l.id), over); err == nil {
			anew()
		}
	}
	if isConflict(err) {
		return errContended
	} else if err != nil {
		return err
	}
	l.revision = revision
	l.change(func() { l.since = sent })
	return nil
}

// vacancy returns the revision to write over, unless another node has the lease.
// It asks the bucket's leader, which judges the write: each replica expires the
// key by itself, so the one that answers a direct read can disagree for good.
func (l *lease) vacancy(ctx context.Context) (revision uint64, err error) {
	name := l.bucket.Bucket()
	last, err := l.leader.GetLastMsg("KV_"+name, "$KV."+name+"."+leaseKey, natsgo.Context(ctx))
	switch {
	case errors.Is(err, natsgo.ErrMsgNotFound):
		return 0, nil
	case err != nil:
		return 0, err
	case len(last.Data) == 0 || string(last.Data) == l.id: // released, or written by a try whose answer was lost
		return last.Sequence, nil
	case last.Sequence <= l.revision: // from a leader that does not yet know that it was replaced
		return 0, errContended
	}
	l.noteRival(last.Sequence)
	return 0, errTaken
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
	for wait, trouble := l.length/renewals, (outage{}); pause(ctx, wait) == nil; {
		switch err := l.claim(ctx, l.revision, anew); {
		case err == nil:
			wait, trouble = l.length/renewals, outage{}
		case errors.Is(err, errTaken):
			return ErrDeposed
		default:
			if err := trouble.endure(err); err != nil {
				return err
			}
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
		ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
		defer cancel()
		_ = l.bucket.Delete(ctx, leaseKey, js.LastRevision(l.revision)) // or else it lapses
	}
}
