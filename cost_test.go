package reprise

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/session"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// A quarry has a map that is dug, a few carts that roll, and dust that is new on each tick.
type (
	quarry struct {
		Tiles []struct{ Rock, Depth, Ore uint8 }
	}
	cart struct{ X, Speed float64 }
	dust struct{ Grains []byte }
)

var (
	dig    = bus.NewCommand[int]("quarry", "dig")
	haul   = bus.NewCommand[[]byte]("quarry", "haul")
	rolled = bus.NewEvent[bus.None]("quarry", "rolled")

	theQuarry = state.IDFor("quarry")
)

func (c *cart) Tick(ctx *lifecycle.Context, dt time.Duration) error {
	c.X += float64(c.Speed * dt.Seconds())
	rolled.Raise(ctx, bus.None{})
	return nil
}

func (d *dust) Tick(ctx *lifecycle.Context, _ time.Duration) error {
	for i := range d.Grains {
		d.Grains[i] = byte(ctx.Rand().Uint32())
	}
	return nil
}

type quarrySize struct{ tiles, carts, dust int }

func (size quarrySize) game() *lifecycle.Game {
	return &lifecycle.Game{
		Name: "quarry", AutosaveEvery: -1,
		Types: []lifecycle.Type{lifecycle.Define[cart]("cart", lifecycle.Raises(rolled)), lifecycle.Define[dust]("dust"), lifecycle.Define[quarry]("quarry",
			lifecycle.Handle(haul, func(*quarry, *lifecycle.Context, []byte) error { return nil }),
			lifecycle.Handle(dig, func(q *quarry, _ *lifecycle.Context, at int) error { q.Tiles[at].Depth++; return nil }))},
		Setup: func(ctx *lifecycle.Context) error {
			q := &quarry{make([]struct{ Rock, Depth, Ore uint8 }, size.tiles)}
			for i := range q.Tiles {
				q.Tiles[i].Rock = uint8(ctx.Rand().IntN(4))
			}
			lifecycle.Register(ctx, theQuarry, q)
			lifecycle.Register(ctx, state.IDFor("dust"), &dust{make([]byte, size.dust)})
			for i := range size.carts {
				lifecycle.Register(ctx, state.IDFor(fmt.Sprint("cart ", i)), &cart{Speed: ctx.Rand().Float64()})
			}
			return nil
		},
	}
}

// shift is a quarry on a clock that moves only with its frames.
type shift struct {
	*Node
	t     *testing.T
	dir   string
	now   atomic.Int64
	syncs atomic.Int64 // of its logs
	most  atomic.Int64 // bytes that its folder of logs had at any of those
}

func (s *shift) Now() time.Duration                       { return time.Duration(s.now.Load()) }
func (s *shift) Attach(context.Context, bus.Caller) error { return nil }

type watchedDisk struct {
	logfile.RealDisk
	shift *shift
}

type watchedFile struct {
	logfile.File
	shift *shift
}

func (d watchedDisk) Open(path string, flag int) (logfile.File, error) {
	file, err := d.RealDisk.Open(path, flag)
	return watchedFile{file, d.shift}, err
}

func (f watchedFile) Sync() error {
	var total int64
	entries, err := os.ReadDir(filepath.Join(f.shift.dir, "sessions"))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
	}
	f.shift.syncs.Add(1)
	f.shift.most.Store(max(f.shift.most.Load(), total))
	return err
}

func startShift(t *testing.T, size quarrySize, o Options) *shift {
	return startShiftOf(t, size.game(), o)
}

