//go:build unix

package nodetest

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/testkit/hazardtest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

// freezeFor is longer than the watchdog's patience.
const freezeFor = 7 * time.Second

func freeze(process *processtest.Process) {
	process.Signal(syscall.SIGSTOP)
	time.Sleep(freezeFor)
	process.Signal(syscall.SIGCONT)
}

func TestGameTimeStandsStillWhileTheHostIsFrozen(t *testing.T) {
	t.Parallel()
	binary, dir, began := buildLedger(t), t.TempDir(), time.Now()
	node := binary.StartNode(t, dir)
	join(t, dir)
	c := connect(t, dir)
	freeze(node)
	status, err := lifecycle.GetStatus.Call(patient(t), c, bus.None{})
	require.NoError(t, err)
	assert.Less(t, status.GameTime, (time.Since(began) - freezeFor + time.Second).Seconds())

	beats := audit(t, c).Beats
	eventually(t, "the guest's timer goes on", func() bool { return audit(t, c).Beats > beats })
	node.Quit()
	assert.Greater(t, newestLog(t, dir).Info().End, freezeFor-time.Second, "real time has gone on")
	verifyAll(t, dir)
}

func TestNoDeadlineRunsOutWhileTheHostIsFrozen(t *testing.T) {
	t.Parallel()
	const deadline = 6 * time.Second
	e := newExpedition(t, "HAZARD_DEADLINE="+deadline.String())
	e.holdSlowCode()
	e.enter()
	_, refusal := e.ask("lifecycle.join", `{"process":"sleeper","handles":[{"topic":"hud.get","kind":"query"}]}`)
	require.Empty(t, refusal)

	conn, began := e.dial(), time.Now()
	replies, err := conn.SubscribeSync(conn.NewInbox())
	require.NoError(t, err)
	require.NoError(t, conn.PublishRequest("app.hud.get", replies.Subject, nil))
	require.NoError(t, conn.PublishRequest("app.save.write", replies.Subject, []byte(`{"slot":"one"}`)))
	require.NoError(t, conn.Publish("app."+hazardtest.InTask.Topic(), []byte(quoted(hazardtest.Slow))))
	e.awaitFate(hazardtest.Slow)
	freeze(e.node)

	earliest, ended := deadline+freezeFor-time.Second, 0
	eventually(t, "every deadline has run out", func() bool {
		pending, _, _ := replies.Pending()
		if ended = pending + len(e.crew().Results); ended > 0 {
			require.Greater(t, time.Since(began), earliest)
		}
		time.Sleep(100 * time.Millisecond)
		return ended == 3
	})
	assert.Contains(t, e.crew().Results[hazardtest.Slow], "missed its deadline")
}

func TestAFrozenHandlerIsNotStuck(t *testing.T) {
	t.Parallel()
	e := newExpedition(t)
	e.holdSlowCode()
	e.enter()
	began := time.Now()
	e.post(hazardtest.Now.Topic(), quoted(hazardtest.Slow))
	e.awaitFate(hazardtest.Slow)
	freeze(e.node)
	e.node.Await("the watchdog has spoken", func() bool { return strings.Contains(e.node.Stderr(), "a handler is stuck") })
	assert.Greater(t, time.Since(began), freezeFor+3*time.Second)
}
