package jetstream_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	js "github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/testkit/clustertest"
)

// disguise stands before a server, and claims another version than its own.
type disguise struct {
	relay
	url     string
	version atomic.Value
}

func disguised(t *testing.T, server, version string) *disguise {
	u, err := url.Parse(server)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	d, address := new(disguise), u.Host
	u.Host = listener.Addr().String()
	d.url = u.String()
	d.version.Store(version)
	t.Cleanup(func() { listener.Close(); d.cut() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", address)
			if err != nil {
				near.Close()
				continue
			}
			d.mu.Lock()
			d.conns = append(d.conns, near, far)
			d.mu.Unlock()
			go func() { _, _ = io.Copy(far, near); far.Close() }()
			go func() {
				for from, err := bufio.NewReader(far), error(nil); err == nil; {
					var line string
					if line, err = from.ReadString('\n'); strings.HasPrefix(line, "INFO ") {
						line = regexp.MustCompile(`"version":"[^"]*"`).ReplaceAllString(line, fmt.Sprintf(`"version":%q`, d.version.Load()))
					}
					_, _ = io.WriteString(near, line)
				}
			}()
		}
	}()
	return d
}

// ending returns why a host's term ended, once it has.
func ending(t *testing.T, host *jetstream.Host) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(host.Term(), 2*patience)
	defer cancel()
	<-ctx.Done()
	return context.Cause(ctx)
}

func TestAServerThatLetsPlayersWriteToTheLogIsRefused(t *testing.T) {
	t.Parallel()
	c := startServer(t)
	sound := c.options.URL
	for version, refused := range map[string]bool{
		"2.10.29": true, "2.11.0": true, "2.11.14": true, "2.12.0": true, "2.12.5": true, "2.12.6-RC.1": true,
		"2.11.15": false, "2.12.6": false, "2.12.10": false, "2.14.0-dev": false, "3.0.0": false,
	} {
		old := disguised(t, sound, version).url
		for _, c.options.URL = range []string{old, strings.Repeat(sound+",", 8) + old} {
			host, err := c.tryToLead(t.TempDir())
			if refused {
				require.ErrorContains(t, err, "runs nats-server "+version)
				require.ErrorContains(t, err, "2.11.15 or 2.12.6")
			} else {
				require.NoError(t, err)
				host.Close()
			}
		}
	}
}

func TestAnOldServerThatIsNotListedIsRefusedToo(t *testing.T) {
	t.Parallel()
	places, err := clustertest.Lay(t.TempDir(), 3, jetstream.Config("app"))
	require.NoError(t, err)
	_, address, _ := strings.Cut(disguised(t, places[2].URL, "2.12.5").url, "@")
	config, err := os.ReadFile(places[2].Config)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(places[2].Config, fmt.Appendf(config, "client_advertise: %q\n", address), 0o600))
	c := runCluster(t, places)
	c.options.URL = places[0].URL
	host, err := c.tryToLead(t.TempDir())
	if err == nil { // its server had not yet heard of that one
		err = ending(t, host)
	}
	require.ErrorContains(t, err, address+" runs nats-server 2.12.5")
}

func TestNodesStopWhenTheirServerComesBackOlder(t *testing.T) {
	t.Parallel()
	c := startServer(t)
	server := disguised(t, c.options.URL, "2.12.6")
	c.options.URL = server.url
	host := c.lead(t.TempDir())
	standby := c.standBy(t.TempDir())
	standby.await("standing by")
	server.version.Store("2.12.5")
	server.cut()
	require.ErrorContains(t, ending(t, host), "runs nats-server 2.12.5")
	_, err := standby.result()
	require.ErrorContains(t, err, "runs nats-server 2.12.5")
}

func TestAFullStoreStopsTheHostAndIsNamed(t *testing.T) {
	t.Parallel()
	const small = "jetstream { sync_interval: always, max_file_store: 1MB }\n"
	for name, fill := range map[string]func(*testing.T) *cluster{
		"a server":      func(t *testing.T) *cluster { return startCluster(t, 1, jetstream.Config("app")+small) },
		"three servers": func(t *testing.T) *cluster { return startCluster(t, 3, jetstream.Config("app")+small) },
		"the stream": func(t *testing.T) *cluster {
			c := startServer(t)
			c.lead(t.TempDir()).Close()
			c.reconfigure(logStream, func(config *js.StreamConfig) { config.MaxBytes = 1 << 20 })
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, h, dir := fill(t), newHistory(t), t.TempDir()
			w := h.begin(dir, logfile.Options{Replica: c.lead(dir)})
			var err error
			for i := 0; err == nil && i < 100; i++ {
				step := h.noise(100 << 10)
				h.seq++
				if err = w.Append(&step); err == nil {
					err = w.Sync()
				}
			}
			require.ErrorContains(t, err, "the cluster's store is full")
			assert.NotContains(t, err.Error(), "servers run")
		})
	}
}

