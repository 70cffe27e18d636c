package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/bus"
)

const (
	// A round has this many episodes, whatever the number of cores. The first few rounds have fewer.
	roundEpisodes = 128
	// Without Explore.State, one episode in startKinds begins at the origin, where nothing is used up
	// yet, and one in a streak. The others begin at the rarest of rareDraws states.
	startKinds, rareDraws = 6, 4
	// maxCauses is how many different faults a search keeps.
	maxCauses = 32
)

// lead is a script that has ended in a fault. It is yet to be confirmed and shrunk.
type lead struct {
	Script script
	Fault  *fault
	Times  int // that a fault of this cause was met
}

// haul is what a search has found.
type haul struct {
	Progress
	Leads                []*lead
	Unaccepted, Withheld []string
}

// search plays in rounds. The episodes of one all see the same archive, and their
// reports are taken in in order, so the result does not depend on who played which.
type search struct {
	Options
	origin *Origin
	aim    aim
	desk   *desk

	archive    *archive
	lore       lore
	stock      stock
	commands   []string // topics
	unaccepted map[string]bool
	haul       haul
	rounds     int
}

func (o *Origin) newSearch(options Options, d *desk) *search {
	s := &search{
		Options: options, origin: o, aim: aim{Until: options.Until, Loads: true}, desk: d,
		archive: newArchive(), stock: stock{}, unaccepted: map[string]bool{},
	}
	s.lore.merge(&o.lore)
	return s
}

func (o *Origin) search(ctx context.Context, options Options, d *desk) (*haul, error) {
	s := o.newSearch(options, d)
	scouts := make([]*scout, min(cmp.Or(s.Workers, runtime.GOMAXPROCS(0)), roundEpisodes))
	for i := range scouts {
		scouts[i] = s.newScout()
	}
	root, err := s.begin(scouts[0])
	if root.base == nil {
		return s.tally(), err
	}
	random, began := rand.New(rand.NewPCG(s.Seed, 0)), time.Now()
	reports := make([]report, roundEpisodes)
	for ; !s.done(); s.rounds++ {
		round, cancel := ctx, func() {}
		if s.For > 0 && !d.isBehind(s.rounds) {
			round, cancel = context.WithDeadline(ctx, began.Add(s.For))
		}
		if d.reachRound(s.rounds, s.tally) {
			scouts = scouts[:1]
		}
		starts := s.plan(random, root)
		s.playRound(round, scouts, starts, reports)
		over := round.Err() != nil
		cancel()
		if err := s.takeIn(reports[:len(starts)]); err != nil {
			return nil, err
		}
		if s.Progress != nil {
			s.Progress(s.haul.Progress)
		}
		if over {
			break
		}
	}
	return s.tally(), nil
}

// begin plays up to the first state. It returns no spot if the game does not get that far.
func (s *search) begin(c *scout) (spot, error) {
	for _, inlet := range c.inlets {
		if inlet.Kind == bus.KindCommand {
			s.unaccepted[inlet.Topic], s.commands = true, append(s.commands, inlet.Topic)
		}
	}
	s.desk.reachRound(-1, s.tally)
	c.after = func(step *bus.Step) { s.lore.learn(step, &s.lore) }
	c.reset(s.aim)
	c.open(nil)
	var base *checkpoint
	if !c.over() && c.canStop() {
		base = c.checkpoint(nil)
	}
	switch withheld := s.tally().Withheld; {
	case c.fault != nil:
		s.follow(&lead{Fault: c.fault})
		return spot{}, nil
	case base == nil && len(withheld) > 0:
		return spot{}, fmt.Errorf("the game cannot start without its tasks %q: name them in its Explore.Tasks, if they are safe to run many times", withheld)
	case base == nil:
		return spot{}, fmt.Errorf("the game does not start: %w", cmp.Or(c.host.Err(), errors.New("it has quit, or its tasks never end")))
	}
	return spot{base: base}, nil
}

