package gateway_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/lifecycle"
)

func (n node) join(guest *lifecycle.Game) *reprise.Guest {
	joined, err := reprise.Join(guest, reprise.GuestOptions{Dir: n.dir})
	require.NoError(n.t, err)
	n.t.Cleanup(func() { _ = joined.Close() }) // it has quit with the host, or left
	return joined
}

// withGuest returns the bank, with the zoo as its guest.
func withGuest(zoo *lifecycle.Game) *lifecycle.Game {
	host := *bankGame
	host.Guests = []*lifecycle.Game{zoo}
	return &host
}

// guestsAnswers is hostsAnswers for a guest. The seqs must come in order.
func (n node) guestsAnswers(game *lifecycle.Game) func(seq uint64, query bus.Message) bus.Reply {
	var steps []*bus.Step
	n.readLog(func(step *bus.Step) {
		if len(steps) > 0 || machine.BeginsGuest(step, game.Name) {
			steps = append(steps, machine.CloneStep(step))
		}
	})
	guest, err := machine.NewGuest(game, machine.Options{}, steps[0])
	require.NoError(n.t, err)
	return func(seq uint64, query bus.Message) bus.Reply {
		for ; guest.Seq() < seq; steps = steps[1:] {
			_, err := guest.Follow(steps[0])
			require.NoError(n.t, err)
		}
		return guest.Watch(query, nil)
	}
}

func TestAGuestIsAskedAgainOnlyWhenWhatItReadHasChangedAndNothingIsLogged(t *testing.T) {
	var asked atomic.Int64
	game := withGuest(zooGame(&asked))
	n := openGame(t, game, reprise.Options{})
	guest := n.join(game.Guests[0])

	visits := pull(t, look.Watch(t.Context(), n, view{Of: "vandal"}))
	_, err, _ := visits()
	require.NoError(t, err)
	visits = pull(t, look.Watch(t.Context(), n, view{Of: "visits"}))
	count := watchPlainly(t, n.owner(), app.Game()+look.Topic(), `{"Of":"count"}`)
	count.take()
	asked.Store(0)
	began := time.Now()
	for i := range 20 {
		got, err, _ := visits()
		require.NoError(t, err)
		require.EqualValues(t, i, got.Answer)
		require.GreaterOrEqual(t, n.Status().DurableSeq, got.Seq)
		require.NoError(t, act.Call(t.Context(), n, deed{What: "visit", N: 1}))
	}
	pulses := 1 + int64(time.Since(began)/protocol.WatchPulse)
	assert.LessOrEqual(t, asked.Load(), 20+2*pulses, "the count is asked again only at each pulse")

	assert.Equal(t, 403, hosttest.Code(n.player("ann").Ask(app.PlayerIn("ann")+weigh.Topic(), "{}", protocol.HeaderWatch, "new")))
	assert.Equal(t, 403, hosttest.Code(n.player("ann").Ask(app.PlayerIn("ann")+protocol.GuestWatch, "{}", protocol.HeaderSource, "guest:zoo")))
	require.NoError(t, guest.Close())
	for err = nil; err == nil; {
		_, err, _ = visits()
	}
	assert.True(t, errors.Is(err, bus.ErrNoHandler), "the query has gone with its guest: %v", err)
	requireReplays(t, game, n)
	n.readLog(func(step *bus.Step) { assert.NotEqual(t, look.Topic(), step.Input().Topic) })
}

func TestAWatchOutlastsItsGuestsRestartAndEndsWithTheGame(t *testing.T) {
	game := withGuest(zooGame(nil))
	n := openGame(t, game, reprise.Options{})
	n.join(game.Guests[0])
	visits := pull(t, look.Watch(t.Context(), n, view{Of: "visits"}))
	for i := range 4 {
		got, err, _ := visits()
		require.NoError(t, err)
		require.EqualValues(t, i, got.Answer)
		n.join(game.Guests[0]) // which takes the other's place
		require.NoError(t, act.Call(t.Context(), n, deed{What: "visit", N: 1}))
	}
	require.NoError(t, n.Close())
	for _, err, more := visits(); more; _, err, more = visits() {
		require.NoError(t, err)
	}
}
