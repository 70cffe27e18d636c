package explore

import (
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
)

const (
	// In a script this short, a run of up to slidingRun moves is dropped at every offset.
	shortScript, slidingRun = 400, 6
	// In one this short, so is every pair of moves, however far apart.
	tinyScript = 32
)

// shrinker makes a script shorter and simpler, for as long as it ends in the same fault.
type shrinker struct {
	try   func(script) verdict
	spent func() bool // no more may be tried
	best  script
	end   verdict // of best
	wins  int
}

// shrink goes through the passes until none of them gains anything.
func (s *shrinker) shrink() {
	for wins := -1; wins < s.wins && !s.spent(); {
		wins = s.wins
		s.relax()
		s.dropRuns()
		s.joinWaits()
		for i := 0; i < len(s.best); i++ {
			s.simplify(i)
		}
		if wins == s.wins {
			s.dropPairs()
		}
	}
}

// keep makes a candidate the best script, if it ends in the same fault.
func (s *shrinker) keep(candidate script) bool {
	if s.spent() {
		return false
	}
	v := s.try(candidate)
	if v.Fault == nil || v.Fault.Cause != s.end.Fault.Cause {
		return false
	}
	s.best, s.end = candidate[:min(v.Moves, len(candidate))], v
	s.wins++
	return true
}

// relax leaves it to the rig to end tasks and to fire ticks and timers, where a log has said when.
func (s *shrinker) relax() {
	for _, change := range []func(move) move{promptTasks, punctualClock} {
		candidate := make(script, len(s.best))
		for i, m := range s.best {
			candidate[i] = change(m)
		}
		if !slices.Equal(candidate, s.best) {
			s.keep(candidate.joined())
		}
	}
}

func promptTasks(m move) move {
	if m.Input != nil && m.Input.Source == bus.SourceTask {
		if report, _ := machine.TaskEnd(m.Input); report.Error != nil {
			return m
		}
		m.Input = nil
	}
	if m.Tasks == hold {
		m.Tasks = finish
	}
	return m
}

func punctualClock(m move) move {
	if m.Late = false; m.Input != nil && m.Input.Source == bus.SourceClock {
		m.Input = nil
	}
	return m
}

// joined returns a script in which each mere wait is part of the next move, where that changes nothing.
func (s script) joined() (short script) {
	for _, m := range s {
		if last := len(short) - 1; last >= 0 && short[last].Input == nil && short[last].Tasks == m.Tasks && short[last].Late == m.Late {
			m.Wait, short = m.Wait+short[last].Wait, short[:last]
		}
		short = append(short, m)
	}
	return short
}

func (s *shrinker) joinWaits() {
	if candidate := s.best.joined(); len(candidate) < len(s.best) {
		s.keep(candidate)
	}
}

// dropRuns drops ever shorter runs of moves, from the end back.
func (s *shrinker) dropRuns() {
	for size := len(s.best); size > 0; {
		stride := size
		if size <= slidingRun && len(s.best) <= shortScript {
			stride = 1
		}
		for to := len(s.best); to > 0 && !s.spent(); {
			if from := max(to-size, 0); s.drop(from, to) {
				to = min(from, len(s.best))
			} else {
				to -= stride
			}
		}
		if stride == 1 {
			size--
		} else {
			size = min((size+1)/2, len(s.best))
		}
	}
}

// drop leaves some moves out. Failing that, it leaves out their inputs and lets their time pass.
func (s *shrinker) drop(from, to int) bool {
	run := s.best[from:to]
	if s.keep(slices.Concat(s.best[:from], s.best[to:])) {
		return true
	}
	if run.inputs() == 0 || !slices.ContainsFunc(run, func(m move) bool { return m.Wait > 0 }) {
		return false
	}
	quiet := slices.Clone(run)
	for i, m := range quiet {
		if m.fromOutside() {
			quiet[i].Input = nil
		}
	}
	return s.keep(slices.Concat(s.best[:from], quiet.joined(), s.best[to:]))
}

// dropPairs drops two moves of which one takes the other back.
func (s *shrinker) dropPairs() {
	for j := 1; j < len(s.best) && len(s.best) <= tinyScript; j++ {
		for i := 0; i < j && j < len(s.best); i++ {
			s.keep(slices.Concat(s.best[:i], s.best[i+1:j], s.best[j+1:]))
		}
	}
}

// cutLoops drops all that lies between two visits to one state. keys has the state before the script and after each move.
func (s *shrinker) cutLoops(keys []uint64) {
	if len(keys) < len(s.best) {
		return
	}
	last := map[uint64]int{}
	for i, key := range keys[:len(s.best)] { // the last move ends in the fault, whatever its state
		last[key] = i
	}
	var direct script
	for i := 0; i < len(s.best); i++ {
		i = last[keys[i]]
		direct = append(direct, s.best[i])
	}
	if len(direct) < len(s.best) {
		s.keep(direct)
	}
}

// simplify makes one move plainer: its tasks, its wait, its sender and its payload.
func (s *shrinker) simplify(i int) {
	with := func(change func(*move)) bool {
		if i >= len(s.best) || s.spent() {
			return false
		}
		candidate := slices.Clone(s.best)
		change(&candidate[i])
		return s.keep(candidate)
	}
	m := s.best[i]
	if m.Late && !m.fromOutside() {
		return
	}
	if m.Tasks != finish {
		with(func(m *move) { m.Tasks = finish })
	}
	if !m.Late {
		wait := func(d time.Duration) bool { return with(func(m *move) { m.Wait = d }) }
		lessen(int64(m.Wait), int64(time.Millisecond), func(d int64) bool { return wait(time.Duration(d)) })
		for _, unit := range []time.Duration{time.Second, 100 * time.Millisecond} {
			if i < len(s.best) && s.best[i].Wait > unit && s.best[i].Wait%unit != 0 {
				wait(s.best[i].Wait.Truncate(unit))
			}
		}
	}
	if m.fromOutside() && strings.HasPrefix(m.Input.Source, bus.ClientPrefix) {
		with(func(m *move) { m.Input = new(*m.Input); m.Input.Source = bus.SourceOwner })
	}
	if m.fromOutside() && !machine.IsOwn(m.Input.Topic) {
		simplifyJSON(m.Input.Data, func(data []byte) bool {
			return with(func(m *move) { m.Input = new(*m.Input); m.Input.Data = data })
		})
	}
}

// lessen looks for a smaller multiple of unit, from 0 up to n, that works. It stops within a sixteenth of the least that it finds.
func lessen(n, unit int64, works func(int64) bool) {
	if n == 0 || works(0) {
		return
	}
	for low, high := int64(0), (n-1)/unit+1; high-low > max(1, high/16); {
		if middle := low + (high-low)/2; works(middle * unit) {
			high = middle
		} else {
			low = middle
		}
	}
}
