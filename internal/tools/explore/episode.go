package explore

import (
	"cmp"
	"context"
	"math/rand/v2"
	"reflect"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/machine"
)

const (
	// An episode ends after so many tries, or so many steps.
	episodeTries, episodeSteps = 64, 2000
	// Without Explore.State, every other one is brief, and so stays near the state that was new.
	briefTries = 12
	// A checkpoint is taken after this many steps, and one more for each checkpointBytes that the last one had.
	checkpointSteps, checkpointBytes = 6, 512
	// One episode in eventfulEvery has mishaps. Where the game's inputs can be tried one by one,
	// episodes are far cheaper than mishaps, so it is one in rarelyEventful.
	eventfulEvery, rarelyEventful = 2, 64
	// One such episode in auditEvery is played again: in strict mode, with rebuilt components, and just as it was.
	auditEvery = 4
	// So is each that has seen a new mark, and that as often as this, since it may have run new code.
	freshRepeats = 3
)

// scout plays episodes: it returns to a spot, and tries moves from there.
type scout struct {
	*rig
	search *search
	inventor
	source rand.PCG
	inlets []machine.Inlet
	offers offers
	owner  *sender

	stocked *bus.Message // the last offer that was taken, if the stock had it

	number    uint64 // of the episode
	at        spot
	since     int    // the rig's steps when it was at at.base
	room      int    // bytes that the episode may still keep in checkpoints
	heard     []mark // of the messages since the last look
	noted     map[uint64]int
	here      int      // the index of the note of Explore.State's mark, or -1
	metIn     []uint64 // for each cell of the archive, 1 + the number of the last episode that met it
	last      invention
	favourite *machine.Inlet // if set, it gets half of the inputs that are made up
	taken     bool           // the game has taken a command in this move
	report    *report
	eventful  bool
	wary      bool // the game's advice is watched for changing the game
	fresh     bool // the episode has seen a mark that the archive lacks
	strayed   int  // moves since the last that had not been tried
}

// report is what one episode has found.
type report struct {
	cells    []cell
	met      []int32 // the cells of the archive whose marks it has seen
	lore     lore
	accepted known[string]  // topics
	taken    []*bus.Message // offers that the stock lacks
	lead     *lead
	tried    int
	bytes    int
	err      error
}

func (s *search) newScout() *scout {
	c := &scout{rig: s.origin.newRig(s.desk), search: s, noted: map[uint64]int{}}
	c.inventor = inventor{
		looker: &looker{fields: map[reflect.Type][]field{}}, random: rand.New(&c.source),
		types: c.host.Types(), lore: &s.lore, cases: map[reflect.Type][]reflect.Type{},
	}
	c.inlets, c.owner = c.host.Inlets(), &sender{codec.Know(c.types), &c.offers, bus.SourceOwner}
	for _, inlet := range c.inlets {
		c.findCases(c.types.Payload(inlet.Payload).Shape(), map[*codec.Shape]bool{})
	}
	return c
}

// episode depends on nothing but its arguments, the archive and the lore.
func (c *scout) episode(ctx context.Context, from spot, number uint64, r *report) {
	c.source.Seed(c.search.Seed, number)
	c.report, c.at, c.heard, c.sights, c.after = r, from, c.heard[:0], c.sights[:0], nil
	c.room, c.wary = c.search.roomFor(int(number%roundEpisodes)), number%roundEpisodes == 0
	c.number, c.last = number, invention{}
	c.favourite = c.inletThatLedTo(from.path)
	clear(c.noted)
	odds := eventfulEvery
	if c.game.Explore.Inputs != nil && c.game.Explore.State != nil {
		odds = rarelyEventful
	}
	c.eventful, c.fresh, c.strayed = c.search.Until == "" && c.oneIn(odds), false, 0
	c.search.desk.traceFrom(from.path)
	c.since = c.steps
	c.goTo(from, c.search.aim)
	c.after = c.hear
	end, tries := c.steps+episodeSteps, episodeTries
	if c.game.Explore.State == nil && c.oneIn(2) {
		tries = briefTries
	}
	for c.arrive(); r.tried < tries && c.steps < end && !c.over() && r.err == nil && ctx.Err() == nil; r.tried++ {
		m, ok := c.choose()
		if !ok {
			break
		}
		c.search.desk.trace(m)
		if c.last.refused, c.taken = false, false; c.play(m) {
			c.at.path = c.at.path.then(m, m.Input == c.stocked)
			if r.bytes += int(c.at.path.size); c.taken {
				c.markStreak(m.Input)
			}
			c.arrive()
		} else {
			c.noteAll(c.heard)
			c.heard = c.heard[:0]
			c.last.refused = m.Input != nil && m.Input == c.last.input && c.last.inlet.Payload.Size() > 0
		}
	}
	switch c.after = nil; {
	case c.fault != nil || c.search.Until != "" || ctx.Err() != nil:
	case c.fresh && odds == eventfulEvery:
		c.audit(from, freshRepeats)
	case c.eventful && c.oneIn(auditEvery):
		c.audit(from, 1)
	}
	if c.fault != nil {
		r.lead = &lead{Script: c.at.path.since(nil), Fault: c.fault}
	}
}

