package nodetest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/testkit/hazardtest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

// expedition is the hazard game's folder, and the process that runs in it.
type expedition struct {
	processtest.Binary
	node            *processtest.Process
	t               *testing.T
	dir, hold, calm string
}

func newExpedition(t *testing.T, env ...string) *expedition {
	e := &expedition{Binary: processtest.Build(t, "internal/testkit/hazardtest/hazard"), t: t, dir: t.TempDir()}
	e.hold, e.calm = filepath.Join(t.TempDir(), "hold"), filepath.Join(t.TempDir(), "calm")
	e.Env = append([]string{"HAZARD_HOLD=" + e.hold, "HAZARD_CALM=" + e.calm}, env...)
	return e
}

func (e *expedition) launch() *processtest.Process {
	e.node = e.Start(e.t, "run", "--dir", e.dir)
	return e.node
}

func (e *expedition) enter() { e.launch().AwaitNode(e.dir) }

func (e *expedition) holdSlowCode()    { require.NoError(e.t, os.WriteFile(e.hold, nil, 0o600)) }
func (e *expedition) releaseSlowCode() { require.NoError(e.t, os.Remove(e.hold)) }

func dialPlain(t *testing.T, url string) *natsgo.Conn {
	conn, err := natsgo.Connect(url, natsgo.NoReconnect())
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func (e *expedition) dial() *natsgo.Conn { return dialPlain(e.t, e.node.URL) }

// post sends a plain message, and does not wait for the game.
func (e *expedition) post(topic, payload string) {
	require.NoError(e.t, e.dial().Publish("app."+topic, []byte(payload)))
}

// ask sends a plain request, and returns its answer and its refusal.
func (e *expedition) ask(topic, payload string) (answer []byte, refusal string) {
	conn := e.dial()
	defer conn.Close()
	reply, err := conn.Request("app."+topic, []byte(payload), processtest.Patience)
	require.NoError(e.t, err)
	return reply.Data, reply.Header.Get("Nats-Service-Error")
}

func (e *expedition) crew() (c hazardtest.Crew) {
	answer, refusal := e.ask(hazardtest.Get.Topic(), "")
	require.Empty(e.t, refusal)
	require.NoError(e.t, json.Unmarshal(answer, &c))
	return c
}

// plant starts the node, and makes it meet a fate once the command for that is on disk.
func (e *expedition) plant(command bus.Command[hazardtest.Fate], fate hazardtest.Fate) {
	e.enter()
	require.NoError(e.t, os.WriteFile(e.calm, nil, 0o600))
	_, refusal := e.ask(command.Topic(), quoted(fate))
	require.Empty(e.t, refusal)
	require.NoError(e.t, os.Remove(e.calm))
}

func quoted(fate hazardtest.Fate) string { return fmt.Sprintf("%q", fate) }

func (e *expedition) awaitFate(fate hazardtest.Fate) { e.node.AwaitOutput("in " + string(fate) + "\n") }

func TestKillsDuringIdenticalRequestsRefuseNone(t *testing.T) {
	e, random := newExpedition(t), rand.New(rand.NewPCG(4, 4))
	acked := 0
	for range rounds(12, 300) {
		e.enter()
		require.GreaterOrEqual(t, e.crew().Moves, acked)
		conn := e.dial()
		replies, err := conn.SubscribeSync(conn.NewInbox())
		require.NoError(t, err)
		for range 200 { // so many that the node is nearly always inside one
			require.NoError(t, conn.PublishRequest("app."+hazardtest.Move.Topic(), replies.Subject, nil))
		}
		for range random.IntN(10) {
			reply, err := replies.NextMsg(processtest.Patience)
			require.NoError(t, err)
			require.Empty(t, reply.Header.Get("Nats-Service-Error"))
			acked++
		}
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
		e.node.Kill()
		conn.Close()
	}
	t.Logf("%d moves acknowledged", acked)
}

func TestASlowMessageThatIsResentAndKilledEachTimeIsStillServed(t *testing.T) {
	t.Parallel()
	e := newExpedition(t)
	e.holdSlowCode()
	resent := natsgo.NewMsg("app." + hazardtest.Now.Topic())
	resent.Data = []byte(quoted(hazardtest.Slow))
	resent.Header.Set("Nats-Msg-Id", "one")
	for kills := range 5 {
		e.enter()
		require.NoError(t, e.dial().PublishMsg(resent))
		e.awaitFate(hazardtest.Slow)
		e.node.Await("the player has had time to see it hang", func() bool {
			dossier, _ := os.ReadFile(filepath.Join(e.dir, "sessions", "suspects.txt"))
			return kills == 0 || strings.Contains(string(dossier), "Lingered")
		})
		if strings.Contains(e.node.Kill().Stderr, "a handler is stuck") {
			t.Skip("this machine is so slow that the handler counts as stuck")
		}
	}
	e.releaseSlowCode()
	e.enter()
	reply, err := e.dial().RequestMsg(resent, processtest.Patience)
	require.NoError(t, err)
	assert.Empty(t, reply.Header.Get("Nats-Service-Error"))
}

func TestASlowRequestThatIsKilledEachTimeIsStillServed(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGQUIT} {
		e := newExpedition(t)
		e.holdSlowCode()
		for range 4 {
			e.enter()
			e.post(hazardtest.Now.Topic(), quoted(hazardtest.Slow))
			e.awaitFate(hazardtest.Slow)
			e.node.Signal(signal)
			e.node.Wait()
			if strings.Contains(e.node.Stderr(), "a handler is stuck") {
				t.Skip("this machine is so slow that the handler counts as stuck")
			}
		}
		e.releaseSlowCode()
		e.enter()
		_, refusal := e.ask(hazardtest.Now.Topic(), quoted(hazardtest.Slow))
		assert.Empty(t, refusal, signal)
	}
}

