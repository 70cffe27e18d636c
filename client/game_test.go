package client_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var (
	Count   = bus.NewCommand[int]("counter", "count", bus.ForPlayers) // refused unless it is the next number
	Nudge   = bus.NewEvent[int]("counter", "nudge", bus.Open)
	Counted = bus.NewEvent[int]("counter", "counted")
	Get     = bus.NewQuery[bus.None, int]("counter", "get", bus.ForPlayers)
	Repeat  = bus.NewQuery[int, string]("counter", "repeat")
	Await   = bus.NewCommand[bus.None]("counter", "await") // replies at the next count
	Move    = bus.NewCommand[motion]("arena", "move")
	Moved   = bus.NewEvent[motion]("arena", "moved")
)

type motion struct {
	Entity  string  `json:"entity"`
	X       float64 `json:"x"`
	Y       float64 `json:"y"`
	Heading float64 `json:"heading"`
	Speed   float64 `json:"speed"`
	State   string  `json:"state"`
}

// counter notices any input that is lost, doubled or out of order.
type counter struct {
	N       int
	Waiting lifecycle.Pending
}

func (c *counter) count(ctx *lifecycle.Context, n int) error {
	if n != c.N+1 {
		return fmt.Errorf("got %d after %d", n, c.N)
	}
	c.N = n
	Counted.Raise(ctx, n)
	ctx.Reply(c.Waiting, n, nil)
	return nil
}

var game = &lifecycle.Game{
	Name:            "counter",
	BarrierDeadline: time.Hour,
	Types: []lifecycle.Type{lifecycle.Define[counter]("counter",
		lifecycle.Handle(Count, (*counter).count),
		lifecycle.On(Nudge, (*counter).count),
		lifecycle.Answer(Get, func(c *counter, _ *lifecycle.Context, _ bus.None) (int, error) { return c.N, nil }),
		lifecycle.Answer(Repeat, func(_ *counter, _ *lifecycle.Context, n int) (string, error) { return strings.Repeat("x", n), nil }),
		lifecycle.Handle(Await, func(c *counter, ctx *lifecycle.Context, _ bus.None) error {
			c.Waiting = ctx.Defer()
			return nil
		}),
		lifecycle.Handle(Move, func(_ *counter, ctx *lifecycle.Context, m motion) error {
			Moved.Raise(ctx, m)
			return nil
		}),
		lifecycle.Raises(Counted, Moved),
	)},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("counter"), &counter{})
		return nil
	},
}

var quiet = slog.New(slog.DiscardHandler)

// hostDirVariable makes the test binary a host, for a test to kill.
// Each of the others changes how that host starts, if it is set.
const (
	hostDirVariable = "REPRISE_TEST_HOST_DIR"
	keepOneVariable = "REPRISE_TEST_KEEP_ONE_LOG"
	newGameVariable = "REPRISE_TEST_NEW_GAME"
	versionVariable = "REPRISE_TEST_VERSION"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(hostDirVariable); dir != "" {
		o := reprise.Options{Dir: dir, Logger: quiet, New: os.Getenv(newGameVariable) != ""}
		game.Version = os.Getenv(versionVariable)
		if os.Getenv(keepOneVariable) != "" {
			o.Retention.Sessions = 1
		}
		node, err := reprise.Open(game, o)
		if err == nil {
			err = node.Wait()
		}
		panic(errors.Join(errors.New("the host has stopped"), err))
	}
	goleak.VerifyTestMain(m)
}

const patience = 2 * time.Minute

func within(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func open(t testing.TB, o reprise.Options) *reprise.Node {
	t.Helper()
	if o.Dir == "" {
		o.Dir = t.TempDir()
	}
	o.Logger = quiet
	node, err := reprise.Open(game, o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, node.Close()) })
	return node
}

func connect(t testing.TB, url string, o client.Options) *client.Client {
	t.Helper()
	c, err := client.Connect(url, o)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() }) // the test may have taken the host away
	return c
}

func countUp(t testing.TB, c *client.Client, first, last int) {
	for n := first; n <= last; n++ {
		if err := client.Send(c, Count, n); err != nil {
			t.Error(err)
			return
		}
	}
}

// requireCounts reads the counts from 1 to last, with none missing or repeated.
func requireCounts(ctx context.Context, t testing.TB, c *client.Client, last int) {
	t.Helper()
	want := 1
	for counted, err := range client.Subscribe(ctx, c, Counted, 1) {
		if err != nil || counted.Payload != want {
			t.Errorf("want the count %d, got %d, %v", want, counted.Payload, err)
			return
		}
		if want++; want > last {
			return
		}
	}
}
