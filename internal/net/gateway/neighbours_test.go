package gateway_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// These tests are about what one sender or reader may cost another.

var (
	statement = bus.NewQuery[int, string]("teller", "statement", bus.ForPlayers) // answers with that many bytes
	audit     = bus.NewCommand[bus.None]("teller", "audit", bus.ForPlayers)      // is slow
	closeDesk = bus.NewCommand[bus.None]("teller", "close")
	closed    = bus.NewEvent[bus.None]("teller", "closed", bus.ForPlayers) // its listener fails
)

type teller struct{}

// audits counts the slow commands, and makes them quick once it is hurried.
type audits struct {
	done    atomic.Int64
	hurried atomic.Bool
}

// openBranch opens the bank with a teller.
func openBranch(t *testing.T, o reprise.Options) (node, *audits) {
	a, game := new(audits), *bankGame
	game.BarrierDeadline = time.Hour
	game.Types = []lifecycle.Type{bankGame.Types[0], lifecycle.Define[teller]("teller",
		lifecycle.Answer(statement, func(_ *teller, _ *lifecycle.Context, n int) (string, error) { return strings.Repeat("x", n), nil }),
		lifecycle.Handle(audit, func(*teller, *lifecycle.Context, bus.None) error {
			if a.done.Add(1); !a.hurried.Load() {
				time.Sleep(2 * time.Millisecond)
			}
			return nil
		}),
		lifecycle.Handle(closeDesk, func(_ *teller, ctx *lifecycle.Context, _ bus.None) error {
			closed.Raise(ctx, bus.None{})
			return nil
		}),
		lifecycle.On(closed, func(*teller, *lifecycle.Context, bus.None) error { return errors.New("the safe's code is 1234") }),
		lifecycle.Raises(closed),
	)}
	game.Setup = func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("teller"), &teller{})
		return bankGame.Setup(ctx)
	}
	o.NoSync, o.Logger = true, slog.New(slog.DiscardHandler)
	n := openGame(t, &game, o)
	t.Cleanup(func() { a.hurried.Store(true) })
	return n, a
}

func TestOnePlayersLargeAnswersPushOutNobodysIDs(t *testing.T) {
	n, _ := openBranch(t, reprise.Options{})
	ann, bob, owner := n.player("ann"), n.player("bob"), n.owner()
	send := func() []natsgo.Header {
		return []natsgo.Header{
			ann.Ask(app.PlayerIn("ann")+"bank.deposit", "5", protocol.HeaderID, "a").Header,
			ann.Ask(app.PlayerIn("ann")+"bank.deposit", "-1", protocol.HeaderID, "b").Header,
			owner.Ask("app.bank.deposit", "5", protocol.HeaderID, "a").Header,
		}
	}
	first := send()
	large := func(i int) *natsgo.Msg {
		return bob.Ask(app.PlayerIn("bob")+"teller.statement", "150000", protocol.HeaderID, strconv.Itoa(i))
	}
	oldest := large(0)
	for i := range 170 {
		require.Zero(t, hosttest.Code(large(i+1)))
	}

	assert.Equal(t, first, send())
	assert.Equal(t, "5", string(ann.Ask(app.PlayerIn("ann")+"bank.balance", "").Data))
	assert.Equal(t, "5", string(owner.Ask("app.bank.balance", "").Data))
	again := large(0)
	assert.Equal(t, 410, hosttest.Code(again), "its own reply is gone, and it is told so")
	assert.Equal(t, oldest.Header.Get(protocol.HeaderSeq), again.Header.Get(protocol.HeaderSeq))
}

