package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

type tally struct{ N int }

var (
	counted  = bus.NewEvent[int]("tally", "counted")
	addTo    = bus.NewCommand[int]("tally", "add")
	getTally = bus.NewQuery[bus.None, int]("tally", "get")
)

func tallyGame(more ...lifecycle.Option) *puppet {
	return one(tally{}, append(more,
		lifecycle.Handle(addTo, func(t *tally, _ ctx, n int) error { t.N += n; return nil }),
		lifecycle.Answer(getTally, func(t *tally, _ ctx, _ bus.None) (int, error) { return t.N, nil }),
	)...)
}

func TestTenThousandEventsAndAQueryFinishInOrder(t *testing.T) {
	game := tallyGame(lifecycle.On(counted, func(t *tally, c ctx, n int) error {
		if asked, err := getTally.Ask(c, bus.None{}); err != nil || asked != n {
			panic(fmt.Sprint("event ", n, " came after ", asked, " others: ", err))
		}
		t.N++
		return nil
	}))
	g := gametest.Start(t, game.Game)
	game.do(t, g, func(c ctx) {
		for i := range 10_000 {
			counted.Raise(c, i)
		}
		assert.Zero(t, must(getTally.Ask(c, bus.None{})), "no event is delivered before its raiser returns")
	})
	assert.Equal(t, 10_000, gametest.Ask(g, getTally, bus.None{}))
	for i, m := range g.Messages() {
		require.Equal(t, uint64(i+1), m.Seq)
	}
}

func TestBadInputIsTurnedAwayAndTheNextWorks(t *testing.T) {
	g := gametest.Start(t, tallyGame(lifecycle.Raises(counted)).Game)
	event := func(topic, data string) bus.Message {
		return bus.Message{Kind: bus.KindEvent, Topic: topic, Data: []byte(data)}
	}
	huge := `"` + strings.Repeat("x", bus.MaxPayload) + `"`
	type bad struct {
		message bus.Message
		want    error
	}
	cases := []bad{
		{event("chat.said", huge), bus.ErrTooLarge},
		{bus.Message{Topic: "tally.add", Data: []byte(huge)}, bus.ErrTooLarge},
		{event("chat.said", `{"a":`), bus.ErrBadPayload},
		{event("tally.add", `1`), bus.ErrBadPayload},
		{event("tally.counted", `1`), bus.ErrForbidden},
		{event("save.mine", `1`), bus.ErrForbidden},
		{bus.Message{Topic: "lifecycle.boot"}, bus.ErrForbidden},
		{bus.Message{Topic: "lifecycle.resume"}, bus.ErrForbidden},
		{bus.Message{Topic: "lifecycle.done"}, bus.ErrForbidden},
		{bus.Message{Topic: "chat.said"}, bus.ErrNoHandler},
	}
	for _, name := range []string{"Main Menu", "a.b", "*", ""} {
		cases = append(cases, bad{event(name+".verb", ""), bus.ErrBadPayload}, bad{event("domain."+name, ""), bus.ErrBadPayload})
	}
	for _, c := range cases {
		logged := len(g.Messages())
		assert.ErrorIs(t, g.Submit(c.message).Err(), c.want, c.message.Topic)
		assert.Len(t, g.Messages(), logged)
		gametest.Send(g, addTo, 1)
	}
	assert.ErrorContains(t, g.Submit(event("tally.add", `1`)).Err(), "tally.add is no event: its kind is command")
	assert.ErrorContains(t, g.Submit(bus.Message{Topic: "chat.get", Kind: bus.KindQuery}).Err(), "nothing answers chat.get")
	assert.NoError(t, g.Submit(event("chat.said", `[1, 2]`)).Err(), "an undeclared event is the owner's to raise")
}

func TestListenersDoNotShareAPayload(t *testing.T) {
	const gift bus.Key[int] = "gift"
	given := bus.NewEvent[bus.Params]("party", "given", bus.Open)
	game := newPuppet(func(c ctx) {
		lifecycle.Register(c, idOf("first"), &tally{})
		lifecycle.Register(c, idOf("second"), &tally{})
	}, lifecycle.Define[tally]("tally", lifecycle.On(given, func(t *tally, _ ctx, params bus.Params) (err error) {
		t.N, err = gift.Get(params)
		clear(params)
		return err
	})))
	g := gametest.Start(t, game.Game)
	params := bus.Params{}
	require.NoError(t, gift.Set(params, 7))
	gametest.Publish(g, given, params)
	assert.Equal(t, []tally{{7}, {7}}, gametest.All[tally](g))
}

func TestRequestIsAnsweredOrRefusedLaterInTheStep(t *testing.T) {
	nobody := bus.NewQuery[bus.None, int]("nobody", "get")
	var got []string
	take := func(_ *hand, _ ctx, n int, err error) error {
		got = append(got, fmt.Sprint(n, errors.Is(err, bus.ErrNoHandler)))
		return nil
	}
	game := newPuppetWith([]lifecycle.Option{lifecycle.OnAnswer(getTally, take), lifecycle.OnAnswer(nobody, take)},
		func(c ctx) { lifecycle.Register(c, itID, &tally{}) }, tallyGame().Types[0])
	game.do(t, gametest.Start(t, game.Game), func(c ctx) {
		addTo.Send(c, 3)
		getTally.Request(c, bus.None{})
		nobody.Request(c, bus.None{})
	})
	assert.Equal(t, []string{"3 false", "0 true"}, got)
}