func startShiftOf(t *testing.T, game *lifecycle.Game, o Options) *shift {
	s := &shift{t: t, dir: t.TempDir()}
	o.Dir, o.EngineTicks, o.Strict = s.dir, true, true
	o.Adapters, o.Logger, o.disk = append(o.Adapters, s), slog.New(slog.DiscardHandler), watchedDisk{shift: s}
	var err error
	s.Node, err = Open(game, o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

const frame = time.Second / 60

func (s *shift) play(d time.Duration) {
	for range d / frame {
		s.now.Add(int64(frame))
		require.NoError(s.t, s.Frame())
	}
}

// log opens all that has happened so far.
func (s *shift) log() *replay.Log {
	require.NoError(s.t, s.Sync())
	log, err := replay.Open(s.dir)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { log.Close() })
	return log
}

func (s *shift) requireVerifies(size quarrySize) {
	result, err := replay.Verify(s.t.Context(), size.game(), s.log(), replay.VerifyOptions{})
	require.NoError(s.t, err)
	require.True(s.t, result.OK, "%v", result.Divergence)
}

func TestDiggingALargeMapCostsWhatChangedAndIsBlamedExactly(t *testing.T) {
	for name, c := range map[string]struct {
		tiles     int
		everyStep bool
	}{"100 KB": {1 << 15, false}, "3 MB": {1 << 20, false}, "3 MB, every step": {1 << 20, true}} {
		t.Run(name, func(t *testing.T) {
			const digs = 20
			size := quarrySize{tiles: c.tiles, carts: 1}
			s := startShift(t, size, Options{Offline: true, CaptureEveryStep: c.everyStep})
			require.NoError(t, dig.Call(t.Context(), s, 0))
			before := s.log().Info()
			for i := range digs {
				s.play(time.Second / 4)
				require.NoError(t, dig.Call(t.Context(), s, 1+i%2*1000*i))
			}
			log := s.log()
			assert.Less(t, log.Info().Bytes-before.Bytes, int64(digs*1000), "a dig and 15 ticks")

			var seen []string
			for change, err := range log.Blame(t.Context(), replay.BlameOptions{ID: theQuarry, Field: ".Tiles[1].Depth", From: before.LastSeq + 1}) {
				require.NoError(t, err)
				assert.True(t, change.Exact && change.Subject == "app.quarry.dig", "%+v", change)
				seen = append(seen, string(change.To))
			}
			assert.Equal(t, []string{"1", "2", "3", "4", "5", "6", "7", "8", "9", "10"}, seen)
			s.requireVerifies(size)
		})
	}
}

// A keyframe only copies a list of tiles. A map or a web of pointers takes a hundred times as long.
func TestFewKeyframesStandInForCapturesOfScatteredState(t *testing.T) {
	type (
		link  struct{ Next *link }
		table struct{ Prices map[int]string }
		chain struct{ Links []*link }
	)
	const pieces, commands = 25_000, 50
	prices, links := map[int]string{}, []*link{nil}
	for i := range pieces {
		prices[i], links = "priceless", append(links, &link{links[i]})
	}
	for name, game := range map[string]*lifecycle.Game{
		"a map":    diggable(&table{prices}, func(c *table, i int) { c.Prices[i] = "sold" }),
		"pointers": diggable(&chain{links}, func(c *chain, i int) { c.Links[i+2].Next = nil }),
	} {
		t.Run(name, func(t *testing.T) {
			s := startShiftOf(t, game, Options{Offline: true})
			for i := range commands {
				require.NoError(t, dig.Call(t.Context(), s, i))
			}
			keyframes := s.log().Info().Keyframes
			assert.Greater(t, keyframes, 5, "the first commands are still blamed exactly")
			assert.Less(t, keyframes, commands/2)
		})
	}
}

func diggable[T any](value *T, change func(*T, int)) *lifecycle.Game {
	return &lifecycle.Game{
		Name:  "quarry",
		Types: []lifecycle.Type{lifecycle.Define[T]("quarry", lifecycle.Handle(dig, func(c *T, _ *lifecycle.Context, i int) error { change(c, i); return nil }))},
		Setup: func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, theQuarry, value); return nil },
	}
}

func TestNoLongCaptureIsTakenOnTheLoop(t *testing.T) {
	s := startShift(t, quarrySize{dust: 300 << 10}, Options{Offline: true})
	before := s.log().Info()
	defer s.Observe(func(step *bus.Step) { assert.False(t, step.Captured) })()
	s.play(time.Second)
	assert.Equal(t, before.Keyframes, s.log().Info().Keyframes, "nor does a keyframe stand in for each tick's")
}

func TestCapturesKeepToTheirBudgetOnDisk(t *testing.T) {
	const play, budget = 4 * time.Minute, 8<<20 + 4*60*2<<10
	s := startShift(t, quarrySize{dust: 1800}, Options{Offline: true}) // which there is time to encode on every tick
	for range play / time.Second {
		s.play(time.Second)
		require.NoError(t, s.Sync())
	}
	assert.InEpsilon(t, budget, s.log().Info().Bytes, 0.05)
}

func TestASmallTickingGameIsCapturedWhole(t *testing.T) {
	size := quarrySize{carts: 20}
	s := startShift(t, size, Options{Offline: true})
	s.play(3 * time.Minute)
	log := s.log()
	for step, err := range log.Steps(0) {
		require.NoError(t, err)
		require.True(t, step.Captured, "seq %d", step.Input().Seq)
	}
	assert.Less(t, log.Info().Bytes, int64(3*60*2<<10), "so it never runs out of budget")
	s.requireVerifies(size)
}

func TestALogThatIsCommittedOnEveryTickStaysInProportion(t *testing.T) {
	const ticks = 600
	size := quarrySize{carts: 1}
	s := startShift(t, size, Options{Offline: true})
	before := s.log().Info()
	for range ticks {
		s.play(frame)
		require.NoError(t, s.Sync())
	}
	after := s.log().Info()
	require.Equal(t, ticks, after.Blocks-before.Blocks)
	assert.Less(t, after.Bytes-before.Bytes, int64(ticks*64), "a tick, an event and a capture")
	s.requireVerifies(size)
}

