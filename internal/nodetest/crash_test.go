package nodetest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

func buildLedger(t *testing.T) processtest.Binary {
	return processtest.Build(t, "internal/testkit/ledgertest/ledger")
}

// load keeps a game busy with entries and saves, as plain NATS requests, until its node dies.
type load struct {
	acked, saved atomic.Int64 // entries acknowledged, and those before the last acknowledged save
}

func (l *load) run(ctx context.Context, url string, from int) {
	conn, err := natsgo.Connect(url, natsgo.NoReconnect())
	if err != nil {
		return
	}
	defer conn.Close()
	ask := func(subject, payload string) bool {
		reply, err := conn.RequestWithContext(ctx, subject, []byte(payload))
		return err == nil && reply.Header.Get("Nats-Service-Error") == ""
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		for before := l.acked.Load(); ask("app.save.write", `{"slot":"busy"}`); before = l.acked.Load() {
			l.saved.Store(before)
		}
	})
	for n := from + 1; ask("app.ledger.add", fmt.Sprintf(`{"by":"test","n":%d}`, n)); n++ {
		l.acked.Store(int64(n))
	}
}

// requireWhole checks that a slot's global and scene counters agree, and returns them.
func requireWhole(t *testing.T, dir, name string) int {
	t.Helper()
	slot, err := savestore.New(dir).Read(name)
	if errors.Is(err, os.ErrNotExist) {
		return 0
	}
	require.NoError(t, err)
	var book ledgertest.Book
	var page ledgertest.Page
	for _, r := range slot.Records {
		if target := map[string]any{"book": &book, "page": &page}[r.Type]; target != nil {
			require.NoError(t, state.Decode(r.State, target))
		}
	}
	require.Equal(t, book.Entries, page.Entries)
	return book.Entries
}

func TestKillsLoseNoAcknowledgedInputAndTearNoSlot(t *testing.T) {
	binary, dir, random := buildLedger(t), t.TempDir(), rand.New(rand.NewPCG(1, 1))
	var l load
	for round := range rounds(20, 1000) {
		if random.IntN(4) == 0 { // during recovery
			starting := binary.Start(t, "run", "--dir", dir)
			time.Sleep(time.Duration(random.IntN(25_000)) * time.Microsecond)
			starting.Kill()
		}
		node := binary.StartNode(t, dir)
		c := connect(t, dir)
		b := book(t, c)
		c.Close()
		require.Zero(t, b.Faults)
		require.Equal(t, b.Entries, b.OnPage)
		require.GreaterOrEqual(t, b.Entries, int(l.acked.Load()))

		var wg sync.WaitGroup
		ctx, stop := context.WithCancel(t.Context())
		wg.Go(func() { l.run(ctx, node.URL, b.Entries) })
		if round == 0 { // so that there is a slot to tear, however slow the machine
			node.Await("a save is acknowledged", func() bool { return l.saved.Load() > 0 })
		}
		time.Sleep(time.Duration(random.IntN(60_000)) * time.Microsecond)
		if random.IntN(4) == 0 { // during quit
			node.Signal(syscall.SIGTERM)
			time.Sleep(time.Duration(random.IntN(8000)) * time.Microsecond)
		}
		node.Kill()
		time.AfterFunc(time.Second, stop) // Wine does not always tell of the end of a killed process's connection
		wg.Wait()
		require.GreaterOrEqual(t, requireWhole(t, dir, "busy"), int(l.saved.Load()))
		requireWhole(t, dir, "auto")
	}
	require.Positive(t, l.saved.Load())
	verifyAll(t, dir)
	t.Logf("%d entries acknowledged in %d sessions", l.acked.Load(), len(sessions(t, dir)))
}

func TestKillingAnyOfThreeProcessesLosesAndDoublesNothing(t *testing.T) {
	binary, dir, random := buildLedger(t), t.TempDir(), rand.New(rand.NewPCG(2, 2))
	host := binary.StartNode(t, dir)
	guest := binary.Start(t, "join", "auditor", "--dir", dir)
	c := connect(t, dir)
	host.Await("the guest has joined", func() bool { _, err := ledgertest.GetAudit.Call(patient(t), c, bus.None{}); return err == nil })
	clerk := binary.Start(t, "clerk", dir)

	acked := map[string]int{}
	killClerk := func() {
		if lines := strings.Fields(clerk.Kill().Stdout); len(lines) > 0 {
			acked[strconv.Itoa(clerk.PID())], _ = strconv.Atoi(lines[len(lines)-1])
		}
	}
	for round := range rounds(9, 90) {
		time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
		switch round % 3 {
		case 0:
			require.Equal(t, -1, guest.Kill().Code, guest.Stderr())
			guest = binary.Start(t, "join", "auditor", "--dir", dir)
		case 1:
			killClerk()
			clerk = binary.Start(t, "clerk", dir)
			clerk.AwaitOutput("\n")
		case 2:
			guest.AwaitOutput("joined the game") // one that finds no host at its start gives up
			host.Kill()
			host = binary.StartNode(t, dir)
		}
	}
	killClerk()
	host.Await("the guest has caught up", func() bool { b := book(t, c); return b.Noted == b.Entries || b.Faults > 0 })
	entries := requireBalanced(t, c)
	last := book(t, c).Last
	require.NotEmpty(t, acked)
	for name, n := range acked {
		require.GreaterOrEqual(t, last[name], n)
	}
	host.Quit()
	assert.Zero(t, guest.Wait().Code, guest.Stderr())
	verifyAll(t, dir)
	t.Logf("%d entries", entries)
}

