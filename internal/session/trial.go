package session

import (
	"context"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
)

// This file holds the trials of a probation's tasks.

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
