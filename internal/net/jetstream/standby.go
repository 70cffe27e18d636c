package jetstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/logfile"
)

// Lead returns once this node is the game's host, and dir holds the whole log
// and the saves. While another node is the host it stands by, until ctx ends.
// If dir holds more than the cluster, it restores the cluster first.
// The caller must have dir to itself.
func Lead(ctx context.Context, dir string, o Options) (*Host, error) {
	return (&standby{options: &o, dir: dir}).run(ctx)
}

// standby is a node on its way to being the host.
type standby struct {
	options *Options
	dir     string
	// onlyToRestore is set for a host that is stopping. It waits for no other node.
	onlyToRestore bool
	announced     bool

	servers  servers
	space    *space
	folder   *folder
	lease    *lease
	follower *follower
	shelf    *shelf
	muster   *muster

	restored  uint64 // the catalog that the folder was last brought up to, or tried to be
	restoring sync.Mutex
}

var errNoSurplus = errors.New("the cluster has all that the folder holds")

// run starts afresh whenever the cluster turns out to have lost something.
func (s *standby) run(ctx context.Context) (h *Host, err error) {
	for {
		if err = s.connect(ctx); err == nil {
			if h, err = s.lead(ctx); err == nil {
				return h, nil
			}
		}
		if refusal, ok := errors.AsType[stranger](err); ok && refusal.objects {
			err = refusal.object(ctx)
		}
		if errors.Is(err, errForked) {
			err = errors.Join(err, s.folder.concede())
		}
		s.disconnect()
		if !errors.Is(err, errLost) {
			return nil, fmt.Errorf("the cluster: %w", err)
		}
		s.options.Logger.Warn("the cluster has lost a part of the game", "error", err)
		s = &standby{options: s.options, dir: s.dir, onlyToRestore: s.onlyToRestore, announced: s.announced}
	}
}

func (s *standby) connect(ctx context.Context) (err error) {
	o := s.options
	if err := o.check(); err != nil {
		return err
	}
	if s.servers, err = parseServers(o.URL, o.Credentials); err != nil {
		return err
	}
	if s.folder, err = openFolder(s.dir); err != nil {
		return err
	}
	if s.space, err = connectSpace(s.servers, o.Namespace); err != nil {
		return err
	}
	if err := checkServers(ctx, s.servers, s.space, o); err != nil {
		return err
	}
	if err := s.space.provide(ctx, o); err != nil {
		return err
	}
	if err := persist(ctx, s.space.objection); err != nil {
		return err
	}
	s.follower, s.shelf = newFollower(s.space, s.folder), newShelf(s.space, s.folder, o.Logger)
	s.follower.check = s.space.lookPatiently
	s.follower.begun = logfile.NewKeeper(s.folder.sessionsDir(), o.Retention, func(_ []string, err error) {
		if err != nil {
			o.Logger.Warn("could not remove old logs", "error", err)
		}
	}).PruneForCopy
	if s.muster = newMuster(s.space, musterTime); s.onlyToRestore {
		s.muster.wait = 0
	}
	s.lease, err = openLease(ctx, s.servers, s.space.leaseName())
	return err
}

func (s *standby) disconnect() {
	if s.lease != nil {
		s.lease.api.Conn().Close()
	}
	if s.space != nil {
		s.space.close()
	}
}

func (s *standby) lead(ctx context.Context) (*Host, error) {
	defer s.follower.mirror.Close()
	defer s.muster.withdraw()
	for {
		if err := s.standBy(ctx); err != nil {
			return nil, err
		}
		s.options.Logger.Debug("has the lease, and fences the stream")
		h := newHost(s)
		err := s.takeOver(ctx, h)
		if err == nil {
			return h, nil
		}
		h.resign()
		if ctx.Err() != nil || !errors.Is(err, errLapsed) && !errors.Is(err, ErrDeposed) && !errors.Is(err, errOutOfOrder) {
			return nil, err
		}
		s.options.Logger.Warn("could not take over, and stands by again", "error", err)
		_ = s.space.api.Conn().ForceReconnect() // its server's replicas may be what is behind
	}
}

// standBy returns once the node has the lease. Meanwhile it watches the stream and the servers.
func (s *standby) standBy(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer func() {
		stop(nil)
		s.restoring.Lock()
		defer s.restoring.Unlock()
	}()
	go func() { stop(s.space.watch(ctx, s.follower.latest, s.options.Logger)) }()
	go func() { stop(s.servers.keepVetting(ctx, s.space, s.lease.api.Conn())) }()
	if s.onlyToRestore {
		defer time.AfterFunc(restorePatience, func() { stop(errTaken) }).Stop()
	}
	return s.follow(ctx)
}

// follow copies the stream until it has the lease. It asks for that only when
// it has caught up, so that the standby that is readiest gets it.
func (s *standby) follow(ctx context.Context) error {
	var quietUntil time.Time
	var trouble outage
	for {
		err := s.follower.drain(ctx)
		if errors.Is(err, errOutOfOrder) {
			s.options.Logger.Warn("cannot follow the log, and keeps trying", "error", err)
			continue
		} else if err != nil {
			return err
		}
		if err := s.offer(); err != nil {
			return err
		}
		if time.Now().After(quietUntil) {
			switch err := s.lease.contend(ctx, s.muster.mayLead); {
			case err == nil:
				return nil
			case errors.Is(err, errTaken):
				trouble = outage{}
				if err := s.announce(); err != nil {
					return err
				}
			case errors.Is(err, errContended):
			default:
				if err = trouble.endure(err); errors.Is(err, errFull) {
					return err
				} else if err != nil {
					trouble = outage{}
					s.options.Logger.Warn("cannot tell who has the lease, and keeps trying", "error", err)
				}
				// While the lease has no leader the host cannot renew it either. Let it go first.
				quietUntil = time.Now().Add(min(s.lease.length/2, requestTimeout))
			}
		}
		s.restoreMeanwhile(ctx)
		if err := pause(ctx, retryPause); err != nil {
			return err
		}
	}
}

// offer tells the other nodes what the folder holds beyond the cluster.
func (s *standby) offer() error {
	more := s.follower.surplus
	if more == nil && s.onlyToRestore {
		return errNoSurplus
	}
	if more != nil && s.muster.listening == nil {
		defer s.options.Logger.Warn("this folder holds more of the game than the cluster, and will restore it unless another node holds more still", "seq", more.seq)
	}
	return s.muster.offer(more, s.folder.read().Seq)
}

func (s *standby) announce() error {
	if s.announced || s.onlyToRestore || !s.lease.outlived {
		return nil
	}
	s.announced = true
	s.options.Logger.Info("standing by: another node is the host", "cluster", s.servers.String(), "namespace", string(s.space.subjects))
	if s.options.StandingBy == nil {
		return nil
	}
	return s.options.StandingBy()
}

// restoreMeanwhile copies new saves in the background, so that a takeover seldom has to.
func (s *standby) restoreMeanwhile(ctx context.Context) {
	latest := s.follower.catalog
	if latest.number <= s.restored || !s.follower.admitted || !s.restoring.TryLock() {
		return
	}
	s.restored = latest.number
	go func() {
		defer s.restoring.Unlock()
		if c, err := parseCatalog(latest); err == nil {
			_ = s.shelf.restore(ctx, c) // the takeover tries again, and reports a failure
		}
	}()
}