func TestACrashedGameGoesOnUnderOtherRules(t *testing.T) {
	binary, dir := buildLedger(t), t.TempDir()
	node := binary.StartNode(t, dir)
	c := connect(t, dir)
	add(t, c, 4)
	call(t, c, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "back"})
	add(t, c, 6)
	node.Kill()
	crashed, err := os.ReadFile(sessions(t, dir)[0])
	require.NoError(t, err)

	binary.Env = []string{"LEDGER_VERSION=1.1"}
	node = binary.StartNode(t, dir)
	assert.Contains(t, node.Stderr(), "this is another build")
	add(t, c, 1)
	b := book(t, c)
	assert.Equal(t, [4]int{11, 10 + 2, 7, 0}, [4]int{b.Entries, b.Worth, b.OnPage, b.Faults}, "history keeps the old rules")
	node.Quit()
	binary.Succeed(t, "replay", "verify", dir)
	after, err := os.ReadFile(sessions(t, dir)[0])
	require.NoError(t, err)
	assert.Equal(t, crashed, after, "the old log is untouched")
}

func TestOtherRulesGetTheInputsSinceTheLastRecoveryPoint(t *testing.T) {
	binary, dir := buildLedger(t), t.TempDir()
	node := binary.StartNode(t, dir)
	c := connect(t, dir)
	const senders = 3000 // a book this large soon outruns the budget for recovery points
	for i := range senders {
		require.NoError(t, client.Send(c, ledgertest.Add, ledgertest.Entry{By: fmt.Sprint("sender-", i), N: 1}))
	}
	require.NoError(t, c.Flush(patient(t)))
	node.Kill()

	binary.Env = []string{"LEDGER_VERSION=1.1"}
	binary.StartNode(t, dir).Kill() // a recovered game survives a crash of its own
	binary.StartNode(t, dir)
	b := book(t, c)
	assert.Equal(t, [3]int{senders, senders, 0}, [3]int{b.Entries, b.OnPage, b.Faults})
	assert.Greater(t, b.Worth, senders, "no input was applied under the new rules")
	assert.Less(t, b.Worth, 2*senders, "recorded history was rewritten")
}

func TestANewGameAfterACrashFirstSavesTheCrashedOne(t *testing.T) {
	binary, dir := buildLedger(t), t.TempDir()
	node := binary.StartNode(t, dir)
	guest := binary.Start(t, "join", "auditor", "--dir", dir)
	c := connect(t, dir)
	node.Await("the guest has joined", func() bool { _, err := ledgertest.GetAudit.Call(patient(t), c, bus.None{}); return err == nil })
	add(t, c, 3)
	guest.Kill()
	node.Kill()
	binary.StartNode(t, dir, "--new").Quit()
	assert.Equal(t, 0, requireWhole(t, dir, "auto"))
	assert.Equal(t, 3, requireWhole(t, dir, "auto-1"))
}

func TestAnInputThatKillsTheProcessIsKeptAndNotRunIntoAgain(t *testing.T) {
	binary, dir := buildLedger(t), t.TempDir()
	node := binary.StartNode(t, dir)
	c := connect(t, dir)
	add(t, c, 2)
	conn, err := natsgo.Connect(node.URL, natsgo.NoReconnect())
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.Publish("app.ledger.die", nil))
	require.Equal(t, 7, node.Wait().Code)

	crash, err := logfile.Unfinished(sessions(t, dir)[0])
	require.NoError(t, err)
	require.NotNil(t, crash)
	assert.Equal(t, state.IDFor("book"), crash.Running)
	assert.Equal(t, 7, binary.Run(t, "replay", "verify", "--crash", dir).Code, "replay reproduces it")

	node = binary.StartNode(t, dir)
	assert.Contains(t, node.Stderr(), "ledger.die")
	assert.Equal(t, 2, book(t, c).Entries)
}

// untilItStays restarts a node each time that the game's code ends it.
func untilItStays(t *testing.T, binary processtest.Binary, dir string, first *processtest.Process) *processtest.Process {
	require.Equal(t, 7, first.Wait().Code)
	for range 2 { // os.Exit leaves no evidence but that it happens again and again
		require.Equal(t, 7, binary.Start(t, "run", "--dir", dir).Wait().Code)
	}
	return binary.StartNode(t, dir)
}

func TestAKillerThatAClientResendsIsShutOut(t *testing.T) {
	binary, dir := buildLedger(t), t.TempDir()
	node := binary.StartNode(t, dir)
	c := connect(t, dir)
	refused := make(chan error, 1)
	go func() { refused <- ledgertest.Die.Call(context.Background(), c, bus.None{}) }()
	untilItStays(t, binary, dir, node)
	require.ErrorContains(t, <-refused, "twice killed the process")
	add(t, c, 1)
}

func TestAComponentWhoseTimerKillsTheProcessIsQuarantined(t *testing.T) {
	binary, dir := buildLedger(t), t.TempDir()
	node := binary.StartNode(t, dir)
	c := connect(t, dir)
	add(t, c, 2)
	call(t, c, ledgertest.Fuse, bus.None{})
	node = untilItStays(t, binary, dir, node)
	node.AwaitOutput("died in its code twice")
	assert.Equal(t, 2, book(t, c).Entries)
	node.Quit()
}

func TestAStuckHandlerIsNamed(t *testing.T) {
	t.Parallel()
	binary, dir := buildLedger(t), t.TempDir()
	node := binary.StartNode(t, dir)
	url, err := reprise.URL(dir)
	require.NoError(t, err)
	conn, err := natsgo.Connect(url, natsgo.NoReconnect())
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.Publish("app.ledger.hang", nil))
	node.AwaitOutput("a handler is stuck")
	assert.Regexp(t, `handler=\S*ledgertest.\(\*Book\).hang component=`+state.IDFor("book").String(), node.Stderr())
	assert.Contains(t, binary.Run(t, "status", "--dir", dir).Stderr, "(*Book).hang")
}
