package lifecycle_test

import (
	"container/list"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
)

type wallet struct{ Gold, Attempts int }

var errNoSale = errors.New("no sale")

// refuse runs code in a handler that then returns an error.
func (p *puppet) refuse(code func(ctx)) bus.Message {
	p.code = append(p.code, func(c ctx) error { code(c); return errNoSale })
	return must(runCode.Message(len(p.code) - 1))
}

func TestGoldThatAFailedCommandTookIsNotSaved(t *testing.T) {
	game := newPuppetWith([]lifecycle.Option{lifecycle.Raises(ping)},
		func(c ctx) { lifecycle.Register(c, itID, &wallet{Gold: 100}) }, lifecycle.Define[wallet]("wallet"))
	pay := func(c ctx) { it[wallet](c).Gold -= 13 }
	failures := map[string]bus.Message{
		"no sale":             game.refuse(pay),
		"panic: oops":         game.message(func(c ctx) { pay(c); panic("oops") }),
		"the reply":           game.message(func(c ctx) { pay(c); c.Reply(c.Defer(), func() {}, nil) }),
		"a timer for":         game.message(func(c ctx) { pay(c); lifecycle.Schedule(c, ping, "", lifecycle.Timer{Every: time.Nanosecond}) }),
		"no sale, after that": game.refuse(func(c ctx) { pay(c); c.Reply(c.Defer(), "sold", nil) }),
		"the handler's last message": game.message(func(c ctx) {
			pay(c)
			for range 250_000 {
				ping.Raise(c, "")
			}
		}),
	}
	g := gametest.Start(t, game.Game, gametest.Lenient())
	for want, in := range failures {
		want, _, _ = strings.Cut(want, ",")
		require.ErrorContains(t, g.Submit(in).Err(), want)
		require.Equal(t, 100, gametest.Only[wallet](g).Gold, want)
	}
	g.Restart(game.Game)
	assert.Equal(t, 100, gametest.Only[wallet](g).Gold)
}

func TestAHandlerKeepsItsChangesByGivingItsErrorAsAReply(t *testing.T) {
	game := one(wallet{})
	g := gametest.Start(t, game.Game)
	require.ErrorIs(t, game.try(g, func(c ctx) { it[wallet](c).Attempts++; c.Reply(c.Defer(), nil, errNoSale) }), bus.ErrRefused)
	assert.Equal(t, 1, gametest.Only[wallet](g).Attempts)
}

func TestOnlyAPanicThatIsNotUndoneMakesTheLastAutosaveWorthKeeping(t *testing.T) {
	game := one(wallet{},
		lifecycle.On(ping, func(*wallet, ctx, string) error { panic("oops") }),
		lifecycle.Answer(count, func(*wallet, ctx, string) (int, error) { panic("oops") }))
	b := startBare(t, game.Game)
	panicsAfter := func(in bus.Message) int {
		_ = b.send(in)
		return int(must(image.Decode(must(b.Keyframe()).Machine)).Lineage.Panics)
	}
	assert.Zero(t, panicsAfter(game.message(func(ctx) { panic("oops") })))
	assert.Zero(t, panicsAfter(bus.Message{Kind: bus.KindQuery, Topic: count.Topic(), Data: []byte(`""`)}))
	assert.Equal(t, 1, panicsAfter(game.message(func(c ctx) { ping.Raise(c, "") })))
}

// A ticketLine saves itself, from behind pointers and interfaces.
type ticketLine struct{ names *list.List }

func (l ticketLine) MarshalBinary() (text []byte, _ error) {
	for e := l.names.Front(); e != nil; e = e.Next() {
		text = append(text, e.Value.(string)+" "...)
	}
	return text, nil
}

func (l *ticketLine) UnmarshalBinary(text []byte) error {
	l.names = list.New()
	for name := range strings.FieldsSeq(string(text)) {
		l.names.PushBack(name)
	}
	return nil
}

type boxOffice struct {
	Line    ticketLine
	speaker func() string `reprise:"transient"`
}

