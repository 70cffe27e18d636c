package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/state"
)

// seqGap is more seqs than one log holds. After a log whose end is lost, the
// next session skips so many, and so reuses none that somebody has heard.
const seqGap = 1_000_000_000

// past is the end of an earlier session.
type past struct {
	*machine.Recovery
	path    string
	earlier []string // the logs before it
	header  eventlog.Header
	info    eventlog.Info

	flaw error         // why it cannot be resumed at its end, where that is the session's own fault
	seq  uint64        // how far it has been recovered
	save *machine.Save // its game, if it has crashed and will not be resumed
}

// readLast returns the last session that got as far as its first scene, and can
// be recovered at least that far. It returns nil if there is none.
func (p *Plan) readLast(paths []string) (last *past, err error) {
	gaps := uint64(0)
	for n := len(paths) - 1; n >= 0 && last == nil && err == nil; n-- {
		last = &past{path: paths[n], earlier: paths[:n]}
		var endLost bool
		if endLost, err = p.read(last); endLost {
			gaps++
		}
		if p.lastSeq = max(p.lastSeq, last.info.LastSeq); last.Recovery == nil || !last.Started {
			last = nil
		}
	}
	if gaps > 0 {
		p.lastSeq = (p.lastSeq/seqGap + gaps + 1) * seqGap
	}
	return last, err
}

// read recovers a session as far as it can. It leaves no Recovery if that is not at all.
func (p *Plan) read(s *past) (endLost bool, err error) {
	log, flaw, err := logfile.Salvage(s.path)
	if s.flaw = flaw; errors.Is(err, state.ErrDamaged) {
		p.setAside(s)
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer log.Close()
	s.header, s.info = log.Header(), log.Info()
	if game := p.config.Game.Name; cmp.Or(s.header.Game, game) != game {
		return false, fmt.Errorf("%s is a log of the game %q, and this is %q: give each game its own folder", s.path, s.header.Game, game)
	}
	if p.caution > 0 && !s.info.Sealed {
		s.flaw = errors.New("the process has died again and again while it recovered this session")
		p.saveLastKeyframe(s, log)
		p.setAside(s)
		return flaw != nil, nil
	}
	if s.flaw == nil && !p.leavesGame() {
		if s.flaw = p.recoverTo(s, log, s.info.LastSeq); s.flaw == nil && s.header.Format == 1 && s.Started && !s.Crashed {
			s.flaw = p.findLastSave(s, log)
		}
		if !isSessionsFault(s.flaw) {
			return false, advise(s.path, s.flaw)
		}
	}
	return flaw != nil, p.salvage(s, log)
}

// leavesGame reports whether the player has asked for another game than the last.
func (p *Plan) leavesGame() bool { return p.config.Boot.New || p.config.Boot.Load != "" }

func isSessionsFault(err error) bool {
	return errors.Is(err, state.ErrDamaged) || errors.Is(err, machine.ErrUnsaveable)
}

// cannotBeSaved reports whether an error is about one moment of a game, and not the disk or a newer build.
func cannotBeSaved(err error) bool {
	return isSessionsFault(err) || errors.Is(err, machine.ErrUnfit) && !errors.Is(err, state.ErrNewer)
}

// advise adds what to do about a log from which the game cannot go on.
func advise(path string, err error) error {
	switch {
	case errors.Is(err, machine.ErrUnfit) && !errors.Is(err, state.ErrNewer):
		return fmt.Errorf("%s: %w\nnothing was changed: put that right, or begin a new game or load a slot, which keeps the crashed game", path, err)
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// recoverTo makes a session's game as it was after the last step that ends by seq.
func (p *Plan) recoverTo(s *past, log *logfile.Reader, seq uint64) error {
	c := &p.config
	s.Recovery, s.save = nil, nil
	keyframe, err := log.Keyframe(seq)
	if err != nil {
		return err
	}
	s.seq = keyframe.Seq
	steps := func(from uint64) iter.Seq2[*bus.Step, error] {
		return func(yield func(*bus.Step, error) bool) {
			if from > seq {
				return
			}
			for step, err := range log.Steps(from) {
				if err == nil && step.LastSeq() > seq || !yield(step, err) || err != nil {
					return
				}
				if s.seq = step.LastSeq(); s.seq == seq {
					return
				}
			}
		}
	}
	if s.Recovery, err = machine.Recover(c.Game, c.Machine, keyframe, steps, p.run); err == nil && s.Crashed && s.header.Format == 1 {
		s.Adopt(s.header.Session, p.knownAuto(s))
	}
	return err
}

func (p *Plan) run(work *machine.Work) bus.Message {
	return work.Run(context.Background(), p.config.Store, nil)
}

// report tells the operator of a recovery. In strict mode, a failure in it stops the start.
func (s *past) report(c *Config) error {
	if s.Changed == "" {
		c.Logger.Info("recovered the last session, which did not end cleanly", "seq", s.info.LastSeq, "log", s.path)
		return nil
	}
	c.Logger.Warn("the last session crashed, and this is another build: it has loaded the last recovery point, and applied the inputs since under its own rules",
		"why", s.Changed, "recorded_with", s.header.GameVersion, "recovered_with", c.Game.Version, "log", s.path)
	const shown = 20
	for _, failure := range s.Failures[:min(len(s.Failures), shown)] {
		if c.Boot.Strict {
			return advise(s.path, fmt.Errorf("%w in strict mode: %w", machine.ErrUnfit, &failure))
		}
		c.Logger.Warn("a failure in the game, while it was recovered", "error", &failure, "failures", len(s.Failures))
	}
	return nil
}
