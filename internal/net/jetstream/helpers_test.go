package jetstream_test

import (
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/testkit/blocktest"
	"github.com/reprise/reprise/internal/testkit/clustertest"
	"github.com/reprise/reprise/state"
)

const patience = time.Minute

// The streams of the default namespace.
const (
	logStream   = "reprise-log-app"
	savesStream = "OBJ_reprise-saves-app"
	leaseStream = "KV_reprise-lease-app"
)

// cluster is servers in this process.
type cluster struct {
	t       *testing.T
	options jetstream.Options
	places  clustertest.Cluster
	servers clustertest.Running
}

func startCluster(t *testing.T, servers int, config string) *cluster {
	t.Helper()
	places, err := clustertest.Lay(t.TempDir(), servers, config)
	require.NoError(t, err)
	return runCluster(t, places)
}

func runCluster(t *testing.T, places clustertest.Cluster) *cluster {
	t.Helper()
	running, err := places.Start()
	require.NoError(t, err)
	t.Cleanup(running.Stop)
	c := &cluster{t, jetstream.Options{Cluster: jetstream.Cluster(places.Options()), Game: "test", Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}, places, running}
	c.options.Lease = patience // these tests hand over on purpose
	return c
}

func startServer(t *testing.T) *cluster { return startCluster(t, 1, jetstream.Config("app")) }

func (c *cluster) tryToLead(dir string) (*jetstream.Host, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	host, err := jetstream.Lead(ctx, dir, c.options)
	if err == nil {
		c.t.Cleanup(host.Close)
	}
	return host, err
}

func (c *cluster) lead(dir string) *jetstream.Host {
	c.t.Helper()
	host, err := c.tryToLead(dir)
	require.NoError(c.t, err)
	return host
}

// standby is a node that waits for its turn in the background.
type standby struct {
	t    *testing.T
	done chan struct{}
	host *jetstream.Host
	err  error

	mu     sync.Mutex
	logged strings.Builder
}

func (c *cluster) standBy(dir string) *standby {
	s, o := &standby{t: c.t, done: make(chan struct{})}, c.options
	o.Logger = slog.New(slog.NewTextHandler(io.MultiWriter(s, c.t.Output()), nil))
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*patience)
	go func() {
		defer close(s.done)
		defer cancel()
		s.host, s.err = jetstream.Lead(ctx, dir, o)
	}()
	c.t.Cleanup(func() {
		if host, err := s.result(); err == nil {
			host.Close()
		}
	})
	return s
}

func (s *standby) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logged.Write(line)
}

// await returns once the node has logged a text.
func (s *standby) await(text string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return strings.Contains(s.logged.String(), text)
	}, patience, 10*time.Millisecond, text)
}

func (s *standby) result() (*jetstream.Host, error) {
	<-s.done
	return s.host, s.err
}

func (c *cluster) api() js.JetStream {
	conn, err := natsgo.Connect(c.options.URL)
	require.NoError(c.t, err)
	c.t.Cleanup(conn.Close)
	api, err := js.New(conn)
	require.NoError(c.t, err)
	return api
}

// publish puts a record into the stream, as another host would.
func (c *cluster) publish(kind string, header natsgo.Header, data string) {
	_, err := c.api().PublishMsg(c.t.Context(), &natsgo.Msg{Subject: "_reprise.app.log." + kind, Header: header, Data: []byte(data)})
	require.NoError(c.t, err)
}

// history is every step that was committed, in any session and on any node.
type history struct {
	t     *testing.T
	rand  *rand.Rand
	steps []bus.Step
	seq   uint64
	acked atomic.Uint64
}

func newHistory(t *testing.T) *history { return &history{t: t, rand: rand.New(rand.NewPCG(1, 2))} }

func (h *history) keyframe() *records.Keyframe {
	return &records.Keyframe{Seq: h.seq, Machine: []byte{1}}
}

func (h *history) begin(dir string, o logfile.Options) *logfile.Writer {
	h.t.Helper()
	o.Committed = func(b block.Block) { h.acked.Store(b.Last) }
	w, err := logfile.Create(filepath.Join(dir, "sessions"), logfile.ThisBuild("test", "1"), h.keyframe(), o)
	require.NoError(h.t, err)
	h.t.Cleanup(func() { w.Close() })
	return w
}

func (h *history) commit(w *logfile.Writer, steps ...bus.Step) {
	h.t.Helper()
	for _, s := range steps {
		require.NoError(h.t, w.Append(&s))
		h.steps, h.seq = append(h.steps, s), s.LastSeq()
	}
	require.NoError(h.t, w.Sync())
	require.Equal(h.t, h.seq, h.acked.Load())
}

