package gateway_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/state"
)

func TestRequestIsAnsweredAndPublished(t *testing.T) {
	g := hosttest.Start(t)
	c := g.Owner(t)
	next := c.Listen("app.>")
	to := state.IDFor("box").String()

	reply := c.Ask("app.test.echo", `{ "a": 1.50 }`, "reprise-kind", "query", "REPRISE-TO", strings.ToUpper(to))
	assert.Equal(t, `{ "a": 1.50 }`, string(reply.Data))
	assert.Equal(t, natsgo.Header{"Reprise-Seq": {"1"}}, reply.Header)

	query, answer := next(), next()
	assert.Equal(t, "app.test.echo", query.Subject)
	assert.Empty(t, query.Reply)
	assert.Equal(t, natsgo.Header{
		"Reprise-Seq": {"1"}, "Reprise-Kind": {"query"}, "Reprise-Cause": {"0"}, "Reprise-Source": {"owner"}, "Reprise-To": {to},
	}, query.Header)
	assert.Equal(t, natsgo.Header{
		"Reprise-Seq": {"2"}, "Reprise-Kind": {"answer"}, "Reprise-Cause": {"1"}, "Reprise-Source": {"host"},
	}, answer.Header)
}

func TestBadMessageGetsItsCodeAndTheNextWorks(t *testing.T) {
	g := hosttest.Start(t)
	c := g.Owner(t)
	for name, bad := range map[string]struct {
		subject, payload string
		headers          []string
		code             int
		text             string
	}{
		"no verb":        {"app.test", "", nil, 400, "app.DOMAIN.VERB"},
		"three tokens":   {"app.a.b.c", "", nil, 400, `"b.c"`},
		"wildcard":       {"app.*.echo", "", nil, 400, `"*"`},
		"full wildcard":  {"app.test.>", "", nil, 400, `">"`},
		"not ASCII":      {"app.menü.open", "", nil, 400, "menü"},
		"long name":      {"app.test." + strings.Repeat("x", 5000), "", nil, 400, "1 to 64"},
		"not JSON":       {"app.test.echo", "{", nil, 400, "not JSON"},
		"too large":      {"app.test.echo", strings.Repeat(" ", 3<<20), nil, 413, "limit is 1000000"},
		"unknown kind":   {"app.test.echo", "", []string{"Reprise-Kind", "wish"}, 400, `"wish"`},
		"bad address":    {"app.test.echo", "", []string{"Reprise-To", "box"}, 400, "SaveID"},
		"two ids":        {"app.test.echo", "", []string{"Nats-Msg-Id", "a", "nats-msg-id", "b"}, 400, "more than once"},
		"long id":        {"app.test.echo", "", []string{"Nats-Msg-Id", strings.Repeat("x", 257)}, 400, "limit is 256"},
		"poll":           {g.Subjects.Feed(), `{"from": -1}`, nil, 400, "a poll is"},
		"batch's source": {g.Subjects.Batch(), "", []string{"Reprise-Source", "host"}, 400, "client:NAME"},
		"batch's bytes":  {g.Subjects.Batch(), "nonsense", []string{"Reprise-Source", "client:a"}, 400, "checksum"},
	} {
		reply := c.Ask(bad.subject, bad.payload, bad.headers...)
		assert.Equal(t, bad.code, hosttest.Code(reply), name)
		assert.Contains(t, reply.Header.Get(protocol.HeaderError), bad.text, name)
		assert.Empty(t, reply.Header.Get(protocol.HeaderSeq), name)
	}
	assert.Equal(t, "1", c.Ask("app.test.echo", "").Header.Get(protocol.HeaderSeq))
}

func TestRefusalCannotAddHeaders(t *testing.T) {
	c := hosttest.Start(t).Owner(t)
	next := c.Listen("app.>")
	reply := c.Ask("app.test.refuse", `"no\r\nReprise-Seq: 99\r\n\r\n"`)
	for _, msg := range []*natsgo.Msg{reply, next()} {
		assert.Equal(t, &bus.Error{Code: 409, Text: "no  Reprise-Seq: 99"}, protocol.ErrorOf(msg))
		assert.Equal(t, []string{"1"}, msg.Header.Values(protocol.HeaderSeq))
	}
	c.Ask("app.test.fine", "")
	assert.Nil(t, protocol.ErrorOf(next()), "the error stays with its own message")
}