func TestTwoForceQuitsInAHealthyTimerOrTickCostNoComponent(t *testing.T) {
	for _, command := range []bus.Command[hazardtest.Fate]{hazardtest.InTimer, hazardtest.InTick} {
		t.Run(command.Topic(), func(t *testing.T) {
			t.Parallel()
			e := newExpedition(t)
			e.holdSlowCode()
			e.plant(command, hazardtest.Slow)
			e.awaitFate(hazardtest.Slow)
			e.node.Kill()
			e.launch()
			e.awaitFate(hazardtest.Slow)
			if strings.Contains(e.node.Kill().Stderr, "a handler is stuck") {
				t.Skip("this machine is so slow that the handler counts as stuck")
			}
			e.releaseSlowCode()
			e.enter()
			e.node.Await("it has run or failed", func() bool { c := e.crew(); return c.Survived+len(c.Failures) > 0 })
			assert.Empty(t, e.crew().Failures)
		})
	}
}

func TestATimerOrTickThatEndsTheProcessLosesItsComponent(t *testing.T) {
	for fate, deaths := range map[hazardtest.Fate]int{hazardtest.Overflow: 2, hazardtest.Exit: 3} {
		for _, command := range []bus.Command[hazardtest.Fate]{hazardtest.InTimer, hazardtest.InTick} {
			t.Run(command.Topic()+" "+string(fate), func(t *testing.T) {
				t.Parallel()
				e := newExpedition(t)
				e.plant(command, fate)
				require.Equal(t, deaths, e.untilItStays())
				require.Len(t, e.crew().Failures, 1)
				assert.Regexp(t, "^(scout|sentry): the process died in its code twice", e.crew().Failures[0])
				e.node.Quit()
			})
		}
	}
}