func TestWhatNobodyWaitsForIsCommittedSeldom(t *testing.T) {
	s := startShift(t, quarrySize{tiles: 1, carts: 1}, Options{})
	bystander, err := natsgo.Connect(s.URL())
	require.NoError(t, err)
	defer bystander.Close()
	_, err = bystander.SubscribeSync("app.quarry.dig-faster")
	require.NoError(t, err)
	require.NoError(t, bystander.Flush())

	// Each commit that is counted is due on the logged clock or on the wall clock.
	commitsIn := func(limit time.Duration, play func()) {
		syncs, logged, wall := s.syncs.Load(), s.Now(), time.Now()
		play()
		assert.LessOrEqual(t, s.syncs.Load()-syncs, int64((s.Now()-logged+time.Since(wall))/limit+2))
	}
	commitsIn(session.MaxUnheardTicks*9/10, func() {
		for range 600 {
			s.play(frame)
			time.Sleep(time.Millisecond) // in which an eager log would commit
		}
	})
	s.play(frame)
	seq := s.Status().Seq
	require.Eventually(t, func() bool { return s.Status().DurableSeq == seq }, processtest.Patience, time.Millisecond, "with no Sync, and no further step")
}

// Were one of these commits put off, the test would take over an hour.
func TestWhatSomebodyWaitsForIsCommittedAtOnce(t *testing.T) {
	rounds := 1000
	if testing.Short() {
		rounds = 50
	}
	for name, listen := range map[string]func(*shift, *natsgo.Conn) (await func() error){
		"a subscriber": func(_ *shift, conn *natsgo.Conn) func() error {
			events, err := conn.SubscribeSync("app.quarry.rolled")
			require.NoError(t, err)
			return func() error { _, err := events.NextMsg(processtest.Patience); return err }
		},
		"a request": func(_ *shift, conn *natsgo.Conn) func() error {
			return func() error { _, err := conn.Request("app.quarry.dig", []byte("0"), processtest.Patience); return err }
		},
		"a request that is sent again": func(_ *shift, conn *natsgo.Conn) func() error {
			return func() error {
				_, err := conn.RequestMsg(&natsgo.Msg{Subject: "app.quarry.dig", Data: []byte("0"), Header: natsgo.Header{"Nats-Msg-Id": {"once"}}}, processtest.Patience)
				return err
			}
		},
		"a reader of the feed": func(s *shift, conn *natsgo.Conn) func() error {
			return func() error {
				seq := s.Status().Seq
				piece, err := conn.Request("_reprise.app.feed", fmt.Appendf(nil, `{"from":%d,"wait_ms":30000}`, seq), processtest.Patience)
				if err == nil {
					assert.Equal(t, fmt.Sprint(seq), piece.Header.Get("Reprise-Last"))
				}
				return err
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := startShift(t, quarrySize{tiles: 1, carts: 1}, Options{})
			conn, err := natsgo.Connect(s.URL())
			require.NoError(t, err)
			defer conn.Close()
			await := listen(s, conn)
			require.NoError(t, conn.Flush())
			for range rounds {
				s.play(frame)
				require.NoError(t, await())
			}
			assert.GreaterOrEqual(t, s.syncs.Load(), int64(rounds))
		})
	}
}

func TestANewReaderOfTheFeedStartsFromNow(t *testing.T) {
	s := startShift(t, quarrySize{carts: 1}, Options{})
	conn, err := natsgo.Connect(s.URL())
	require.NoError(t, err)
	defer conn.Close()
	s.play(time.Second)
	tip, err := conn.Request("_reprise.app.feed", []byte(`{"from":0}`), processtest.Patience)
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprint(s.Status().Seq), tip.Header.Get("Reprise-Last"))
}

func TestRetentionCoversTheLiveLog(t *testing.T) {
	for name, c := range map[string]struct{ limit, load, tiles int }{
		"large inputs": {20 << 20, 500_000, 1},
		"small inputs": {2 << 20, 1000, 1},
		"a large map":  {4 << 20, 20_000, 1 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name == "small inputs" {
				t.Skip("it takes thousands of steps")
			}
			size := quarrySize{tiles: c.tiles}
			s := startShift(t, size, Options{Offline: true, Retention: eventlog.Retention{Bytes: int64(c.limit)}})
			load, noise := make([]byte, c.load), rand.NewChaCha8([32]byte{})
			for range 3 * c.limit / c.load {
				_, _ = noise.Read(load)
				require.NoError(t, haul.Call(t.Context(), s, load))
			}
			s.requireVerifies(size)
			require.NoError(t, s.Close())
			assert.LessOrEqual(t, s.most.Load(), int64(c.limit))
			assert.Greater(t, s.most.Load(), int64(c.limit*3/4), "it removes no more than it must")
		})
	}
}

func TestALogRollsOverBeforeItOutlivesTheRetention(t *testing.T) {
	s := startShift(t, quarrySize{carts: 1}, Options{Offline: true, Retention: eventlog.Retention{Age: time.Minute}})
	for range 20 {
		s.play(5 * time.Second)
		info := s.log().Info()
		require.LessOrEqual(t, info.End-info.Start, time.Minute/4+2*frame)
	}
}
