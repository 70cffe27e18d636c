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
// The caller must have dir to itself.
func Lead(ctx context.Context, dir string, o Options) (*Host, error) {
	s := &standby{options: &o}
	err := s.connect(ctx, dir)
	if err == nil {
		var h *Host
		if h, err = s.lead(ctx); err == nil {
			return h, nil
		}
	}
	if s.lease != nil {
		s.lease.api.Conn().Close()
	}
	if s.space != nil {
		s.space.close()
	}
	return nil, fmt.Errorf("the cluster: %w", err)
}

// standby is a node on its way to being the host.
type standby struct {
	options  *Options
	servers  servers
	space    *space
	lease    *lease
	follower *follower
	shelf    *shelf

	announced bool
	restored  uint64 // the catalog that the folder was last brought up to, or tried to be
	restoring sync.Mutex
}

func (s *standby) connect(ctx context.Context, dir string) (err error) {
	o := s.options
	if err := o.check(); err != nil {
		return err
	}
	if s.servers, err = parseServers(o.URL, o.Credentials); err != nil {
		return err
	}
	folder, err := openFolder(dir)
	if err != nil {
		return err
	}
	if s.space, err = connectSpace(s.servers, o.Namespace); err != nil {
		return err
	}
	if err := checkServers(ctx, s.servers, s.space.subjects, o); err != nil {
		return err
	}
	if err := s.space.provide(ctx, o); err != nil {
		return err
	}
	s.follower, s.shelf = newFollower(s.space, folder), newShelf(s.space, folder, o.Logger)
	s.follower.begun = func() {
		if _, err := logfile.Prune(folder.sessionsDir(), o.Retention); err != nil {
			o.Logger.Warn("could not remove old logs", "error", err)
		}
	}
	s.lease, err = openLease(ctx, s.servers, s.space.leaseName())
	return err
}

func (s *standby) lead(ctx context.Context) (*Host, error) {
	defer s.follower.mirror.Close()
	for {
		if err := s.standBy(ctx); err != nil {
			return nil, err
		}
		s.options.Logger.Debug("has the lease, and fences the stream")
		h := newHost(s.space, s.lease, s.shelf)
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

// standBy follows the stream until it has the lease. It asks for that only when
// it has caught up, so that the standby that is readiest gets it.
func (s *standby) standBy(ctx context.Context) error {
	copying, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		s.restoring.Lock()
		defer s.restoring.Unlock()
	}()
	quietUntil, informed := time.Time{}, time.Now()
	for {
		err := s.follower.drain(ctx)
		if errors.Is(err, errOutOfOrder) {
			s.options.Logger.Warn("cannot follow the log, and keeps trying", "error", err)
			continue
		} else if err != nil {
			return err
		}
		if time.Now().After(quietUntil) {
			switch err := s.lease.contend(ctx); {
			case err == nil:
				return nil
			case errors.Is(err, errTaken):
				informed = time.Now()
				if err := s.announce(); err != nil {
					return err
				}
			case time.Since(informed) > patience:
				informed = time.Now()
				s.options.Logger.Warn("cannot tell who has the lease, and keeps trying", "error", err)
			case !errors.Is(err, errContended):
				// While the lease has no leader the host cannot renew it either. Let it go first.
				quietUntil = time.Now().Add(s.lease.length / 2)
			}
		}
		s.restoreMeanwhile(copying)
		if err := pause(ctx, retryPause); err != nil {
			return err
		}
	}
}

func (s *standby) announce() error {
	if s.announced || !s.lease.outlived {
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

// takeOver fences the stream, and then copies the rest of it.
func (s *standby) takeOver(ctx context.Context, h *Host) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(h.alive, func() { cancel(context.Cause(h.alive)) })()

	if err := h.fence(ctx); err != nil {
		return err
	}
	if err := s.follower.catchUp(ctx, h.writer.term); err != nil {
		return err
	}
	if err := errors.Join(s.follower.mirror.Close(), s.follower.folder.bind(s.space)); err != nil {
		return err
	}
	c, err := s.space.lastCatalog(ctx, h.writer.term)
	if err != nil {
		return err
	}
	if err := s.shelf.restorePatiently(ctx, c); err != nil {
		return err
	}
	return h.begin(s.servers, c)
}