func (s *search) done() bool {
	return s.Tries > 0 && s.haul.Tried >= s.Tries || s.Until != "" && len(s.haul.Leads) > 0
}

// plan chooses where the episodes of a round begin. Once all has been tried, it starts over.
func (s *search) plan(random *rand.Rand, root spot) []spot {
	starts := make([]spot, min(roundEpisodes, 2+2*s.rounds))
	for i := range starts {
		var ok bool
		if starts[i], ok = s.start(random, root, i); !ok {
			states := s.archive.states
			s.archive = newArchive()
			s.haul.States = max(s.haul.States, states)
			return []spot{root}
		}
	}
	return starts
}

// start returns where the i'th episode of a round begins, or false if all has been tried.
func (s *search) start(random *rand.Rand, root spot, i int) (spot, bool) {
	if s.origin.game.Explore.State != nil {
		return s.archive.choose(random, 1)
	}
	switch i % startKinds {
	case startKinds - 1:
		return root, true
	case startKinds - 2:
		if at, ok := s.archive.inStreak(random, s.commands); ok {
			return at, true
		}
	}
	return s.archive.choose(random, rareDraws)
}

// roomFor returns how many bytes of checkpoints the i'th episode of a round may keep. The first
// get the most, so that a large game has some too. Together they take a sixth of the memory.
func (s *search) roomFor(i int) int { return s.memory() / (32 * (i + 1)) }

func (s *search) playRound(ctx context.Context, scouts []*scout, starts []spot, reports []report) {
	var next atomic.Int32
	var group sync.WaitGroup
	for _, c := range scouts[:min(len(scouts), len(starts))] {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(starts); i = int(next.Add(1)) - 1 {
				c.episode(ctx, starts[i], uint64(s.rounds)*roundEpisodes+uint64(i), &reports[i])
			}
		})
	}
	group.Wait()
}

func (s *search) takeIn(reports []report) error {
	for i := range reports {
		r := &reports[i]
		if r.err != nil {
			return r.err
		}
		for _, seen := range r.cells {
			s.archive.add(seen)
		}
		for _, i := range r.met {
			s.archive.cells[i].met++
		}
		for _, topic := range r.accepted {
			delete(s.unaccepted, topic)
		}
		s.stock.add(r.taken)
		if s.lore.merge(&r.lore); r.lead != nil {
			s.follow(r.lead)
		}
		s.haul.Tried, s.archive.bytes = s.haul.Tried+max(r.tried, 1), s.archive.bytes+r.bytes
		clear(r.cells) // or they would keep what the archive forgets
		*r = report{cells: r.cells[:0], met: r.met[:0]}
	}
	s.archive.fit(s.memory() / 3) // the rest is for the next round, and for garbage
	s.origin.results.trim()
	s.haul.States, s.haul.Faults = max(s.haul.States, s.archive.states), len(s.haul.Leads)
	return nil
}

// follow keeps, for each cause, the lead with the fewest inputs.
func (s *search) follow(l *lead) {
	i := slices.IndexFunc(s.haul.Leads, func(old *lead) bool { return old.Fault.Cause == l.Fault.Cause })
	switch {
	case i >= 0:
		old := s.haul.Leads[i]
		if old.Times++; l.Script.inputs() < old.Script.inputs() {
			old.Script, old.Fault = l.Script, l.Fault
		}
	case len(s.haul.Leads) < maxCauses:
		l.Times, s.haul.Leads = 1, append(s.haul.Leads, l)
	}
}

func (s *search) tally() *haul {
	h := s.haul
	for _, topic := range slices.Sorted(maps.Keys(s.unaccepted)) {
		h.Unaccepted = append(h.Unaccepted, subject(topic))
	}
	for name := range s.origin.results.withheld.Range {
		h.Withheld = append(h.Withheld, name.(string))
	}
	slices.Sort(h.Withheld)
	return &h
}