func TestANodeThatFindsTheStoreFullSaysSo(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, jetstream.Config("app")+"jetstream { sync_interval: always, max_file_store: 1MB }\n")
	c.lead(t.TempDir()).Close()
	api := c.api()
	_, err := api.CreateStream(t.Context(), js.StreamConfig{Name: "other"})
	for size := 512 << 10; err == nil; {
		if _, err = api.Publish(t.Context(), "other", make([]byte, size)); err != nil && size > 0 {
			err, size = nil, size/2
		}
	}
	_, err = c.tryToLead(t.TempDir())
	require.ErrorContains(t, err, "the cluster's store is full")
}

// incompressible returns text of some length that takes about as much room in a slot.
func incompressible(length int) string {
	noise := make([]byte, length*3/4)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return base64.StdEncoding.EncodeToString(noise)
}

func TestASaveThatFindsNoRoomFailsAndSaysSo(t *testing.T) {
	t.Parallel()
	c := startServer(t)
	host := c.lead(t.TempDir())
	require.NoError(t, host.Saves().Write(slot(t, "auto", "kept"), 0))
	c.reconfigure(savesStream, func(config *js.StreamConfig) { config.MaxBytes = 256 << 10 })
	require.ErrorContains(t, host.Saves().Write(slot(t, "auto", incompressible(600_000)), 0), "the cluster's store is full")
	assert.Equal(t, map[string]string{"auto": "kept"}, marks(t, host.Saves()))
	assert.NoError(t, host.Term().Err())
}

func TestLogsAndSavesFitASmallPayloadLimit(t *testing.T) {
	t.Parallel()
	c, h, dir, other := startCluster(t, 1, jetstream.Config("app")+"max_payload: 32KB\n"), newHistory(t), t.TempDir(), t.TempDir()
	host, large := c.lead(dir), incompressible(600_000)
	h.commit(h.begin(dir, logfile.Options{Replica: host}), h.noise(200<<10))
	require.NoError(t, host.Saves().Write(slot(t, "auto", large), 0))
	host.Close()
	assert.Equal(t, map[string]string{"auto": large}, marks(t, c.lead(other).Saves()))
	h.requireIn(other)

	_, err := startCluster(t, 1, jetstream.Config("app")+"max_payload: 1KB\n").tryToLead(t.TempDir())
	require.ErrorContains(t, err, "has a max_payload of 1024 bytes")
}

func TestAServerThatComesUpWithoutTheMappingsStopsTheHost(t *testing.T) {
	t.Parallel()
	c := startServer(t)
	host := c.lead(t.TempDir())
	c.restart(func(string) {
		config, err := os.ReadFile(c.places[0].Config)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(c.places[0].Config, regexp.MustCompile(`(?s)mappings \{.*?\}`).ReplaceAll(config, nil), 0o600))
	})
	require.ErrorContains(t, ending(t, host), "lacks the mapping")
}

func TestAPasswordMayHaveAComma(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, jetstream.Config("app")+"authorization { users: [{ user: game, password: \"a,b\" }] }\n")
	_, address, _ := strings.Cut(c.options.URL, "@")
	for _, password := range []string{"a,b", "a%2Cb"} {
		c.options.URL = "nats://game:" + password + "@" + address
		c.lead(t.TempDir()).Close()
	}
}

func TestAStreamThatForgetsOldMessagesIsRefused(t *testing.T) {
	t.Parallel()
	for _, name := range []string{logStream, savesStream} {
		for _, limit := range []func(*js.StreamConfig){
			func(config *js.StreamConfig) { config.MaxAge = 10 * patience },
			func(config *js.StreamConfig) { config.MaxBytes, config.Discard = 1<<20, js.DiscardOld },
		} {
			c := startServer(t)
			c.lead(t.TempDir()).Close()
			c.reconfigure(name, limit)
			_, err := c.tryToLead(t.TempDir())
			require.ErrorContains(t, err, "the stream "+name+" has a limit")
		}
	}
}
