package explore

import (
	"cmp"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// repeats is how often a script is played again before it counts as steady.
// A range over a map of two entries goes in the same order seven times in eight.
const repeats = 24

// A step counts once more for each workBytes of the game's state, and going back to the origin counts as resetWork steps.
const workBytes, resetWork = 4096, 20

// verdict is how a script has ended.
type verdict struct {
	Fault *fault `json:",omitempty"`
	Moves int    // that were begun
	Work  int    // the steps that were run, of which those of a large game count several times
	// Survived is how many inputs the host had been given before the one that killed the process.
	Survived int `json:",omitzero"`
}

// try plays a script from the origin.
func (r *rig) try(s script, a aim) verdict {
	before := r.steps
	start := func() { r.reset(a); r.open(s) }
	var v verdict
	if a.Twins {
		v = r.compareTwins(start, s, repeats)
	} else {
		start()
		r.playAll(s, nil)
		if v.Moves = r.begun; r.fault == nil && a.Until == "" && r.canStop() {
			r.checkRestorable()
		}
		v.Fault = r.fault
	}
	v.Work = (r.steps - before + resetWork) * (1 + r.host.Size(math.MaxInt)/workBytes)
	return v
}

// playAll plays until the rig stops. each, if set, follows every move.
func (r *rig) playAll(s script, each func()) {
	for i := 0; i < len(s) && !r.over(); i++ {
		r.begun++
		if r.play(s[i]); each != nil {
			each()
		}
	}
}

// checkRestorable stops the rig if its game cannot be encoded, or not decoded again.
func (r *rig) checkRestorable() {
	if c := r.checkpoint(nil); c != nil {
		r.rewind(c, r.aim)
	}
}

// course is what one playing of a script has done.
type course struct {
	raised  []raised
	records []state.Record
}

// raised is a message, but for a tick.
type raised struct {
	topic string
	sum   uint64 // of its payload and refusal
	moves int    // that had been begun
}

// follow plays a script. With rebuild, the components are made again from their saved state after each move.
func (r *rig) follow(s script, rebuild bool) (c course) {
	defer func(was func(*bus.Step)) { r.after = was }(r.after)
	r.after = func(step *bus.Step) {
		for i := range step.Messages {
			m := &step.Messages[i]
			sum := xxh3.Hash(m.Data)
			if m.Err != nil {
				sum = mix(sum, xxh3.HashString(m.Err.Text))
			}
			if m.Topic != lifecycle.Tick.Topic() {
				c.raised = append(c.raised, raised{m.Topic, sum, r.begun})
			}
		}
	}
	r.playAll(s, func() {
		if rebuild && !r.over() {
			defer r.enterGame().leave()
			_ = r.host.Reconstitute(nil) // a state that cannot be restored is a fault of its own
		}
	})
	c.records, _ = r.host.Records()
	return c
}

// differs says how another course of so many moves differs, and within how many. It is empty if they are alike.
func (c course) differs(other course, moves int) (how string, within int) {
	_, how = firstDifference(c.records, other.records, nil)
	alike := 0
	for alike < min(len(c.raised), len(other.raised)) && c.raised[alike] == other.raised[alike] {
		alike++
	}
	for _, rest := range [][]raised{c.raised[alike:], other.raised[alike:]} {
		if len(rest) > 0 {
			how, moves = cmp.Or(how, "the messages differ from one on "+subject(rest[0].topic)), min(moves, rest[0].moves)
		}
	}
	return how, moves
}

// compareTwins plays a script, again with rebuilt components, and then so many times more.
func (r *rig) compareTwins(start func(), s script, again int) verdict {
	play := func(rebuild bool) course { start(); return r.follow(s, rebuild) }
	first := play(false)
	if r.fault != nil && r.fault.Kind == kindCheck {
		return verdict{Fault: r.fault, Moves: r.begun}
	}
	rebuilt, moves := first.differs(play(true), len(s))
	if rebuilt != "" {
		again = repeats // the rebuilding may not be to blame
	}
	for range again {
		if how, moves := first.differs(play(false), len(s)); how != "" {
			return verdict{Moves: moves, Fault: &fault{kindUnsteady, "the same inputs give another game the second time: " + how, kindUnsteady}}
		}
	}
	if rebuilt != "" {
		return verdict{Moves: moves, Fault: &fault{kindUnsaved, "play depends on state that is not saved: once that is lost, " + rebuilt, kindUnsaved}}
	}
	return verdict{Moves: len(s)}
}

// mix hashes two numbers into one.
func mix(a, b uint64) uint64 {
	x := (a*0x9e3779b97f4a7c15 + b + 1) * 0xbf58476d1ce4e5b9
	return x ^ x>>29
}
