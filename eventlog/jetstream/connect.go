package jetstream

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
)

// pingInterval is how often a server is pinged. Three without an answer move a connection to another.
const pingInterval = 2 * time.Second

// servers are a cluster's URLs. They print without their credentials.
type servers []*url.URL

// parseServers checks every URL in a list, so that no later error quotes a password.
func parseServers(list string) (servers, error) {
	var all servers
	for entry := range strings.SplitSeq(list, ",") {
		address := strings.TrimSpace(entry)
		if !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		u, err := url.Parse(address)
		if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
			return nil, errBadURL
		}
		// The start of a password with a comma in it would pass for a server's name.
		if u.User != nil && !strings.Contains(entry, "://") && len(all) > 0 && all[len(all)-1].User == nil {
			return nil, errBadURL
		}
		all = append(all, u)
	}
	return all, nil
}

var errBadURL = errors.New("the cluster's URLs are not of the form nats://USER:PASSWORD@HOST:PORT, with commas between them; in a password, write any of , / ? # % as %2C %2F %3F %23 %25")

func (s servers) String() string { return s.join(func(u *url.URL) string { return u.Host }) }

func (s servers) join(text func(*url.URL) string) string {
	texts := make([]string, len(s))
	for i, u := range s {
		texts[i] = text(u)
	}
	return strings.Join(texts, ",")
}

// connect makes a connection that moves to another server whenever it must.
func (s servers) connect(name string, options ...natsgo.Option) (*natsgo.Conn, error) {
	conn, err := natsgo.Connect(s.join((*url.URL).String), append([]natsgo.Option{
		natsgo.Name("reprise " + name), natsgo.PingInterval(pingInterval),
		natsgo.MaxReconnects(-1), natsgo.ReconnectWait(retryPause), natsgo.IgnoreAuthErrorAbort(),
		natsgo.ErrorHandler(func(*natsgo.Conn, *natsgo.Subscription, error) {}),
	}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", s, err)
	}
	return conn, nil
}

// connectAPI is connect for JetStream requests. They are tried again, so none
// may wait in a buffer while there is no server.
func (s servers) connectAPI(name string) (js.JetStream, error) {
	conn, err := s.connect(name, natsgo.ReconnectBufSize(-1))
	if err != nil {
		return nil, err
	}
	var major, minor int
	if _, err := fmt.Sscanf(conn.ConnectedServerVersion(), "%d.%d", &major, &minor); err == nil && major == 2 && minor < 11 {
		conn.Close()
		return nil, fmt.Errorf("%s runs nats-server %d.%d: upgrade it to 2.11 or later", s, major, minor)
	}
	return js.New(conn)
}

// final marks an error that trying again cannot cure.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// persist tries a request until it works, its error is final, ctx ends, or its patience does.
func persist(ctx context.Context, request func(context.Context) error) error {
	for start := time.Now(); ; {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		err := request(limited)
		cancel()
		if err == nil || isFinal(err) {
			return err
		}
		if err := pause(ctx, retryPause); err != nil {
			return final{err}
		}
		if time.Since(start) > patience {
			return outOfOrder(err)
		}
	}
}

// fetch is persist for a request with a result.
func fetch[T any](ctx context.Context, request func(context.Context) (T, error)) (result T, err error) {
	err = persist(ctx, func(ctx context.Context) (err error) {
		result, err = request(ctx)
		return err
	})
	return result, err
}

var errOutOfOrder = errors.New("the cluster is out of order")

func outOfOrder(last error) error {
	return fmt.Errorf("%w: for %v, the answer has been: %w\ncheck that most of its servers run, and that this user may use JetStream", errOutOfOrder, patience, last)
}

// The codes of JetStream's errors that its client has no names for.
const (
	codeNoPeers       js.ErrorCode = 10005
	codeNotClustered  js.ErrorCode = 10074
	codeWriteInFlight js.ErrorCode = 10164
)

func hasCode(err error, code js.ErrorCode) bool {
	refusal, ok := errors.AsType[*js.APIError](err)
	return ok && refusal.ErrorCode == code
}

func isConflict(err error) bool {
	return hasCode(err, js.JSErrCodeStreamWrongLastSequence) || hasCode(err, codeWriteInFlight)
}

// isFinal tells a refusal from the trouble of a cluster that is electing a leader.
func isFinal(err error) bool {
	if _, ok := errors.AsType[final](err); ok {
		return true
	}
	refusal, ok := errors.AsType[*js.APIError](err)
	return ok && refusal.Code != 503 && !isConflict(err) && !hasCode(err, codeNoPeers)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