func TestResendAppliesOnceAcrossALoadARestartAndACrash(t *testing.T) {
	game := tallyGame()
	g := gametest.Start(t, game.Game)
	add := must(addTo.Message(1))
	add.ID = "first"
	reply := g.Submit(add).Reply()
	for _, interruption := range []func(){func() { g.Save("s"); g.Load("s") }, func() { g.Restart(game.Game) }, func() { g.Crash(); g.Restart(game.Game) }} {
		interruption()
		assert.Equal(t, reply, g.Submit(add).Reply())
		assert.Equal(t, 1, gametest.Only[tally](g).N)
	}
}

func TestNumberedInputsLeaveNoGap(t *testing.T) {
	g := gametest.Start(t, tallyGame().Game)
	send := func(n uint64, data string) error {
		return g.Submit(bus.Message{Topic: addTo.Topic(), Data: []byte(data), Stream: "bot", N: n}).Err()
	}
	assert.NoError(t, send(1, "1"))
	assert.NoError(t, send(1, "1"))
	assert.ErrorContains(t, send(3, "100"), "came after input 1")
	assert.ErrorIs(t, send(2, "{"), bus.ErrBadPayload)
	assert.NoError(t, send(3, "100"))
	gametest.Expect(g, lifecycle.Rejected, bus.None{})
	assert.Equal(t, 101, gametest.Only[tally](g).N)
}

func TestAskingBetweenStepsChangesNothing(t *testing.T) {
	b := startBare(t, tallyGame().Game)
	before := must(b.Keyframe())
	assert.Equal(t, "0", string(must(b.Ask(bus.Message{Topic: getTally.Topic()}))))
	for _, m := range []bus.Message{must(addTo.Message(1)), {Topic: "chat.said", Kind: bus.KindEvent}, {Topic: lifecycle.ListSaves.Topic()}} {
		_, err := b.Ask(m)
		assert.ErrorIs(t, err, bus.ErrBadPayload, m.Topic)
	}
	assert.Equal(t, before, must(b.Keyframe()))
}

func TestListenerThatPanicsOnAFailureIsNotToldOfItsOwn(t *testing.T) {
	game := tallyGame(lifecycle.On(lifecycle.Failed, func(*tally, ctx, lifecycle.Failure) error { panic("again") }))
	var causes []string
	b := startBareWith(t, game.Game, machine.Options{OnPanic: func(cause string, _ []byte) { causes = append(causes, cause) }})
	assert.ErrorIs(t, b.send(game.message(func(ctx) { panic("first") })), bus.ErrFailed)
	assert.Equal(t, []string{"panic: first", "panic: again"}, causes)
}

func TestHowATaskCanEnd(t *testing.T) {
	stuck := make(chan struct{})
	defer close(stuck)
	for want, c := range map[string]struct {
		deadline time.Duration
		run      func() error
	}{
		"500 panic: lost":                           {time.Minute, func() error { panic("lost") }},
		"500 the task ended its goroutine":          {time.Minute, func() error { runtime.Goexit(); return nil }},
		"409 the shop: context deadline exceeded":   {time.Minute, func() error { return fmt.Errorf("the shop: %w", context.DeadlineExceeded) }},
		`408 task "job" missed its deadline of 1ms`: {time.Millisecond, func() error { <-stuck; return nil }},
	} {
		var got string
		task := lifecycle.NewTask("job", func(context.Context, int) (int, error) { return 0, c.run() }).WithDeadline(c.deadline)
		game := newPuppetWith([]lifecycle.Option{lifecycle.OnDone(task, func(_ *hand, _ ctx, _ int, err error) error {
			got = fmt.Sprint(bus.AsError(err).Code, " ", err)
			return nil
		})}, nil)
		require.NoError(t, startBare(t, game.Game).send(game.message(func(c ctx) { task.Start(c, 0) })))
		assert.Equal(t, want, got)
	}
}

func TestTicksAndTimersDoNotPileUpInAStall(t *testing.T) {
	game := newPuppetWith([]lifecycle.Option{lifecycle.Raises(counted)},
		func(c ctx) { lifecycle.Register(c, itID, &clockwork{}) }, lifecycle.Define[clockwork]("clockwork"))
	b := startBare(t, game.Game)
	require.NoError(t, b.send(game.message(func(c ctx) { lifecycle.Schedule(c, counted, 0, lifecycle.Timer{Every: time.Second}) })))
	inputs := map[string]int{}
	for in, due := b.Due(time.Minute); due; in, due = b.Due(time.Minute) {
		inputs[in.Topic]++
		b.stepAt(time.Minute, in)
	}
	assert.Equal(t, map[string]int{lifecycle.Tick.Topic(): 5, counted.Topic(): 1}, inputs)

	b.Host = must(machine.Restore(game.Game, machine.Options{EngineTicks: true}, must(b.Keyframe())))
	at, _ := b.NextDue()
	assert.Equal(t, 61*time.Second, at, "only the timer is due when the engine ticks")
	_, ticking := b.NextTick()
	assert.True(t, ticking)
	require.NoError(t, b.send(game.message(func(c ctx) { c.Pause() })))
	_, ticking = b.NextTick()
	assert.False(t, ticking)
}
