package jetstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise/internal/net/login"
	"github.com/reprise/reprise/internal/net/protocol"
)

// maxVarz is how much of a monitor's answer is read.
const maxVarz = 16 << 20

// checkServers refuses a cluster that is not set up as [Config] says. What it cannot check, it warns of.
func checkServers(ctx context.Context, all servers, s *space, o *Options) error {
	missing, err := all.inspect(ctx, s, true, func(server string, err error) {
		o.Logger.Warn("could not check a server, and will try again", "server", server, "error", err)
	})
	if err != nil {
		return err
	}
	if !o.NoSync {
		missing = errors.Join(missing, checkSync(ctx, o))
	}
	return adviseConfig(missing, s.subjects)
}

func adviseConfig(missing error, subjects protocol.Subjects) error {
	if missing == nil {
		return nil
	}
	return fmt.Errorf("%w\nadd the lines that \"reprise nats-config %s\" prints to each server's configuration, and restart it", missing, subjects)
}

// inspect visits the listed servers and those that they know of, since a node or a
// player may connect to any. It returns what they lack, or else why one is refused.
// Only a node that is starting asks the listed ones for JetStream, which a server
// also turns off when its disk fails.
func (s servers) inspect(ctx context.Context, game *space, starting bool, unchecked func(server string, err error)) (missing, refusal error) {
	for i, u := range s.known(game.api.Conn()) {
		conn, err := servers{login.Servers{u}, s.login}.dial("check", natsgo.NoReconnect())
		if err != nil {
			unchecked(u.Host, err)
			continue
		}
		var lacks []string
		if enabled, _ := conn.ConnectedServerJetStream(); !enabled && starting && i < len(s.urls) {
			lacks = append(lacks, "JetStream")
		}
		if refusal = vet(conn); refusal == nil {
			lacks, err = appendMissingMappings(lacks, conn, game.subjects)
		}
		if conn.Close(); refusal != nil || ctx.Err() != nil {
			return nil, cmp.Or(refusal, context.Cause(ctx))
		} else if err != nil {
			unchecked(u.Host, err)
		}
		for _, what := range lacks {
			missing = errors.Join(missing, fmt.Errorf("the server at %s lacks %s", u.Host, what))
		}
	}
	return missing, nil
}

func appendMissingMappings(lacks []string, conn *natsgo.Conn, subjects protocol.Subjects) ([]string, error) {
	tracer, err := newTracer(conn)
	if err != nil {
		return lacks, err
	}
	const topic = "reprise.check"
	for _, m := range subjects.Mappings() {
		trace, err := tracer.trace(strings.Replace(m.From, ">", topic, 1))
		if err != nil {
			return lacks, err
		}
		if trace.mappedTo() != strings.Replace(m.To, ">", topic, 1) {
			lacks = append(lacks, fmt.Sprintf("the mapping %q: %q", m.From, m.To))
		}
	}
	return lacks, nil
}

// checkLimits refuses a stream that drops its oldest messages by itself.
func checkLimits(c js.StreamConfig) error {
	if c.MaxAge > 0 || c.MaxMsgsPerSubject > 0 || c.Discard == js.DiscardOld && (c.MaxBytes > 0 || c.MaxMsgs > 0) {
		return fmt.Errorf("the stream %s has a limit that would delete a part of the game: remove it, and bound the log with --keep-logs", c.Name)
	}
	return nil
}

func checkSync(ctx context.Context, o *Options) (missing error) {
	if len(o.Monitors) == 0 {
		o.Logger.Warn(`could not check that the servers have "sync_interval: always", without which a power cut can lose acknowledged inputs: name their monitoring addresses with --nats-monitor`)
	}
	for _, monitor := range o.Monitors {
		u, _ := url.Parse(monitor) // Options.check has tried it
		if always, err := syncsAlways(ctx, u); err != nil {
			o.Logger.Warn("could not check a server's sync setting", "monitor", u.Host, "error", err)
		} else if !always {
			missing = errors.Join(missing, fmt.Errorf(`the server monitored at %s lacks "sync_interval: always", so a power cut could lose acknowledged inputs (--no-sync accepts that)`, u.Host))
		}
	}
	return missing
}

func syncsAlways(ctx context.Context, monitor *url.URL) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, monitor.JoinPath("varz").String(), nil)
	if err != nil {
		return false, errBadMonitor
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, errors.Unwrap(err) // without the URL
	}
	defer response.Body.Close()
	var varz struct {
		JetStream struct {
			Config *struct {
				SyncAlways bool `json:"sync_always"`
			}
		}
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxVarz)).Decode(&varz) != nil || varz.JetStream.Config == nil {
		return false, fmt.Errorf("its answer (%s) is not that of a server with JetStream", response.Status)
	}
	return varz.JetStream.Config.SyncAlways, nil
}

var errBadMonitor = errors.New("a monitoring address is not of the form http://HOST:PORT")

func (o *Options) check() error {
	for _, monitor := range o.Monitors {
		if u, err := url.Parse(monitor); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
			return errBadMonitor
		}
	}
	switch {
	case o.Replicas < 0 || o.Replicas > 5:
		return fmt.Errorf("a cluster keeps from 1 to 5 replicas, not %d", o.Replicas)
	case o.Lease != 0 && o.Lease < minLease:
		return fmt.Errorf("a lease of %v is too short: the least is %v", o.Lease, minLease)
	}
	return nil
}