func TestRefusalWithoutReplySubjectIsCounted(t *testing.T) {
	g := hosttest.Start(t)
	c := g.Owner(t)
	require.NoError(t, c.Publish("app.a.b.c", nil))
	c.Ask("app.test.fine", "")
	assert.EqualValues(t, 1, g.Gateway().Refused())
}

func TestEveryMessageIsPublishedOnceInLogOrder(t *testing.T) {
	const publishers, each = 4, 2500
	g := hosttest.Start(t)
	next := g.Owner(t).Listen("app.>")
	var sending sync.WaitGroup
	for p := range publishers {
		c := g.Owner(t)
		sending.Go(func() {
			for i := range each {
				assert.NoError(t, c.Publish(fmt.Sprintf("app.p%d.v%d", p, i%7), strconv.AppendInt(nil, int64(i), 10)))
			}
		})
	}
	sending.Wait()

	counts := map[string]int{}
	for seq := 1; seq <= publishers*each; seq++ {
		msg := next()
		publisher := strings.Split(msg.Subject, ".")[1]
		require.Equal(t, strconv.Itoa(seq), msg.Header.Get(protocol.HeaderSeq))
		require.Equal(t, strconv.Itoa(counts[publisher]), string(msg.Data))
		counts[publisher]++
	}
	g.Owner(t).Ask("app.test.last", "")
	assert.Equal(t, "app.test.last", next().Subject)
}

func TestNobodyReachesSubscribersUnlogged(t *testing.T) {
	g := hosttest.Start(t)
	next := g.Owner(t).Listen("app.>")
	c := g.Owner(t)

	s := g.Subjects
	for _, subject := range []string{s.Out() + "a.b", s.Started(), s.Public() + "a.b", s.PlayerEvents("ann") + "a.b", s.PlayerIn("ann") + "a.b"} {
		require.NoError(t, c.Publish(subject, nil))
		c.Denied(subject)
	}
	// Nor can the host be made to, by naming such a subject for the reply.
	for _, reply := range []string{"app.a.b", s.Out() + "a.b", s.Started()} {
		require.NoError(t, c.PublishRequest("app.test.echo", reply, nil))
		require.NoError(t, c.PublishRequest(s.Status(), reply, nil))
	}
	require.NoError(t, c.PublishMsg(&natsgo.Msg{Subject: "other", Header: natsgo.Header{"Nats-Trace-Dest": {"app.a.b"}}}))
	c.Denied("a trace")
	c.Ask(s.Status(), "")
	c.Ask("app.test.forged", "", "Reprise-Seq", "77", "Reprise-Cause", "5", "Reprise-Source", "host", "Other", "x")

	msg := next()
	assert.Equal(t, "app.test.forged", msg.Subject)
	assert.Equal(t, natsgo.Header{"Reprise-Seq": {"1"}, "Reprise-Kind": {"event"}, "Reprise-Cause": {"0"}, "Reprise-Source": {"owner"}}, msg.Header)
	assert.EqualValues(t, 6, g.Gateway().Refused())
}

func TestOwnerCannotListenInTheHostsPlace(t *testing.T) {
	g := hosttest.Start(t)
	c := g.Owner(t)
	everything := c.Listen(">")
	require.NoError(t, c.Publish("app.test.one", nil))
	assert.Equal(t, "1", everything().Header.Get(protocol.HeaderSeq), "the input is heard only as the host publishes it")
}

func TestStatusIsNotLogged(t *testing.T) {
	g := hosttest.Start(t)
	assert.JSONEq(t, `{"seq": 0}`, string(g.Owner(t).Ask(g.Subjects.Status(), "").Data))
	assert.Zero(t, g.Seq())
}

func TestNamespaceNames(t *testing.T) {
	for _, bad := range []string{"_reprise", "_INBOX", "a.b", "*", "Main Menu", "$SYS"} {
		_, err := protocol.SubjectsOf(bad)
		assert.Error(t, err, bad)
	}
	for _, s := range []protocol.Subjects{"app", "match-7"} {
		game, name := protocol.ParseUser(s.User("ann"))
		assert.Equal(t, s, game)
		assert.Equal(t, "ann", name)
	}
}
