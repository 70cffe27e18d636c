package nodetest

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// pendulum counts ticks, and the swings of a timer that is five ticks long.
type pendulum struct {
	Ticks, Swings, Knocks int
	Uneven                int           // ticks that did not come one tick's length after the last
	Last                  time.Duration // the game time of that one
}

var (
	swing = bus.NewEvent[bus.None]("pendulum", "swing")
	knock = bus.NewEvent[bus.None]("pendulum", "knock")
	wind  = bus.NewCommand[bus.None]("pendulum", "wind")
)

func (p *pendulum) Tick(ctx *lifecycle.Context, dt time.Duration) error {
	if p.Ticks++; ctx.GameTime() != p.Last+dt {
		p.Uneven++
	}
	p.Last = ctx.GameTime()
	return nil
}

// pendulumGame calls onTick in each tick.
func pendulumGame(name string, onTick func(), options ...lifecycle.Option) *lifecycle.Game {
	options = append(options,
		lifecycle.On(lifecycle.Tick, func(*pendulum, *lifecycle.Context, bus.None) error { onTick(); return nil }),
		lifecycle.On(swing, func(p *pendulum, _ *lifecycle.Context, _ bus.None) error { p.Swings++; return nil }),
		lifecycle.On(knock, func(p *pendulum, _ *lifecycle.Context, _ bus.None) error { p.Knocks++; return nil }))
	return &lifecycle.Game{
		Name: name, TickRate: 50, BarrierDeadline: time.Hour,
		Types: []lifecycle.Type{lifecycle.Define[pendulum](name, options...)},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor(name), &pendulum{})
			return nil
		},
		Scenes: lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"hall": func(*lifecycle.Context) error { return nil }}),
	}
}

var onWind = lifecycle.Handle(wind, func(p *pendulum, ctx *lifecycle.Context, _ bus.None) error {
	*p = pendulum{Last: p.Last}
	lifecycle.Schedule(ctx, swing, bus.None{}, lifecycle.Timer{Every: 100 * time.Millisecond})
	lifecycle.Schedule(ctx, knock, bus.None{}, lifecycle.Timer{Every: 50 * time.Millisecond, Real: true})
	return nil
})

type viewer interface {
	View(func(*lifecycle.Context)) error
}

func pendulumOf(t *testing.T, process viewer) (p pendulum) {
	require.NoError(t, process.View(func(ctx *lifecycle.Context) {
		found, _ := lifecycle.First[pendulum](ctx)
		p = *found
	}))
	return p
}

func TestAtFullSpeedANodeDropsNothingAndStillAnswersAndQuits(t *testing.T) {
	game := pendulumGame("host", func() {}, onWind)
	for name, engine := range map[string]bool{"by itself": false, "in an engine": true} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			node := open(t, game, reprise.Options{Dir: dir, EngineTicks: engine})
			c := connect(t, dir)
			await := func(what string, done func(pendulum) bool) {
				eventually(t, what, func() bool { return (!engine || node.Frame() == nil) && done(pendulumOf(t, node)) })
			}
			call(t, c, lifecycle.SetSpeed, lifecycle.Speed{Full: true})
			await("it has left normal speed behind", func(p pendulum) bool { return p.Ticks > 100 })
			call(t, c, wind, bus.None{})
			await("ten minutes of game time have passed", func(p pendulum) bool { return p.Ticks > 30_000 })
			await("real time has passed", func(p pendulum) bool { return p.Knocks > 3 })
			p := pendulumOf(t, node)
			assert.Zero(t, p.Uneven)
			assert.InDelta(t, p.Ticks/5, p.Swings, 1)

			call(t, c, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "fast"})
			call(t, c, lifecycle.Quit, bus.None{})
			require.NoError(t, node.Wait())
			result := verify(t, game, dir)
			assert.True(t, result.OK, result.String())
		})
	}
}

func TestAFastGameTicksOnlyInItsEnginesFrames(t *testing.T) {
	node := open(t, pendulumGame("host", func() {}, onWind), reprise.Options{Dir: t.TempDir(), Offline: true, EngineTicks: true})
	call(t, node, lifecycle.SetSpeed, lifecycle.Speed{Factor: 100})
	call(t, node, wind, bus.None{})
	eventually(t, "real timers go on", func() bool { return pendulumOf(t, node).Knocks >= 3 })
	assert.Zero(t, pendulumOf(t, node).Ticks)
	assert.Zero(t, pendulumOf(t, node).Swings, "game time waits for the tick")
}

