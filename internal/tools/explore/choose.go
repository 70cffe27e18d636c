package explore

import (
	"math/bits"
	"slices"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

const (
	// In an eventful episode, one move in mishapEvery is one of the things that players do to any game.
	mishapEvery = 8
	// A wait is for up to 1<<waitBits ticks, or in a game without ticks, seconds.
	waitBits = 9
	// Where all has been tried, so many more moves may lead to where it has not. That is cheaper than a new episode.
	maxStray = 3
	// A refusal changes nothing, so the command is tried with about this many payloads in a row.
	insistence = 6
	// One input in repeatEvery is the last one again.
	repeatEvery = 8
)

// strangers send what is open to players, until the game has named some of its own.
var strangers = []string{"ann", "bob"}

// choices returns a bit for each input that the game offers here, and one for waiting, or else [unlimited].
func (c *scout) choices() uint64 {
	n := len(c.offers.list) + int(bit(c.host.Restless()))
	if c.game.Explore.Inputs == nil || n >= 64 {
		return unlimited
	}
	return 1<<n - 1
}

// choose returns the next move to try, or false if all have been tried in this state.
func (c *scout) choose() (m move, ok bool) {
	if c.eventful {
		m.Tasks = c.fate()
	}
	switch {
	case c.host.Paused() && c.search.Until == "" && c.oneIn(4):
		m.Input = focus(true)
		return m, true
	case c.eventful && c.oneIn(mishapEvery):
		m.Input = c.mishap()
		return m, true
	}
	offered := len(c.offers.list)
	switch {
	case c.here >= 0 && c.report.cells[c.here].untried != unlimited:
		untried := &c.report.cells[c.here].untried
		if *untried == 0 {
			if c.strayed++; c.strayed > maxStray || offered == 0 {
				return m, false
			}
			m.Input = c.take(c.random.IntN(offered))
			return m, true
		}
		c.strayed = 0
		i := c.anyBit(*untried)
		if *untried &^= 1 << i; i < offered {
			m.Input = c.take(i)
		}
	case c.last.refused && !c.oneIn(insistence):
		m.Input = c.invent(c.last.inlet)
	case c.host.Restless() && c.oneIn(3), c.oneIn(32):
	case offered > 0:
		m.Input = c.take(c.random.IntN(offered))
	case c.last.input != nil && c.oneIn(repeatEvery):
		m.Input = c.last.input
	case c.favourite != nil && c.oneIn(2):
		m.Input = c.invent(c.favourite)
	case c.game.Explore.Inputs == nil && len(c.inlets) > 0:
		m.Input = c.invent(&c.inlets[c.random.IntN(len(c.inlets))])
	}
	if m.Input == nil {
		m.Wait = c.wait()
	}
	return m, true
}

// anyBit returns the place of one of the bits that are set.
func (c *scout) anyBit(set uint64) int {
	for range c.random.IntN(bits.OnesCount64(set)) {
		set &= set - 1
	}
	return bits.TrailingZeros64(set)
}

func (c *scout) fate() fate {
	switch roll := c.random.IntN(16); {
	case roll == 0, len(c.pending) > 0 && c.oneIn(2):
		return hold
	case roll == 1:
		return fail
	}
	return finish
}

// wait returns a time of any order of size. It is as much game time at any speed.
func (c *scout) wait() time.Duration {
	unit := time.Second
	if at, due := c.host.NextDue(); due && c.host.Restless() {
		if unit = max(at-c.now, 0); c.oneIn(2) || unit == 0 {
			unit = max(unit, time.Duration(float64(c.host.TickEvery())/c.host.Speed()), 1)
		} else if unit > time.Hour {
			return unit
		}
	}
	return min(unit, time.Hour) * time.Duration(1+c.random.IntN(1<<c.random.IntN(waitBits+1)))
}

// inletThatLedTo returns the inlet of a path's last move, if that has lengthened a streak and inputs are made up.
func (c *scout) inletThatLedTo(p *path) *machine.Inlet {
	if p == nil || !p.taken || c.game.Explore.Inputs != nil {
		return nil
	}
	i := slices.IndexFunc(c.inlets, func(inlet machine.Inlet) bool { return inlet.Topic == p.move.Input.Topic })
	if i < 0 {
		return nil
	}
	return &c.inlets[i]
}

// invention is an input that was made up.
type invention struct {
	input   *bus.Message
	inlet   *machine.Inlet
	refused bool // in the last move, and another payload might do
}

// invent makes an input up. It returns nil if it has made a payload that nobody could send.
func (c *scout) invent(inlet *machine.Inlet) *bus.Message {
	in := &bus.Message{Kind: inlet.Kind, Topic: inlet.Topic, Source: bus.SourceOwner, To: c.host.Addressee(inlet.Topic, c.random.IntN)}
	if inlet.Access&bus.ForPlayers != 0 && inlet.Kind != bus.KindEvent && !c.oneIn(16) {
		in.Source = bus.PlayerPrefix + c.player()
	}
	var ok bool
	if in.Data, ok = c.payload(inlet.Payload, c.search.lore.of(inlet.Topic)); !ok {
		return nil
	}
	c.last = invention{input: in, inlet: inlet}
	return in
}

func (c *scout) player() string {
	if named := c.search.lore.players; len(named) > 0 && !c.oneIn(8) {
		return pick(c.random, named)
	}
	return pick(c.random, strangers)
}

// mishap returns one of the things that players do to any game.
func (c *scout) mishap() *bus.Message {
	slots, scenes, players := c.store.names(), c.search.lore.scenes, c.host.Status().Players
	switch roll := c.random.IntN(32); {
	case roll < 3:
		return focus(false)
	case roll < 12 && len(slots) > 0:
		slot := pick(c.random, slots)
		if slices.Contains(slots, ownSlot) && !c.oneIn(4) {
			slot = ownSlot
		}
		return owners(lifecycle.LoadSave.Message(lifecycle.SlotRequest{Slot: slot}))
	case roll >= 12 && roll < 18 && len(scenes) > 0:
		return owners(lifecycle.LoadScene.Message(lifecycle.SceneRequest{Scene: pick(c.random, scenes)}))
	case roll >= 18 && roll < 21 && len(players) > 0:
		return new(machine.PresenceInput(pick(c.random, players), false))
	case roll >= 21 && roll < 24:
		return new(c.host.CrashInputs(c.now)[0])
	case roll == 24 && c.oneIn(2):
		return owners(lifecycle.NewGame.Message(bus.None{}))
	case roll == 24:
		return adapters(application.Quit.Message(application.About{Subject: "application"}))
	case roll == 25:
		return focus(true)
	}
	return owners(lifecycle.WriteSave.Message(lifecycle.SaveRequest{Slot: ownSlot}))
}

// ownSlot is the slot that the explorer saves to, in memory.
const ownSlot = "explored"

func focus(has bool) *bus.Message {
	return adapters(application.Changed.Message(application.Change{Subject: "focus", HasFocus: has}))
}

func adapters(m bus.Message, err error) *bus.Message {
	in := owners(m, err)
	in.Source = bus.SourceAdapter
	return in
}