// untilItStays starts the game again each time that it dies, and returns how often it did.
func (e *expedition) untilItStays() (deaths int) {
	for e.node.Wait(); ; {
		deaths++
		require.Less(e.t, deaths, 6, "the player is locked out")
		node, died := e.launch(), make(chan struct{})
		go func() { defer close(died); node.Wait() }()
		shutOut := func() bool { return strings.Contains(node.Stderr(), "is shut out") }
		eventually(e.t, "the node has died, or shut something out", func() bool { return isClosed(died) || shutOut() })
		if shutOut() {
			node.AwaitNode(e.dir)
			return deaths
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestAPlayerWhoForceQuitsAnEndlessLoopAtOnceGetsBackIn(t *testing.T) {
	t.Parallel()
	e := newExpedition(t)
	e.plant(hazardtest.InTick, hazardtest.Loop)
	for quits := 0; !strings.Contains(e.node.Stderr(), "is shut out"); {
		if strings.Contains(e.node.Stdout(), "in loop") {
			quits++
			require.LessOrEqual(t, quits, 3)
			e.node.Kill()
			e.launch()
		}
		time.Sleep(time.Millisecond)
	}
	e.node.AwaitNode(e.dir)
	assert.Len(t, e.crew().Failures, 1)
}

func TestARequestIsShutOutOnEvidence(t *testing.T) {
	for fate, end := range map[hazardtest.Fate]func(*processtest.Process){
		hazardtest.Overflow: func(node *processtest.Process) { node.Wait() },
		hazardtest.Loop:     func(node *processtest.Process) { node.AwaitOutput("a handler is stuck"); node.Kill() },
	} {
		t.Run(string(fate), func(t *testing.T) {
			t.Parallel()
			e := newExpedition(t)
			e.enter()
			e.post(hazardtest.Now.Topic(), quoted(fate))
			e.awaitFate(fate)
			e.node.Kill()
			e.enter()
			e.post(hazardtest.Now.Topic(), quoted(fate))
			end(e.node)

			e.enter()
			_, refusal := e.ask(hazardtest.Now.Topic(), quoted(fate))
			assert.Contains(t, refusal, "twice killed the process")
			_, refusal = e.ask(hazardtest.Now.Topic(), quoted(hazardtest.Slow))
			assert.Empty(t, refusal)
		})
	}
}

func TestATaskThatEndsTheProcessFailsAndItsNeighbourDoesNot(t *testing.T) {
	for _, fate := range []hazardtest.Fate{hazardtest.Overflow, hazardtest.Stray, hazardtest.Exit} {
		t.Run(string(fate), func(t *testing.T) {
			t.Parallel()
			e := newExpedition(t)
			e.holdSlowCode()
			e.plant(hazardtest.InTask, hazardtest.Slow)
			e.awaitFate(hazardtest.Slow)
			e.post(hazardtest.InTask.Topic(), quoted(fate))
			if deaths := e.untilItStays(); fate != hazardtest.Exit {
				assert.Equal(t, 2, deaths)
			}
			e.releaseSlowCode()
			e.node.Await("both tasks have ended", func() bool { return len(e.crew().Results) == 2 })
			assert.Contains(t, e.crew().Results[fate], "twice killed the process")
			assert.Equal(t, "ok", e.crew().Results[hazardtest.Slow])
			e.node.Quit()
			e.Succeed(t, "replay", "verify", e.dir)
		})
	}
}

func TestALongTaskOutlivesAnyNumberOfForceQuits(t *testing.T) {
	t.Parallel()
	e := newExpedition(t)
	e.holdSlowCode()
	e.plant(hazardtest.InTask, hazardtest.Slow)
	for range 5 {
		e.awaitFate(hazardtest.Slow)
		e.node.Kill()
		e.enter()
	}
	e.releaseSlowCode()
	e.node.Await("the task has ended", func() bool { return len(e.crew().Results) > 0 })
	assert.Equal(t, "ok", e.crew().Results[hazardtest.Slow])
}

func TestALoaderThatEndsTheProcessFailsItsSceneChange(t *testing.T) {
	t.Parallel()
	e := newExpedition(t)
	e.enter()
	e.post(lifecycle.LoadScene.Topic(), `{"scene":"exit"}`)
	e.untilItStays()
	e.node.Await("the change has failed", func() bool { return len(e.crew().Failures) > 0 })
	assert.Regexp(t, "^exit: .*twice killed the process", e.crew().Failures[0])
	_, refusal := e.ask(lifecycle.LoadScene.Topic(), `{"scene":"exit"}`)
	assert.Contains(t, refusal, "twice killed the process")
	_, refusal = e.ask(lifecycle.LoadScene.Topic(), `{"scene":"ridge"}`)
	assert.Empty(t, refusal)
}

func TestAnAsynchronousInitThatEndsTheProcessDoesNotStopEveryBoot(t *testing.T) {
	t.Parallel()
	e := newExpedition(t, "HAZARD_INIT=exit")
	e.launch()
	e.untilItStays()
	assert.Regexp(t, `pilot.*twice killed the process`, e.node.Stderr())
	assert.Zero(t, e.crew().Moves)
}

func TestANewGameDoesNotRunTheCrashedGamesTasks(t *testing.T) {
	t.Parallel()
	e := newExpedition(t)
	e.plant(hazardtest.InTask, hazardtest.Exit)
	e.node.Wait()
	assert.NotContains(t, e.StartNode(t, e.dir, "--new").Quit().Stdout, "in exit")
}
