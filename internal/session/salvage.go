package session

import (
	"cmp"
	"errors"
	"iter"
	"path/filepath"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// This file makes the autosave of a crashed game that will not be resumed, from as late a moment as it can.

// saveTo is recoverTo, and then makes the autosave of a game that has crashed.
func (p *Plan) saveTo(s *past, log *logfile.Reader, seq uint64) (err error) {
	if err = p.recoverTo(s, log, seq); err == nil && s.Crashed {
		s.save, err = s.Save(p.run, p.pastOf(s, log))
	}
	return err
}

// saveInstead makes the autosave of a crashed game that turns out not to be resumed.
func (p *Plan) saveInstead(s *past) error {
	log, _, err := logfile.Salvage(s.path)
	if err != nil {
		return err
	}
	defer log.Close()
	if err := p.salvage(s, log); err != nil {
		return err
	}
	if s.Recovery != nil {
		p.heritage.Descent = s.Descent
	}
	return nil
}

// salvage makes the autosave of the latest moment of a session at which that works.
func (p *Plan) salvage(s *past, log *logfile.Reader) error {
	err := p.saveTo(s, log, s.info.LastSeq)
	switch {
	case err == nil:
	case errors.Is(err, state.ErrNewer):
		return advise(s.path, err)
	case isSessionsFault(err):
		s.flaw = cmp.Or(s.flaw, err)
		if err := p.backOff(s, log); err != nil {
			return advise(s.path, err)
		}
	case errors.Is(err, machine.ErrUnfit) && (p.leavesGame() || s.flaw != nil):
		s.flaw = cmp.Or(s.flaw, err)
		p.saveLastKeyframe(s, log)
	default:
		return advise(s.path, err)
	}
	if s.flaw != nil {
		p.setAside(s)
	}
	return nil
}

// backOff looks for a seq at which a session can be saved, and just after which it cannot.
// It leaves no Recovery if there is none. The cause is mostly in the last few steps.
func (p *Plan) backOff(s *past, log *logfile.Reader) error {
	start := s.info.FirstSeq - 1
	var best past
	var stop error
	works := func(seq uint64) bool {
		err := p.saveTo(s, log, seq)
		if err == nil {
			best = *s
		} else if !cannotBeSaved(err) {
			stop = err
		}
		return err == nil
	}
	good, bad := s.info.LastSeq, s.info.LastSeq
	for stride := uint64(1); good > start && best.Recovery == nil && stop == nil; stride *= 4 {
		if good = bad - min(stride, bad-start); !works(good) {
			bad = good
		}
	}
	for best.Recovery != nil && bad-good > 1 && stop == nil {
		if middle := good + (bad-good)/2; works(middle) {
			good = middle
		} else {
			bad = middle
		}
	}
	s.Recovery, s.seq, s.save = best.Recovery, best.seq, best.save
	return stop
}

// saveLastKeyframe saves what it can of a game that this build cannot take up.
func (p *Plan) saveLastKeyframe(s *past, log *logfile.Reader) {
	s.Recovery = nil
	keyframe, err := log.Keyframe(s.info.LastSeq)
	if err == nil && p.caution < runNothing {
		s.Recovery, s.save, _ = machine.RecoverKeyframe(p.config.Game, keyframe, p.pastOf(s, log)) // it is set aside either way
		s.seq = keyframe.Seq
	}
}

// pastOf reads the folder's logs, with a session's own read from log, which may have been salvaged.
func (p *Plan) pastOf(s *past, log *logfile.Reader) machine.Steps {
	return func(from uint64) iter.Seq2[*bus.Step, error] {
		if from >= s.info.FirstSeq {
			return log.Steps(from)
		}
		return logfile.Steps(p.config.Logs)(from)
	}
}

func (p *Plan) setAside(s *past) {
	lost := lifecycle.LostSession{Session: strings.TrimSuffix(filepath.Base(s.path), layout.LogExt)}
	if s.Recovery != nil && s.Started {
		lost.Seq = s.seq
	}
	// The advice that follows the first line is for one who must repair the log by hand.
	lost.Cause, _, _ = strings.Cut(strings.TrimPrefix(s.flaw.Error(), s.path+": "), "\n")
	p.aside = append(p.aside, lostSession{lost, s.path})
}