func (h *history) play(w *logfile.Writer, commits int) {
	h.t.Helper()
	for range commits {
		h.commit(w, blocktest.Random(h.rand, h.seq+1, 4)...)
	}
}

// noise returns the next step, with that many bytes that do not compress.
func (h *history) noise(size int) bus.Step {
	blob := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(blob)
	return bus.Step{Messages: []bus.Message{{Seq: h.seq + 1, Kind: bus.KindEvent, Topic: "test.noise", Blob: blob}}}
}

func logsIn(t *testing.T, dir string) []string {
	paths, err := logfile.Sessions(filepath.Join(dir, "sessions"))
	require.NoError(t, err)
	return paths
}

func readLog(t *testing.T, path string) ([]bus.Step, eventlog.Info) {
	t.Helper()
	r, err := logfile.Open(path)
	require.NoError(t, err)
	defer r.Close()
	require.NoError(t, r.Check())
	steps, err := blocktest.Collect(r.Steps(0))
	require.NoError(t, err)
	return steps, r.Info()
}

// requireIn checks that a folder has the whole history, and nothing more.
func (h *history) requireIn(dir string) {
	h.t.Helper()
	var all []bus.Step
	for _, path := range logsIn(h.t, dir) {
		steps, _ := readLog(h.t, path)
		all = append(all, steps...)
	}
	require.Len(h.t, all, len(h.steps))
	require.Equal(h.t, h.steps, all)
}

// awaitIn is requireIn for the folder of a standby.
func (h *history) awaitIn(dir string) {
	h.t.Helper()
	require.Eventually(h.t, func() bool {
		for b, err := range logfile.Blocks(filepath.Join(dir, "sessions"), h.seq) {
			return err == nil && b.Last == h.seq
		}
		return false
	}, patience, 10*time.Millisecond)
	h.requireIn(dir)
}

// slot returns one whose only record says mark.
func slot(t *testing.T, name string, mark any) *state.Slot {
	encoded, err := state.Encode(mark)
	require.NoError(t, err)
	return &state.Slot{Meta: state.Meta{Slot: name, Game: "test"}, Records: []state.Record{{ID: state.IDFor("mark"), Type: "mark", Version: 1, State: encoded}}}
}

// marks returns what each slot of a store says.
func marks(t *testing.T, store machine.Store) map[string]string {
	t.Helper()
	metas, err := store.List()
	require.NoError(t, err)
	all := map[string]string{}
	for _, meta := range metas {
		read, err := store.Read(meta.Slot)
		require.NoError(t, err)
		var mark string
		require.NoError(t, state.Decode(read.Records[0].State, &mark))
		all[meta.Slot] = mark
	}
	return all
}

// relay stands between a node and its server.
type relay struct {
	deaf atomic.Bool // what the server says is lost
	lost atomic.Int64
	// If brittle, the present connections freeze in the next large write: they stay open, and are not read.
	brittle atomic.Bool
	era     atomic.Int64 // a connection is read only in the one in which it was made
	mu      sync.Mutex
	conns   []net.Conn
}

// throughRelay returns the cluster as it is reached through a new relay.
func (c cluster) throughRelay() (*cluster, *relay) {
	u, err := url.Parse(c.options.URL)
	require.NoError(c.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c.t, err)
	r, server := new(relay), u.Host
	c.t.Cleanup(func() { listener.Close(); r.cut() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", server); err == nil {
				_ = near.(*net.TCPConn).SetReadBuffer(64 << 10) // so that a frozen one soon fills
				r.mu.Lock()
				r.conns = append(r.conns, near, far)
				r.mu.Unlock()
				go func(era int64) { _, _ = io.Copy(mouthOf{r, far, era}, near) }(r.era.Load())
				go func() { _, _ = io.Copy(earOf{r, near}, far) }()
			}
		}
	}()
	u.Host = listener.Addr().String()
	c.options.URL = u.String()
	return &c, r
}

func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		conn.Close()
	}
	r.deaf.Store(false)
}

type mouthOf struct {
	relay *relay
	to    io.Writer
	era   int64
}

func (m mouthOf) Write(data []byte) (int, error) {
	if len(data) > 8<<10 && m.relay.brittle.Swap(false) {
		m.relay.era.Add(1)
	}
	if m.relay.era.Load() != m.era {
		return 0, io.ErrClosedPipe
	}
	return m.to.Write(data)
}

type earOf struct {
	*relay
	io.Writer
}

func (e earOf) Write(data []byte) (int, error) {
	if e.deaf.Load() {
		e.lost.Add(1)
		return len(data), nil
	}
	return e.Writer.Write(data)
}