func TestPlayerWithinItsRateLosesNothingWhileTheHostStalls(t *testing.T) {
	const inputs = 100
	n, _ := openBranch(t, reprise.Options{PlayerRate: 100, PlayerBurst: 30})
	ann := n.player("ann")
	require.NoError(t, n.View(func(*lifecycle.Context) {
		for range inputs {
			assert.NoError(t, ann.Publish(app.PlayerIn("ann")+"bank.deposit", []byte("1")))
			assert.NoError(t, ann.FlushTimeout(hosttest.Timeout))
			time.Sleep(20 * time.Millisecond) // half its rate at most
		}
	}))
	time.Sleep(20 * time.Millisecond)
	assert.Equal(t, strconv.Itoa(inputs), string(ann.Ask(app.PlayerIn("ann")+"bank.balance", "").Data))
}

func TestGuestDoesNotQueueBehindAClientsSlowCommands(t *testing.T) {
	const commands = 45_000
	n, audits := openBranch(t, reprise.Options{})
	guest, err := reprise.Join(&lifecycle.Game{Name: "guard"}, reprise.GuestOptions{URL: n.URL()})
	require.NoError(t, err)
	c, err := client.Connect(n.URL(), client.Options{})
	require.NoError(t, err)

	var sending sync.WaitGroup
	sending.Go(func() {
		for range commands {
			assert.NoError(t, client.Send(c, audit, bus.None{}))
		}
	})
	require.Eventually(t, func() bool { return audits.done.Load() > 300 }, hosttest.Timeout, time.Millisecond)
	before := audits.done.Load()
	assert.NoError(t, lifecycle.WriteSave.Call(t.Context(), n, lifecycle.SaveRequest{Slot: "a"}))
	assert.Less(t, audits.done.Load()-before, int64(gateway.MaxBatchInputs), "the save has waited for a whole batch")

	audits.hurried.Store(true)
	sending.Wait()
	assert.NoError(t, errors.Join(c.Flush(t.Context()), c.Close(), guest.Close()))
	assert.EqualValues(t, commands, audits.done.Load())
}

func TestPlayerDoesNotQueueBehindAnothersSlowCommands(t *testing.T) {
	const commands = 4000
	n, audits := openBranch(t, reprise.Options{PlayerBurst: commands})
	ann, bob := n.player("ann"), n.player("bob")
	for range commands {
		require.NoError(t, bob.Publish(app.PlayerIn("bob")+"teller.audit", nil))
	}
	require.NoError(t, bob.FlushTimeout(hosttest.Timeout))
	assert.Zero(t, hosttest.Code(ann.Ask(app.PlayerIn("ann")+"bank.deposit", "1")))
	assert.Less(t, audits.done.Load(), int64(commands))
}

func TestPlayersSeeAnEventThatAListenerFailedOnButNotWhy(t *testing.T) {
	n, _ := openBranch(t, reprise.Options{})
	owner := n.owner()
	public, all := n.player("ann").Listen(app.Public()+"teller.closed"), owner.Listen("app.teller.closed")
	owner.Ask("app.teller.close", "")

	seen, logged := public(), all()
	assert.Contains(t, logged.Header.Get(protocol.HeaderError), "1234")
	assert.Equal(t, logged.Header.Get(protocol.HeaderSeq), seen.Header.Get(protocol.HeaderSeq))
	assert.Nil(t, protocol.ErrorOf(seen))
	assert.NotContains(t, fmt.Sprint(seen.Header), "1234")
}

func TestAbandonedPollsKeepNobodyOut(t *testing.T) {
	g := hosttest.Start(t)
	gone := g.Owner(t)
	for range 5000 {
		require.NoError(t, gone.PublishRequest(g.Subjects.Feed(), "nobody", []byte(`{"from": 1, "wait_ms": 30000}`)))
	}
	require.NoError(t, gone.FlushTimeout(hosttest.Timeout))
	gone.Close()

	c := g.Owner(t)
	assert.Zero(t, hosttest.Code(c.Ask(g.Subjects.Feed(), "{}")))
	next := c.Listen("reader")
	require.NoError(t, c.PublishRequest(g.Subjects.Feed(), "reader", []byte(`{"from": 1, "wait_ms": 30000}`)))
	c.Ask("app.test.plain", "")
	assert.Zero(t, hosttest.Code(next()))
}