func TestStateBehindAMarshalersPointersIsUndone(t *testing.T) {
	game := newPuppet(func(c ctx) {
		lifecycle.Register(c, itID, &boxOffice{ticketLine{list.New()}, func() string { return "next" }})
	}, lifecycle.Define[boxOffice]("office"))
	b := startBare(t, game.Game)
	require.NoError(t, b.send(game.message(func(c ctx) { it[boxOffice](c).Line.names.PushBack("ada") })))
	require.ErrorIs(t, b.send(game.refuse(func(c ctx) { it[boxOffice](c).Line.names.Front().Value = "bob" })), bus.ErrRefused)
	require.NoError(t, b.View(func(c ctx) {
		assert.Equal(t, "ada ", string(must(it[boxOffice](c).Line.MarshalBinary())))
		assert.Equal(t, "next", it[boxOffice](c).speaker())
	}))
}

type catalogue struct {
	Books  []string
	index  *map[string]bool `reprise:"transient"`
	titles int              `reprise:"transient"`
	open   *string          `reprise:"transient"` // points into Books
	lamp   *bool            `reprise:"transient"` // stands for something of an engine's
}

func (c *catalogue) Rebuild() {
	c.index = &map[string]bool{}
	for _, book := range c.Books {
		(*c.index)[book] = true
		c.titles++
	}
}

func TestWhatRebuildMakesBehindAPointerIsMadeAgain(t *testing.T) {
	lamp := new(bool)
	books := []string{"emma"}
	game := one(catalogue{Books: books, open: &books[0], lamp: lamp})
	b := startBare(t, game.Game)
	require.Error(t, b.send(game.refuse(func(c ctx) { delete(*it[catalogue](c).index, "emma"); *lamp = true })))
	require.NoError(t, b.View(func(c ctx) {
		assert.Equal(t, &catalogue{[]string{"emma"}, &map[string]bool{"emma": true}, 1, new("emma"), new(true)}, it[catalogue](c))
		assert.Same(t, &it[catalogue](c).Books[0], it[catalogue](c).open)
		assert.Same(t, lamp, it[catalogue](c).lamp)
	}))
}

func TestStrictModeCatchesAWriteThroughPeek(t *testing.T) {
	ref := lifecycle.RefTo[wallet](itID)
	peek := func(c ctx) *wallet { w, _ := ref.Peek(c); return w }
	for name, c := range map[string]struct {
		code   func(ctx)
		caught bool
	}{
		"a write":            {func(c ctx) { peek(c).Gold++ }, true},
		"a write before Get": {func(c ctx) { peek(c).Gold++; ref.Get(c) }, true},
		"a write in PeekAll": {func(c ctx) {
			for _, w := range lifecycle.PeekAll[wallet](c) {
				w.Gold++
			}
		}, true},
		"Peek, then Get":      {func(c ctx) { peek(c); it[wallet](c).Gold++ }, false},
		"Get, then Peek":      {func(c ctx) { w := it[wallet](c); peek(c); w.Gold++ }, false},
		"Peek, then an event": {func(c ctx) { peek(c); ping.Raise(c, "") }, false},
		"Peek, then Destroy":  {func(c ctx) { peek(c); c.Destroy(itID) }, false},
		"Spawn, then Peek":    {func(c ctx) { w := &wallet{}; lifecycle.Spawn(c, w).Peek(c); w.Gold++ }, false},
	} {
		t.Run(name, func(t *testing.T) {
			game := one(wallet{}, lifecycle.On(ping, func(w *wallet, _ ctx, _ string) error { w.Gold++; return nil }))
			g := gametest.Start(t, game.Game, gametest.MayStop(), gametest.NoReplay())
			if _ = game.try(g, c.code); c.caught {
				assert.ErrorContains(t, g.Err(), "changed through a pointer from Peek or PeekAll, in the step of hand.run")
			} else {
				assert.NoError(t, g.Err())
			}
		})
	}
}

func TestPeekingLeavesNothingToCapture(t *testing.T) {
	game := one(wallet{})
	b := startBare(t, game.Game)
	toCapture := func(code func(ctx)) int {
		must(b.Capture())
		b.stepAt(0, game.message(code))
		return b.CaptureSize()
	}
	alone := toCapture(func(ctx) {})
	assert.Equal(t, alone, toCapture(func(c ctx) { lifecycle.RefTo[wallet](itID).Peek(c) }))
	assert.Greater(t, toCapture(func(c ctx) { it[wallet](c) }), alone)
}
