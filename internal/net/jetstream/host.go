package jetstream

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/logfile"
)

// Host is a node's term as the host of a game on a cluster.
type Host struct {
	options  *Options
	servers  servers
	space    *space
	folder   *folder
	lease    *lease
	writer   *writer
	saves    *Saves
	conn     *natsgo.Conn
	audience audience
	stoodBy  bool

	fenced chan struct{}   // closed once there is a writer
	alive  context.Context // its cause says why the term is over
	end    context.CancelCauseFunc
	keeper sync.WaitGroup
	chores sync.WaitGroup
}

var errResigned = errors.New("the node has stopped being the host")

// newHost starts to renew the lease that a standby has just claimed.
func newHost(s *standby) *Host {
	l := s.lease
	h := &Host{options: s.options, servers: s.servers, space: s.space, folder: s.folder, lease: l, stoodBy: l.outlived || s.announced, fenced: make(chan struct{})}
	h.saves = &Saves{host: h, shelf: s.shelf}
	h.alive, h.end = context.WithCancelCause(context.Background())
	l.change(func() { l.doubted = 0 })
	h.keeper.Go(func() { h.end(l.keep(h.alive, &h.chores, h.stillFenced)) })
	return h
}

func (h *Host) fence(ctx context.Context) (err error) {
	if h.writer, err = fence(ctx, h.space, func() bool { held, _ := h.lease.held(); return held }); err == nil {
		close(h.fenced)
		h.chores.Go(func() { h.end(h.space.watch(h.alive, h.writer.latest, h.options.Logger)) })
	}
	return err
}

// stillFenced proves, by writing, that no other host has come and gone.
func (h *Host) stillFenced() bool {
	select {
	case <-h.fenced:
	case <-h.alive.Done():
		return false
	}
	err := h.space.lookPatiently(h.alive, h.writer.latest()) // after a loss, another's record can have the same number
	if err == nil {
		err = h.writer.prove(h.alive)
	}
	if err != nil {
		h.end(err)
	}
	return err == nil
}

// begin connects to the game's clients.
func (h *Host) begin() error {
	h.chores.Go(h.saves.sweep)
	api, err := h.servers.connect("host", natsgo.SetCustomDialer(gagDialer{h}),
		// What clients sent meanwhile is lost. This makes them look, and send it again.
		natsgo.ReconnectHandler(func(conn *natsgo.Conn) { _ = conn.Publish(h.space.subjects.Started(), nil) }))
	if err != nil {
		return err
	}
	h.conn = api.Conn()
	context.AfterFunc(h.alive, h.conn.Close)
	go func() { h.end(h.servers.keepVetting(h.alive, h.space, h.lease.api.Conn(), h.conn)) }()
	h.audience.tracer, err = newTracer(h.conn)
	return err
}

// write runs a write to the stream once the lease is held. If the stream does not take it, the term is over.
func (h *Host) write(do func() error) error {
	if err := h.lease.await(h.alive); err != nil {
		return err
	}
	err := do()
	if err != nil && !errors.Is(err, errTooLong) {
		h.end(err)
	}
	return err
}

// Append implements [logfile.Replica]. It returns once most replicas have the
// commit, and waits while the cluster elects a leader.
func (h *Host) Append(c logfile.Commit) error {
	if len(h.audience.silent) > 0 {
		var asking sync.WaitGroup
		defer asking.Wait()
		asking.Go(func() { h.audience.expectCommit(len(c.Data)) }) // while the replicas sync
	}
	err := h.write(func() error { return h.writer.commit(h.alive, c) })
	if err == nil && c.Offset == 0 {
		err = h.folder.acknowledge(c.Session, true)
	}
	return err
}

// Saves returns the game's store.
func (h *Host) Saves() *Saves { return h.saves }

// Conn returns the connection to serve the game on. It sends nothing while the
// lease is in doubt, and closes when the term ends: so a host that was frozen
// does not answer, not even with a refusal, what is meant for its successor.
func (h *Host) Conn() *natsgo.Conn { return h.conn }

// Publishing says which block the next calls of [Host.Interest] are for.
func (h *Host) Publishing(b block.Block) { h.audience.expectBlock(b) }

// Interest returns false if nobody on the cluster subscribes to a subject of the
// game. It asks the server only for a block large enough to be worth it. Call it
// on the goroutine that calls [Host.Append].
func (h *Host) Interest(subject string) bool {
	topic, ours := strings.CutPrefix(subject, h.space.subjects.Game())
	if ours {
		subject = h.space.subjects.Out() + topic
	}
	return h.audience.hears(subject)
}

// StoodBy reports whether the node took over from a host that it had seen alive.
func (h *Host) StoodBy() bool { return h.stoodBy }

// Term ends when the node is no longer the host. Its cause says why.
func (h *Host) Term() context.Context { return h.alive }

// Prune removes from the stream the sessions before the oldest that the folder
// still has. A log that the folder keeps past its retention does not count.
func (h *Host) Prune() error {
	local, err := logfile.History(h.folder.sessionsDir())
	if err != nil {
		return err
	}
	state, err := fetch(h.alive, h.space.state)
	if err != nil {
		return err
	}
	sessions := sessionsIn(state)
	first := slices.IndexFunc(sessions, func(session string) bool { return slices.Contains(local, h.folder.logPath(session)) })
	if first <= 0 {
		return nil
	}
	start, err := h.space.startOf(h.alive, sessions[first])
	if err != nil {
		return err
	}
	// The latest catalog may be among what goes.
	if err := h.saves.use(func() error { return h.saves.publish(true) }); err != nil {
		return err
	}
	return persist(h.alive, func(ctx context.Context) error { return h.space.stream.Purge(ctx, js.WithPurgeSequence(start)) })
}

// Close ends the term, and lets a standby take over at once. If the cluster has
// lost some of what this host wrote, Close puts that back from the folder, whose
// log must therefore be closed.
func (h *Host) Close() {
	defer h.disconnect()
	h.resign()
	if loss := h.space.lookOnce(context.Background(), h.writer.latest()); errors.Is(loss, errLost) || errors.Is(loss, errForked) {
		h.restore()
	}
}

func (h *Host) disconnect() {
	h.lease.api.Conn().Close()
	h.space.close()
}

func (h *Host) resign() {
	h.end(errResigned)
	if h.conn != nil {
		h.conn.Close()
	}
	h.keeper.Wait()
	h.chores.Wait()
	h.lease.release()
}