func (c *scout) goTo(s spot, a aim) {
	c.rewind(s.base, a)
	for _, m := range s.path.since(s.base.path) {
		c.play(m)
	}
}

// audit plays the episode again, to see what playing it once does not show.
func (c *scout) audit(from spot, repeats int) {
	moves := c.at.path.since(from.base.path)
	if c.goTo(spot{from.base, c.at.path}, aim{Strict: true, Wary: true}); c.fault == nil {
		c.fault = c.compareTwins(func() { c.rewind(from.base, aim{}) }, moves, repeats).Fault
	}
}

// hear learns from a step, and marks what it has raised.
func (c *scout) hear(step *bus.Step) {
	in := step.Input()
	if in.Kind == bus.KindCommand && in.Err == nil && machine.IsOutside(in.Source) {
		if c.taken = true; c.search.unaccepted[in.Topic] {
			c.report.accepted.add(in.Topic)
		}
	}
	if c.game.Explore.Inputs == nil || c.search.Until == "" {
		c.search.lore.learn(step, &c.report.lore)
	}
	if c.game.Explore.State != nil || in.Source == bus.SourceClock && len(step.Messages) == 1 {
		return
	}
	for i := range min(len(step.Messages), lookValues) {
		m := mark{about: xxh3.HashString(step.Messages[i].Topic)}
		if refusal := step.Messages[i].Err; refusal != nil {
			m.value = 1 + gist(refusal.Text)%roughValues
		}
		c.heard = append(c.heard, m)
	}
}

// arrive looks at a state that a move has led to, and notes what is new about it.
func (c *scout) arrive() {
	if c.here = -1; c.over() || c.host.BetweenWorlds() {
		c.offers.list = c.offers.list[:0]
		return
	}
	advice := &c.game.Explore
	if advice.Inputs != nil {
		c.report.err = c.offers.collect(c.rig, c.owner, c.wary)
	}
	if advice.Inputs == nil || advice.State == nil {
		c.look(c.host)
	}
	if advice.State == nil {
		c.noteAll(c.heard)
		c.noteAll(c.marks)
		c.heard = c.heard[:0]
		return
	}
	key, err := c.stateKey(c.wary)
	c.report.err = cmp.Or(c.report.err, err)
	c.here = c.note(mark{value: key}, c.choices())
}

func (c *scout) noteAll(marks []mark) {
	for _, m := range marks {
		i, known := c.search.archive.byKey[m.key()]
		if known {
			c.meet(i)
		}
		if !known || c.at.path.len() < c.search.archive.cells[i].path.len() {
			c.note(m, unlimited)
			c.fresh = c.fresh || !known
		}
	}
}

// meet reports a cell of the archive, once in an episode.
func (c *scout) meet(cell int32) {
	if lacking := int(cell) + 1 - len(c.metIn); lacking > 0 {
		c.metIn = append(c.metIn, make([]uint64, lacking)...)
	}
	if c.metIn[cell] != c.number+1 {
		c.metIn[cell], c.report.met = c.number+1, append(c.report.met, cell)
	}
}

// note adds a mark of this state to the report, unless that has it. It returns its index there.
func (c *scout) note(m mark, untried uint64) int {
	i, ok := c.noted[m.key()]
	if ok {
		return i
	}
	if old := c.search.archive.find(m); old != nil {
		untried &= old.untried
	}
	if untried != 0 && c.steps-c.since >= checkpointSteps+c.at.base.size/checkpointBytes && c.at.base.size <= c.room && c.canStop() {
		if base := c.checkpoint(c.at.path); base != nil {
			if c.room -= base.size; c.room >= 0 {
				c.at.base, c.since, c.report.bytes = base, c.steps, c.report.bytes+base.size
			}
		}
	}
	c.noted[m.key()], c.report.cells = len(c.report.cells), append(c.report.cells, cell{spot: c.at, mark: m, untried: untried})
	return len(c.report.cells) - 1
}
