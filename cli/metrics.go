package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"net/url"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reprise/reprise"
)

const (
	metricsHeaderWait = 10 * time.Second
	metricsIdleWait   = 2 * time.Minute
	maxScrapes        = 8 // at once
)

// metricsServer serves /metrics and /debug/pprof. A nil one serves nothing.
type metricsServer struct {
	listener net.Listener
	server   http.Server
}

// listenForMetrics takes the address before the node opens, so that a bad one
// starts no session. Profiles show a process's insides and nothing checks who
// asks, so it must be on loopback.
func listenForMetrics(address string) (*metricsServer, error) {
	if address == "" {
		return nil, nil
	}
	if _, _, err := net.SplitHostPort(address); err != nil || !onLoopback(address) {
		return nil, fmt.Errorf("--metrics is %q: want a loopback address and port, such as 127.0.0.1:9100", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	return &metricsServer{listener, http.Server{ReadHeaderTimeout: metricsHeaderWait, IdleTimeout: metricsIdleWait}}, nil
}

func onLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func (m *metricsServer) serve(node *reprise.Node, logger *slog.Logger) {
	if m == nil {
		return
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collect(node.Status(), out) }),
	)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	m.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !onLoopback(r.Host) { // a web page can point its own name at 127.0.0.1
			http.Error(w, "ask by a loopback address", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
	go m.server.Serve(m.listener) //nolint:errcheck // it ends with close
	logger.Info("serving metrics", "url", "http://"+m.listener.Addr().String()+"/metrics")
}

func (m *metricsServer) close() {
	if m != nil {
		m.server.Close()
		m.listener.Close()
	}
}

func collect(s reprise.Status, out chan<- prometheus.Metric) {
	add := func(kind prometheus.ValueType, name, help string, value float64) {
		desc := prometheus.NewDesc("reprise_"+name, help, nil, prometheus.Labels{"game": s.Game})
		out <- prometheus.MustNewConstMetric(desc, kind, value)
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	add(gauge, "stuck", "1 while a handler does not return.", oneIf(s.Stuck != ""))
	add(gauge, "durable_seq", "The seq of the last message on disk.", float64(s.DurableSeq))
	if s.Stuck != "" {
		return // the rest cannot be read, and zeros would look like a restart
	}
	add(gauge, "seq", "The seq of the last message.", float64(s.Seq))
	add(counter, "steps_total", "Inputs handled.", float64(s.Steps))
	add(counter, "refused_total", "Refused inputs whose senders could not be told.", float64(s.Refused))
	add(counter, "failures_total", "Errors and panics in the game's code.", float64(s.Failures))
	add(gauge, "components", "Running components.", float64(s.Components))
	add(gauge, "processes", "Guests and clients that have joined.", float64(len(s.Processes)))
	add(gauge, "paused", "1 while the game is paused.", oneIf(s.Paused))
	add(gauge, "speed", "The seconds of game time that are asked for in a real second.", cmp.Or(s.Speed, 1))
	add(gauge, "game_time_seconds", "How long this game has been played.", s.GameTime)
	add(gauge, "uptime_seconds", "Time since the first scene was ready.", s.Uptime)
}

func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
