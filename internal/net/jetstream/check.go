package jetstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/internal/net/protocol"
)

// maxVarz is how much of a monitor's answer is read.
const maxVarz = 16 << 20

// checkServers refuses servers that lack what [Config] gives them. What it cannot check, it warns of.
func checkServers(ctx context.Context, all servers, subjects protocol.Subjects, o *Options) error {
	var missing []error
	for _, u := range all.urls {
		lacks, err := checkServer(servers{[]*url.URL{u}, all.login}, subjects)
		if err != nil {
			o.Logger.Warn("could not check a server's subject mappings", "server", u.Host, "error", err)
		}
		for _, what := range lacks {
			missing = append(missing, fmt.Errorf("the server at %s lacks %s", u.Host, what))
		}
	}
	if !o.NoSync {
		missing = append(missing, checkSync(ctx, o))
	}
	if err := errors.Join(missing...); err != nil {
		return fmt.Errorf("%w\nadd the lines that \"reprise nats-config %s\" prints to each server's configuration, and restart it", err, subjects)
	}
	return nil
}

func checkServer(server servers, subjects protocol.Subjects) (lacks []string, err error) {
	conn, err := server.dial("check", natsgo.NoReconnect())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if enabled, _ := conn.ConnectedServerJetStream(); !enabled {
		lacks = append(lacks, "JetStream")
	}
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
