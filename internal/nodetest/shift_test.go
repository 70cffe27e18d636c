package nodetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

// overBudget is enough state that a recovery point never follows an input at once.
// A recovery then has up to 30 s of inputs to apply.
const overBudget = 1100 << 10

// largeOre returns the state of a site in a large game. The race detector makes
// copying it ten times slower, so with that only a soak has the full size.
func largeOre(at *site) int {
	build, _ := debug.ReadBuildInfo()
	full := map[*site]int{pit: 10 << 20, mill: 3 << 20}[at]
	if slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return rounds(overBudget, full)
	}
	return full
}

// standingClock stands still until it is moved.
type standingClock struct{ now atomic.Int64 }

func (c *standingClock) Now() time.Duration                     { return time.Duration(c.now.Load()) }
func (*standingClock) Attach(context.Context, bus.Caller) error { return nil }

// yard is the surface of one process. It holds each task until the test lets it finish.
type yard struct {
	label string       // goes into each result, which so tells which run gave it
	ticks atomic.Int64 // calls of the game's tick listener

	mu      sync.Mutex
	started map[string]bool
	gates   map[string]chan struct{}
}

func newYard(label string) *yard {
	return &yard{label: label, started: map[string]bool{}, gates: map[string]chan struct{}{}}
}

func (y *yard) ticked() { y.ticks.Add(1) }

func (y *yard) haul(ctx context.Context, name string) (string, error) {
	gate := y.gate(name)
	y.mu.Lock()
	y.started[name] = true
	y.mu.Unlock()
	select {
	case <-gate:
		return name + " " + y.label, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (y *yard) gate(name string) chan struct{} {
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.gates[name] == nil {
		y.gates[name] = make(chan struct{})
	}
	return y.gates[name]
}

// release lets a task finish. After hold, a run that a load starts again waits as the first did.
func (y *yard) release(name string) (hold func()) {
	close(y.gate(name))
	return func() {
		y.mu.Lock()
		defer y.mu.Unlock()
		delete(y.gates, name)
	}
}

func (y *yard) hauls() []string {
	y.mu.Lock()
	defer y.mu.Unlock()
	return slices.Sorted(maps.Keys(y.started))
}

// roster says how a shift is run.
type roster struct {
	Host, Guest edition
	NoGuest     bool
	Label       string // of its tasks' results
	Seed        uint64
	Retention   eventlog.Retention
}

// shift is one session of the mine: a node, its guest and a plain NATS client, in this process.
// It is strict, so any failure in the game ends it.
type shift struct {
	t      *testing.T
	dir    string
	game   *lifecycle.Game
	node   *reprise.Node
	guest  *reprise.Guest
	conn   *natsgo.Conn
	clock  standingClock
	yards  map[*site]*yard
	logged processtest.Output
}

func newShift(t *testing.T, dir string, r roster) (*shift, error) {
	s := &shift{t: t, dir: dir, yards: map[*site]*yard{pit: newYard(r.Label), mill: newYard(r.Label)}}
	s.game = mineGame(r.Host, r.Guest, s.yards[pit], s.yards[mill])
	var err error
	s.node, err = reprise.Open(s.game, reprise.Options{
		Dir: dir, Seed: &r.Seed, Retention: r.Retention, Strict: true, NoSync: true,
		EngineTicks: true, Adapters: []application.Adapter{&s.clock}, Logger: s.logger(),
	})
	return s, err
}

func startShift(t *testing.T, dir string, r roster) *shift {
	t.Helper()
	s, err := newShift(t, dir, r)
	require.NoError(t, err)
	t.Cleanup(func() {
		s.abandon()
		s.node, s.guest = nil, nil // a subtest's cleanups stay in memory until its parent ends
	})
	s.conn, err = natsgo.Connect(s.node.URL(), natsgo.NoReconnect())
	require.NoError(t, err)
	if !r.NoGuest {
		require.NoError(t, s.join(s.game.Guests[0]))
	}
	return s
}

func (s *shift) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(io.MultiWriter(&s.logged, s.t.Output()), nil))
}

func (s *shift) join(guest *lifecycle.Game) (err error) {
	s.guest, err = reprise.Join(guest, reprise.GuestOptions{Dir: s.dir, Patience: processtest.Patience, Logger: s.logger()})
	return err
}

func (s *shift) quit() {
	s.t.Helper()
	s.conn.Close()
	require.NoError(s.t, s.node.Close())
	require.NoError(s.t, s.guest.Wait())
}

// abandon ends the shift without waiting for a guest that may be dead.
func (s *shift) abandon() {
	s.conn.Close()
	gone := lifecycle.Leave.Call(context.Background(), s.node, lifecycle.Departure{Name: mill.name, Gone: true}) == nil
	if gone && s.guest != nil {
		_ = s.guest.Wait()
	}
	_ = s.node.Close()
}

