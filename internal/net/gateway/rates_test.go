package gateway

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFreezeOfTheProcessCountsAgainstNoPlayer(t *testing.T) {
	p, now := newPlayerRates(Options{}), 0.0
	run := func(seconds float64) {
		for until := now + seconds; now < until; now += pulseEvery.Seconds() {
			p.pulse(now)
		}
	}
	admitted := func(player string, sent int) (n int) {
		for range sent {
			if p.admit(player, now) == nil {
				n++
			}
		}
		return n
	}
	run(60)
	assert.Equal(t, DefaultPlayerBurst, admitted("bob", 10_000), "idle time is not saved up")
	run(10)

	p.pulse(now)
	now += 6
	run(1)
	assert.Equal(t, 7*DefaultPlayerRate, admitted("ann", 7*DefaultPlayerRate))
	assert.Equal(t, 7*DefaultPlayerRate+DefaultPlayerBurst, admitted("bob", 10_000), "the rate still holds")
	run(60)
	assert.Equal(t, DefaultPlayerBurst, admitted("ann", 10_000))
}

func TestAFullLaneRefusesOnlyItsSender(t *testing.T) {
	ls, stuck, ran := newLanes(t.Context().Done()), make(chan struct{}), make(chan int, 100)
	taken := 0
	for i := range 100 {
		if ls.add("bob", 1<<20, func() { <-stuck; ran <- i }) == nil {
			taken++
		}
	}
	assert.Equal(t, maxLaneBytes>>20, taken)
	assert.Nil(t, ls.add("ann", 1<<20, func() { ran <- -1 }))
	assert.Equal(t, -1, <-ran)
	close(stuck)
	for i := range taken {
		assert.Equal(t, i, <-ran)
	}
}
