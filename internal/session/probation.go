package session

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/realtime"
)

// os.Exit, the OOM killer and an endless loop that is cut short leave no trace, so
// the only evidence against them is that they happen again. A suspect therefore gets
// a trial before the game opens, when a player has no reason to end the process.
const (
	// A task that is still running after this long has passed its trial. Most
	// deaths are not a task's doing, so the first trial is short.
	firstTrial = 500 * time.Millisecond
	fullTrial  = stuckAfter
	// maxTrials is how long the trials of all tasks may delay a start.
	maxTrials = 3 * fullTrial

	// A death counts for little once a trial has lasted this long. That of a message is held in a running game.
	taskLingers    = time.Second
	messageLingers = 20 * time.Millisecond
)

// probation watches a live session's suspects, and shuts out the guilty. It is safe for concurrent use.
type probation struct {
	config  *Config
	pulse   *realtime.Pulse
	inPlace func() error
	topics  map[string]bool // of the inputs among the suspects. It never changes

	dock  chan struct{} // held by a task whose trial must not overlap another
	over  chan struct{} // closed when the trials of tasks are over
	stuck chan struct{} // closed when the watchdog has marked a suspect

	mu        sync.Mutex
	suspects  suspects // nil once the session has ended
	dossier   *dossier
	recovered bool
	starting  bool            // a task that starts now is a suspect
	trials    []chan struct{} // each is closed when one task's trial ends
	solos     []chan struct{} // those of the trials that are held alone
	stepping  *suspect
	lingering *time.Timer // of its trial
}

func newProbation(s *Session, pulse *realtime.Pulse) *probation {
	c := &s.config
	p := &probation{
		config: c, pulse: pulse, inPlace: s.inPlace, topics: map[string]bool{}, suspects: c.suspects, recovered: c.suspects != nil, starting: true,
		dock: make(chan struct{}, 1), over: make(chan struct{}), stuck: make(chan struct{}),
	}
	if !p.recovered { // the last start may have died
		p.suspects = judge(filepath.Join(c.Logs, sessionDossier), c.Game.Version, nil)
	}
	for id, s := range p.suspects {
		switch {
		case id.Task:
		case p.recovered:
			p.topics[id.Name] = true
		default:
			delete(p.suspects, id) // it belongs to a game that was left
			continue
		}
		if s.guilty() {
			c.Logger.Warn("an input or task has at least twice killed the process, and is shut out", "name", id.Name)
		}
	}
	p.dossier = startDossier(filepath.Join(c.Logs, sessionDossier), p.suspects)
	return p
}

// firstDue returns when the earliest tick or timer among the suspects was due, if there is one.
func (p *probation) firstDue() (at time.Duration, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.suspects {
		if s.Source == bus.SourceClock && s.Absent <= 1 && (!found || s.At < at) {
			at, found = s.At, true
		}
	}
	return at, found
}

// beforeStep reports whether an input is a suspect, for which afterStep must follow, or gives its refusal.
func (p *probation) beforeStep(in *bus.Message) (watched bool, refusal *bus.Error) {
	if !p.topics[in.Topic] {
		return false, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.suspects[identifyInput(in)]
	switch {
	case s == nil:
		return false, nil
	case s.guilty():
		return false, bus.ErrFailed.Withf("%s has at least twice killed the process, and is not tried again", in.Topic)
	}
	p.stepping = s
	if p.begin(s, s.Returns); s.Returns && machine.IsOutside(s.Source) {
		p.lingering = p.noteLingering(s, messageLingers)
	}
	return true, nil
}

// noteLingering marks a suspect's trial after a while, unless the timer is stopped.
func (p *probation) noteLingering(s *suspect, after time.Duration) *time.Timer {
	return time.AfterFunc(after, func() {
		p.locked(func() {
			if s.Run.Trial {
				s.Run.Lingered = true
				p.note(s)
			}
		})
	})
}

// afterStep follows an input that has got through, or was turned away unrun.
func (p *probation) afterStep(ran bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lingering != nil {
		p.lingering.Stop()
	}
	s := p.stepping
	if p.stepping = nil; ran {
		s.Passes--
	}
	p.end(s, s.Passes <= 0)
}

// markStuck is the watchdog's mark on the step under way.
func (p *probation) markStuck() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.stepping; s != nil {
		s.Run.Stuck = true
		p.note(s)
	}
	if !isClosed(p.stuck) {
		close(p.stuck)
	}
}

func (p *probation) begin(s *suspect, trial bool) {
	if p.suspects[s.ID] == s {
		p.dossier.begin(s, trial)
	}
}

func (p *probation) end(s *suspect, cleared bool) {
	s.Run, s.Cleared = run{}, cleared
	if p.note(s); cleared && p.suspects[s.ID] == s {
		delete(p.suspects, s.ID)
		p.tidy()
	}
}

func (p *probation) note(s *suspect) {
	if p.suspects[s.ID] == s {
		p.dossier.note(s)
	}
}

// tidy removes a dossier that has nobody in it.
func (p *probation) tidy() {
	if len(p.suspects) == 0 && !p.starting {
		if p.dossier.close(); p.inPlace() == nil {
			p.dossier.remove()
		}
	}
}

// close forgets every suspect, since the process has outlived the session.
func (p *probation) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.suspects = nil
	p.endTrials()
	p.tidy()
}

func (p *probation) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
