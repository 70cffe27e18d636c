package jetstream

import (
	"encoding/json"
	"slices"
	"strconv"

	natsgo "github.com/nats-io/nats.go"
)

// tracer asks a server where a message would go, without sending it to anybody.
// It serves one goroutine.
type tracer struct {
	conn    *natsgo.Conn
	inbox   string
	reports *natsgo.Subscription
	count   int
}

// trace is a server's report of a message's way through it.
type trace struct{ Events []traceEvent }

type traceEvent struct {
	Type  string // "in" for its arrival, "sm" for a mapping, and others for where it went
	Kind  int    // of the connection that it arrived on; 0 is a client's
	To    string
	Error string
}

func newTracer(conn *natsgo.Conn) (*tracer, error) {
	t := &tracer{conn: conn, inbox: conn.NewInbox() + "."}
	var err error
	t.reports, err = conn.SubscribeSync(t.inbox + "*")
	return t, err
}

// trace returns the report of the server that the connection is to. Every other
// one on the message's way reports too, and perhaps sooner.
func (t *tracer) trace(subject string) (trace, error) {
	t.count++
	inbox := t.inbox + strconv.Itoa(t.count)
	if err := t.conn.PublishMsg(&natsgo.Msg{Subject: subject, Header: natsgo.Header{"Nats-Trace-Dest": {inbox}, "Nats-Trace-Only": {"true"}}}); err != nil {
		return trace{}, err
	}
	for {
		msg, err := t.reports.NextMsg(requestTimeout)
		if err != nil {
			return trace{}, err
		}
		var report trace
		if msg.Subject == inbox && json.Unmarshal(msg.Data, &report) == nil && len(report.Events) > 0 && report.Events[0].Kind == 0 {
			return report, nil
		}
	}
}

func (t trace) mappedTo() string {
	for _, e := range t.Events {
		if e.Type == "sm" {
			return e.To
		}
	}
	return ""
}

// unheard reports whether the message got to the first server, and no further.
func (t trace) unheard() bool {
	return !slices.ContainsFunc(t.Events, func(e traceEvent) bool {
		return e.Type != "in" && e.Type != "sm" || e.Error != ""
	})
}