func TestAFastGameGoesOnWithoutAGuestThatIsLost(t *testing.T) {
	game := ledgertest.Game("1.0", ledgertest.Rules{Deadline: ledger.BarrierDeadline})
	game.TickRate, game.Types = 1, append(game.Types, lifecycle.Define[metronome]("metronome"))
	setUp := game.Setup
	game.Setup = func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("metronome"), &metronome{})
		return setUp(ctx)
	}
	g := gametest.Start(t, game, gametest.Dir(loseGuest(t)), gametest.Lenient())
	gametest.Send(g, lifecycle.SetSpeed, lifecycle.Speed{Factor: 1e5})
	g.Advance(ledger.BarrierDeadline / 2)
	assert.InDelta(t, 512+ledger.BarrierDeadline.Seconds()/2, gametest.Only[metronome](g).Ticks, 2)
	g.Tick(int(ledger.BarrierDeadline.Seconds()))
	require.Contains(t, gametest.Heard(g, lifecycle.Failed)[0].Cause, "auditor did not reach the pace barrier")
	before := gametest.Only[metronome](g).Ticks
	g.Advance(10 * time.Millisecond)
	assert.InDelta(t, before+1000, gametest.Only[metronome](g).Ticks, 1)
}

func TestAFastGameWaitsForASlowGuestAndKeepsItsTime(t *testing.T) {
	var stalled atomic.Bool
	host := pendulumGame("host", func() {})
	host.Guests = []*lifecycle.Game{pendulumGame("guest", func() {
		for stalled.Load() {
			time.Sleep(time.Millisecond)
		}
	}, onWind)}
	dir := t.TempDir()
	node := open(t, host, reprise.Options{Dir: dir})
	call(t, node, lifecycle.SetSpeed, lifecycle.Speed{Full: true})
	guest, err := reprise.Join(host.Guests[0], reprise.GuestOptions{Dir: dir, Logger: testLogger(t)})
	require.NoError(t, err)
	defer guest.Close()
	defer stalled.Store(false)
	call(t, node, wind, bus.None{})
	call(t, node, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "hall"})
	call(t, node, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "fast"})
	call(t, node, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "fast"})
	eventually(t, "the guest runs fast", func() bool { p := pendulumOf(t, guest); return p.Ticks > 10_000 && p.Swings > 3 })

	// meet pauses the game, and returns how far apart the two are once the guest has heard of that.
	meet := func() (ticks int, gameTime time.Duration) {
		call(t, node, lifecycle.Pause, lifecycle.PauseRequest{Paused: true})
		defer call(t, node, lifecycle.Pause, lifecycle.PauseRequest{})
		call(t, node, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "met"})
		ours, theirs := pendulumOf(t, node), pendulumOf(t, guest)
		return ours.Ticks - theirs.Ticks, ours.Last - theirs.Last
	}
	ticksApart, timeApart := meet()

	stalled.Store(true)
	from, began := pendulumOf(t, node).Ticks, time.Now()
	time.Sleep(200 * time.Millisecond)
	lead := pendulumOf(t, node).Ticks - from
	assert.LessOrEqual(t, lead, 512+int((time.Since(began)+time.Second).Seconds()*50))
	stalled.Store(false)
	eventually(t, "it runs fast again", func() bool { return pendulumOf(t, node).Ticks > from+10_000 })

	guest, err = reprise.Join(host.Guests[0], reprise.GuestOptions{Dir: dir, Logger: testLogger(t)}) // it goes on from its last keyframe
	require.NoError(t, err)
	defer guest.Close()

	stillTicksApart, stillTimeApart := meet()
	assert.Equal(t, ticksApart, stillTicksApart)
	assert.InDelta(t, timeApart, stillTimeApart, float64(2*time.Millisecond))
	assert.Zero(t, node.Status().Failures)
	require.NoError(t, node.Close())
	result := verify(t, host, dir)
	assert.True(t, result.OK, result.String())
}
