package client_test

import (
	"encoding/json"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

// network stands between a client and the node in a data folder, and fails on demand.
type network struct {
	deaf atomic.Bool // drops all that the host sends

	listener net.Listener
	dir      string
	mu       sync.Mutex
	conns    []net.Conn
}

func newNetwork(t *testing.T, dir string) *network {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	n := &network{listener: listener, dir: dir}
	t.Cleanup(func() {
		_ = listener.Close()
		n.cut()
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go n.carry(near)
		}
	}()
	return n
}

func (n *network) nodeURL() (*url.URL, error) {
	address, err := reprise.URL(n.dir)
	if err != nil {
		return nil, err
	}
	return url.Parse(address)
}

func (n *network) locate() (string, error) {
	u, err := n.nodeURL()
	if err != nil {
		return "", err
	}
	u.Host = n.listener.Addr().String()
	return u.String(), nil
}

func (n *network) carry(near net.Conn) {
	defer near.Close()
	u, err := n.nodeURL()
	if err != nil {
		return
	}
	far, err := net.Dial("tcp", u.Host)
	if err != nil {
		return
	}
	n.mu.Lock()
	n.conns = append(n.conns, near)
	n.mu.Unlock()
	go func() {
		_, _ = io.Copy(far, near)
		_ = far.Close()
	}()
	buffer := make([]byte, 32<<10)
	for size, err := far.Read(buffer); err == nil; size, err = far.Read(buffer) {
		if !n.deaf.Load() {
			_, _ = near.Write(buffer[:size]) // a failure ends the other direction too
		}
	}
}

// cut drops every connection, and lets new ones work.
func (n *network) cut() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		_ = conn.Close()
	}
	n.conns = nil
	n.deaf.Store(false)
}

func awaitCount(t *testing.T, game bus.Caller, want int) {
	require.Eventually(t, func() bool {
		n, err := Get.Call(t.Context(), game, bus.None{})
		return err == nil && n >= want
	}, patience, 5*time.Millisecond)
}

func TestAnIdleClientNoticesADeadConnectionAndItsWatchGoesOn(t *testing.T) {
	t.Parallel()
	dir, log := t.TempDir(), new(processtest.Output)
	node, between := open(t, reprise.Options{Dir: dir}), newNetwork(t, dir)
	c := connect(t, "", client.Options{Locate: between.locate, Logger: log.Logger()})
	between.deaf.Store(true)
	require.NoError(t, Count.Call(t.Context(), node, 1))
	go func() { // the network works again once the client has given up on its connection
		for !strings.Contains(log.String(), "reconnecting") && t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		between.cut()
	}()
	for got, err := range Get.Watch(within(t), c, bus.None{}) {
		require.NoError(t, err)
		assert.Equal(t, 1, got.Answer)
		break
	}
	assert.Contains(t, log.String(), "stale connection", "its pings have found it out")
}

func TestInputWhoseAcknowledgementIsLostAppliesOnce(t *testing.T) {
	for name, restart := range map[string]bool{"the same host": false, "a host that has quit and forgotten the client": true} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			node, between := open(t, reprise.Options{Dir: dir}), newNetwork(t, dir)
			ctx, c := within(t), connect(t, "", client.Options{Locate: between.locate})

			between.deaf.Store(true)
			called := make(chan error)
			go func() { called <- Count.Call(ctx, c, 1) }()
			awaitCount(t, node, 1)
			if restart {
				require.NoError(t, node.Close())
				open(t, reprise.Options{Dir: dir})
			}
			countUp(t, c, 2, 3000)
			between.cut()

			assert.NoError(t, <-called)
			assert.NoError(t, c.Flush(ctx))
			requireCounts(ctx, t, c, 3000)
		})
	}
}

// countThrough counts up, and reads the counts back, while fault strikes again and again.
func countThrough(t *testing.T, o client.Options, faults int, fault func()) {
	if os.Getenv("REPRISE_SOAK") == "1" {
		faults *= 6
	}
	ctx, sender, reader := within(t), connect(t, "", o), connect(t, "", o)
	const each = 1000
	var reading sync.WaitGroup
	reading.Go(func() { requireCounts(ctx, t, reader, faults*each) })

	r := rand.New(rand.NewPCG(1, 2))
	for round := range faults {
		var sending sync.WaitGroup
		sending.Go(func() {
			for n := round*each + 1; n <= (round+1)*each; n += 100 {
				countUp(t, sender, n, n+98)
				assert.NoError(t, Count.Call(ctx, sender, n+99))
			}
		})
		awaitCount(t, reader, round*each+r.IntN(each/2))
		fault()
		sending.Wait()
	}
	assert.NoError(t, sender.Flush(ctx))
	reading.Wait()
}

func TestNothingIsLostOrDoubledWhenConnectionsBreak(t *testing.T) {
	dir := t.TempDir()
	open(t, reprise.Options{Dir: dir})
	between := newNetwork(t, dir)
	countThrough(t, client.Options{Locate: between.locate}, 15, between.cut)
}

// startHost runs the game in a process of its own. restart kills that, does what it is given, and starts another.
func startHost(t *testing.T, dir string) (locate func() (string, error), restart func(meanwhile ...func())) {
	locate = func() (string, error) { return reprise.URL(dir) }
	var host *exec.Cmd
	start := func() {
		host = exec.Command(os.Args[0])
		host.Env, host.Stderr = append(os.Environ(), hostDirVariable+"="+dir), os.Stderr
		require.NoError(t, host.Start())
		require.Eventually(t, func() bool {
			var announced struct{ PID int }
			data, _ := os.ReadFile(filepath.Join(dir, "node.json")) // it may not be there yet
			return json.Unmarshal(data, &announced) == nil && announced.PID == host.Process.Pid
		}, patience, 5*time.Millisecond)
	}
	kill := func() {
		assert.NoError(t, host.Process.Kill())
		_ = host.Wait() // it reports the kill
	}
	start()
	t.Cleanup(kill)
	return locate, func(meanwhile ...func()) {
		kill()
		for _, do := range meanwhile {
			do()
		}
		start()
	}
}

func TestNothingIsLostOrDoubledWhenTheHostIsKilled(t *testing.T) {
	locate, restart := startHost(t, t.TempDir())
	countThrough(t, client.Options{Locate: locate}, 5, func() { restart() })
}

func TestURLAloneFindsAHostThatRestartsAfterACrash(t *testing.T) {
	locate, restart := startHost(t, t.TempDir())
	before := must(locate())
	ctx, c := within(t), connect(t, before, client.Options{})
	require.NoError(t, Count.Call(ctx, c, 1))
	restart()
	after := must(locate())
	require.Equal(t, must(url.Parse(before)).User, must(url.Parse(after)).User)
	if after != before {
		t.Skip("another process has taken the port")
	}
	assert.NoError(t, Count.Call(ctx, c, 2))
}

func TestClientGivesUpWhenItsPatienceEnds(t *testing.T) {
	dir := t.TempDir()
	node := open(t, reprise.Options{Dir: dir})
	ctx, c := within(t), connect(t, "", client.Options{Patience: 50 * time.Millisecond, Locate: func() (string, error) { return reprise.URL(dir) }})
	require.NoError(t, node.Close())

	assert.ErrorIs(t, Count.Call(ctx, c, 1), client.ErrHostGone)
	assert.ErrorIs(t, c.Relay(ctx, bus.Message{Topic: "a.b", Stream: "s", N: 1}), client.ErrHostGone)
	for _, err := range c.Steps(ctx, 1) {
		assert.ErrorIs(t, err, client.ErrHostGone)
	}
}