// crashCopy returns a copy of the folder as the death of every process would leave it now.
func (s *shift) crashCopy() string {
	s.t.Helper()
	dir := s.t.TempDir()
	var errSync, errCopy error
	require.NoError(s.t, s.node.View(func(*lifecycle.Context) { // no step runs meanwhile
		errSync, errCopy = s.node.Sync(), os.CopyFS(dir, os.DirFS(s.dir))
	}))
	require.NoError(s.t, errors.Join(errSync, errCopy))
	require.NoError(s.t, os.Remove(filepath.Join(dir, "node.json"))) // that address is taken
	return dir
}

// crash returns a crashCopy, and ends the shift.
func (s *shift) crash() string {
	s.t.Helper()
	defer s.abandon()
	return s.crashCopy()
}

// collapse ends the host alone, and leaves its log unsealed.
func (s *shift) collapse() {
	s.t.Helper()
	require.Error(s.t, pit.collapse.Call(patient(s.t), s.node, bus.None{}))
	require.ErrorContains(s.t, s.node.Wait(), "the roof fell in")
}

// receipt is a request with a Nats-Msg-Id, and its reply.
type receipt struct {
	request      *natsgo.Msg
	Seq          uint64
	Answer, Fail string
}

var requestIDs atomic.Int64

// order sends a command under a new Nats-Msg-Id.
func order[P any](s *shift, command bus.Command[P], payload P) receipt {
	s.t.Helper()
	in, err := command.Message(payload)
	require.NoError(s.t, err)
	request := &natsgo.Msg{Subject: "app." + in.Topic, Data: in.Data, Header: natsgo.Header{natsgo.MsgIdHdr: {fmt.Sprint(requestIDs.Add(1))}}}
	if !in.To.IsZero() {
		request.Header.Set(protocol.HeaderTo, in.To.String())
	}
	return s.request(request)
}

// do is order for a command that must be accepted.
func do[P any](s *shift, command bus.Command[P], payload P) receipt {
	s.t.Helper()
	r := order(s, command, payload)
	require.Empty(s.t, r.Fail, command.Topic())
	return r
}

func (s *shift) request(request *natsgo.Msg) receipt {
	s.t.Helper()
	reply, err := s.conn.RequestMsgWithContext(patient(s.t), request)
	require.NoError(s.t, err, request.Subject)
	seq, _ := strconv.ParseUint(reply.Header.Get(protocol.HeaderSeq), 10, 64)
	return receipt{request, seq, string(reply.Data), reply.Header.Get(protocol.HeaderError)}
}

// dig has a site's boss dig n times, and returns the seqs.
func (s *shift) dig(at *site, n int) (seqs []uint64) {
	s.t.Helper()
	for range n {
		seqs = append(seqs, do(s, at.dig.To(at.id("boss")), bus.None{}).Seq)
	}
	return seqs
}

// save writes a slot. In a large game, what follows is then past the last recovery point of both sites.
func (s *shift) save(slot string) {
	s.t.Helper()
	do(s, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: slot})
	s.survey(false)
}

// changeScene also waits for the autosave that follows.
func (s *shift) changeScene(change bus.Command[lifecycle.SceneRequest], scene string) receipt {
	s.t.Helper()
	r := order(s, change, lifecycle.SceneRequest{Scene: scene})
	_, err := lifecycle.ListSaves.Call(patient(s.t), s.node, lifecycle.ListRequest{Slot: "auto"})
	require.NoError(s.t, err)
	return r
}

// frame moves the clock, and runs the host's timers that are due and one tick.
func (s *shift) frame(by time.Duration) {
	s.t.Helper()
	s.clock.now.Add(int64(by))
	require.NoError(s.t, s.node.Frame())
}

// mineView is the whole running game.
type mineView struct{ Pit, Mill siteView }

func (v *mineView) of(at *site) *siteView {
	if at == pit {
		return &v.Pit
	}
	return &v.Mill
}

// away returns the pending tasks.
func (v *siteView) away() (names []string) {
	for _, m := range v.Miners {
		names = append(names, m.Away...)
	}
	slices.Sort(names)
	return names
}

func (s *shift) look(at *site, assay bool) siteView {
	s.t.Helper()
	v, err := at.look.Call(patient(s.t), s.node, assay)
	require.NoError(s.t, err)
	return v
}

// view asks the guest first, so that the host has heard all that the guest had to tell.
func (s *shift) view() mineView {
	s.t.Helper()
	return s.survey(true)
}

// survey is view, but reads the ore only if it is asked to.
func (s *shift) survey(assay bool) (v mineView) {
	s.t.Helper()
	v.Mill = s.look(mill, assay)
	v.Pit = s.look(pit, assay)
	return v
}

// requireVerifies replays the shift's own log, with the guest.
func (s *shift) requireVerifies() {
	s.t.Helper()
	logs := sessions(s.t, s.dir)
	result := verify(s.t, s.game, logs[len(logs)-1])
	require.True(s.t, result.OK, "%v", result)
	require.Empty(s.t, result.Unverified)
}
