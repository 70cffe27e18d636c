package jetstream

import (
	"context"
	"fmt"
	"time"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise/internal/net/login"
)

const (
	// pingInterval is how often a server is asked for a sign of life.
	pingInterval = 2 * time.Second
	// A connection moves to another server after three pings without an answer,
	// after a write that is stuck for stuckWrite, and after cutOffProbes questions
	// in a row that the cluster's leader does not answer, which outlasts an election.
	stuckWrite   = 3 * pingInterval
	cutOffProbes = 6
)

// servers are a cluster's URLs, and the way to log in. They print without their credentials.
type servers struct {
	urls  login.Servers
	login natsgo.Option // nil if the URLs say it all
}

func parseServers(list, credentials string) (all servers, err error) {
	if all.urls, err = login.ParseServers(list); err != nil {
		return all, err
	}
	if credentials != "" {
		all.login, err = login.With(credentials)
	}
	return all, err
}

func (s servers) String() string { return s.urls.String() }

func (s servers) dial(name string, options ...natsgo.Option) (*natsgo.Conn, error) {
	conn, err := s.urls.Connect(append([]natsgo.Option{
		s.login, natsgo.Name("reprise " + name), natsgo.PingInterval(pingInterval), natsgo.IgnoreAuthErrorAbort(),
		natsgo.ErrorHandler(func(*natsgo.Conn, *natsgo.Subscription, error) {}),
	}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", s, err)
	}
	return conn, nil
}

// connect makes a connection that moves to another server whenever it must.
func (s servers) connect(name string, options ...natsgo.Option) (js.JetStream, error) {
	connected, closed := context.WithCancel(context.Background())
	conn, err := s.dial(name, append(options, natsgo.MaxReconnects(-1), natsgo.ReconnectWait(retryPause),
		natsgo.ClosedHandler(func(*natsgo.Conn) { closed() }))...)
	if err != nil {
		closed()
		return nil, err
	}
	api, _ := js.New(conn) // fails only for a bad option
	go roam(connected, api)
	return api, nil
}

// roam leaves a server that is cut off from the others. That one still answers pings.
func roam(ctx context.Context, api js.JetStream) {
	probes := time.NewTicker(pingInterval)
	defer probes.Stop()
	for failed := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-probes.C:
		}
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		_, err := api.AccountInfo(limited)
		cancel()
		if err == nil {
			failed = 0
		} else if failed++; failed%cutOffProbes == 0 {
			_ = api.Conn().ForceReconnect() // fails only on a closed connection
		}
	}
}

// connectAPI is connect for JetStream requests. They are tried again, so none
// may wait in a buffer while there is no server. Nor may one stay in a write,
// which heeds no deadline of a request and keeps the pings from being sent.
func (s servers) connectAPI(name string) (js.JetStream, error) {
	api, err := s.connect(name, natsgo.ReconnectBufSize(-1), natsgo.FlusherTimeout(stuckWrite), natsgo.ReconnectOnFlusherError())
	if err != nil {
		return nil, err
	}
	if err := vet(api.Conn()); err != nil {
		api.Conn().Close()
		return nil, err
	}
	return api, nil
}
