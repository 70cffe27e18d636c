package session

import (
	"context"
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

// watch takes charge of a task that is about to start, if it is a suspect. Every task
// of the start-up is one: it was pending at the crash, or may be about to end the boot.
func (p *probation) watch(work *machine.Work) {
	if !machine.RunsGameCode(work.About) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	id := identifyTask(work.About)
	s := p.suspects[id]
	if s == nil && p.starting {
		s = &suspect{ID: id, Version: p.config.Game.Version}
		if p.suspects[id] = s; p.recovered {
			s.Deaths = 1
		}
	}
	if s == nil {
		return
	}
	if s.guilty() {
		work.Refuse(bus.ErrFailed.Withf("task %q has at least twice killed the process, and is not run again", work.Name))
		return
	}
	var t trial
	if p.starting && s.Deaths > 0 {
		t = trial{length: fullTrial, alone: s.Reproduced+s.Late > 0, ended: make(chan struct{})}
		if p.trials = append(p.trials, t.ended); s.Deaths == 1 {
			t.length = firstTrial
		}
		if t.alone {
			p.solos = append(p.solos, t.ended)
		}
	}
	work.Wrap(func(ctx context.Context, code func()) { p.runTask(ctx, s, t, code) })
}

// trial is that of one task. The zero value is none.
type trial struct {
	length time.Duration
	alone  bool // the process has died in its last one, perhaps because of a neighbour
	ended  chan struct{}
}

func (p *probation) runTask(ctx context.Context, s *suspect, t trial, code func()) {
	docked := false
	if t.alone {
		select {
		case p.dock <- struct{}{}:
			docked = true
		case <-p.over:
		}
	} else {
		p.awaitSolos()
	}
	p.locked(func() { p.begin(s, t.length > 0 && !isClosed(p.over)) })
	defer p.locked(func() { p.end(s, true) })
	if t.length > 0 {
		ctx, cancel := p.pulse.WithTimeout(ctx, t.length)
		defer cancel()
		defer p.noteLingering(s, taskLingers).Stop()
		go func() {
			select {
			case <-ctx.Done():
			case <-p.over:
			}
			p.locked(func() {
				if s.Run.Trial = false; t.length == fullTrial && ctx.Err() != nil {
					s.Deaths, s.Reproduced, s.Late = 0, 0, 0
				}
				p.note(s)
			})
			if close(t.ended); docked {
				<-p.dock
			}
		}()
	}
	code()
}

// awaitSolos keeps a task out of the trials that are held alone. If it killed the process in one, the wrong task would be blamed.
func (p *probation) awaitSolos() {
	p.mu.Lock()
	solos := p.solos
	p.mu.Unlock()
	for _, ended := range solos {
		select {
		case <-ended:
		case <-p.over:
		}
	}
}

// hasTrials reports whether awaitTrials has any to wait for.
func (p *probation) hasTrials() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.trials) > 0
}

// awaitTrials returns when the tasks of the start-up have had theirs.
func (p *probation) awaitTrials(ctx context.Context) {
	p.mu.Lock()
	trials := p.trials
	if p.starting, p.trials = false, nil; p.suspects != nil {
		p.tidy()
	}
	p.mu.Unlock()

	ctx, cancel := p.pulse.WithTimeout(ctx, maxTrials)
	defer cancel()
	for _, ended := range trials {
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
	p.locked(p.endTrials)
}

func (p *probation) endTrials() {
	if p.starting = false; !isClosed(p.over) {
		close(p.over)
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
