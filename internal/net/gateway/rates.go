package gateway

import (
	"cmp"
	"maps"

	"golang.org/x/time/rate"

	"github.com/reprise/reprise/bus"
)

// A player's rate limit, unless [Options] give another.
const (
	DefaultPlayerRate  = 120
	DefaultPlayerBurst = 240
)

// playerRates holds a token bucket for each player who sent something lately.
type playerRates struct {
	rate    rate.Limit
	burst   int
	tooFast *bus.Error
	buckets map[string]*rate.Limiter
	sweepAt int
}

func newPlayerRates(o Options) *playerRates {
	perSecond := cmp.Or(o.PlayerRate, DefaultPlayerRate)
	return &playerRates{
		rate:    rate.Limit(perSecond),
		burst:   cmp.Or(o.PlayerBurst, DefaultPlayerBurst),
		tooFast: bus.ErrOverloaded.Withf("too many messages: a player may send %g a second", perSecond),
		buckets: map[string]*rate.Limiter{},
	}
}

func (p *playerRates) admit(player string) *bus.Error {
	bucket := p.buckets[player]
	if bucket == nil {
		if err := bus.CheckName("player", player); err != nil {
			return bus.AsError(err)
		}
		p.sweep()
		bucket = rate.NewLimiter(p.rate, p.burst)
		p.buckets[player] = bucket
	}
	if !bucket.Allow() {
		return p.tooFast
	}
	return nil
}

// sweep forgets full buckets, which are as good as new, each time the map has doubled.
func (p *playerRates) sweep() {
	if len(p.buckets) < p.sweepAt {
		return
	}
	maps.DeleteFunc(p.buckets, func(_ string, b *rate.Limiter) bool { return b.Tokens() >= float64(p.burst) })
	p.sweepAt = 2*len(p.buckets) + 1
}
