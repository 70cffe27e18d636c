package gateway

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"github.com/reprise/reprise/bus"
)

// A player's rate limit, unless [Options] give another.
const (
	DefaultPlayerRate  = 120
	DefaultPlayerBurst = 240
)

// pulseEvery is how often a gateway notes that its process is running.
const pulseEvery = 250 * time.Millisecond

// playerRates judges each player's messages as they arrive. Every message uses up
// a stretch of its player's time, who may run ahead of the clock by one burst.
//
// While the process is frozen, messages wait in the network, and then arrive all
// at once. Each may have been sent at any time in the freeze, so it may use that time.
//
// Times are in seconds since the gateway started.
type playerRates struct {
	each, burst float64 // the time that one message uses, and that a burst does
	tooFast     *bus.Error

	mu      sync.Mutex
	usedTo  map[string]float64 // by player, for those who sent something lately
	sweepAt int

	awake         float64 // when the process last ran
	froze, caught float64 // when its last freeze began, and by when the backlog of that is in
}

func newPlayerRates(o Options) *playerRates {
	perSecond := cmp.Or(o.PlayerRate, DefaultPlayerRate)
	return &playerRates{
		each:    1 / perSecond,
		burst:   float64(cmp.Or(o.PlayerBurst, DefaultPlayerBurst)) / perSecond,
		tooFast: bus.ErrOverloaded.Withf("too many messages: a player may send %g a second", perSecond),
		usedTo:  map[string]float64{},
	}
}

func (p *playerRates) admit(player string, now float64) *bus.Error {
	p.mu.Lock()
	defer p.mu.Unlock()
	earliest := p.earliest(now)
	usedTo, known := p.usedTo[player]
	if !known {
		if err := bus.CheckName("player", player); err != nil {
			return bus.AsError(err)
		}
		p.sweep(earliest)
	}
	if usedTo = max(usedTo, earliest); usedTo+p.each/2 > now+p.burst {
		return p.tooFast
	}
	p.usedTo[player] = usedTo + p.each
	return nil
}

// pulse notes that the process is running.
func (p *playerRates) pulse(now float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.earliest(now)
}

// earliest returns the earliest time at which a message that arrives now may have been sent.
func (p *playerRates) earliest(now float64) float64 {
	if gap := now - p.awake; gap > 2*pulseEvery.Seconds() {
		if p.awake >= p.caught {
			p.froze = p.awake
		}
		p.caught = max(p.caught, now+min(gap, maxCatchUp))
	}
	if p.awake = max(p.awake, now); now < p.caught {
		return p.froze
	}
	return now
}

// maxCatchUp is the longest that the backlog of a freeze is taken to arrive, in seconds.
const maxCatchUp = 30

// sweep forgets the players who are as good as new, each time the map has doubled.
func (p *playerRates) sweep(earliest float64) {
	if len(p.usedTo) < p.sweepAt {
		return
	}
	maps.DeleteFunc(p.usedTo, func(_ string, usedTo float64) bool { return usedTo <= earliest })
	p.sweepAt = 2*len(p.usedTo) + 1
}
