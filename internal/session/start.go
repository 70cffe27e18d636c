package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/state"
)

// Plan is how a session will begin. Making one changes no file.
type Plan struct {
	// First is the first input: a boot, or after a crash a resume.
	First bus.Message
	// Recovers says that the last session crashed, and that this one goes on with its game.
	Recovers bool

	config Config
	host   *machine.Host
	header eventlog.Header
	poison *bus.Message // an outside input that has killed the process twice
}

// past is the end of an earlier session.
type past struct {
	*machine.Recovery
	path   string
	header eventlog.Header
	info   eventlog.Info
}

// NewPlan reads the end of the logs, and recovers the game in memory if its last
// session crashed. Sessions that never got to their first scene are passed over.
func NewPlan(c Config) (*Plan, error) {
	p := &Plan{config: c, header: logfile.ThisBuild(c.Game.Name, c.Game.Version)}
	p.header.Seed, p.header.Started = c.Boot.Seed, c.Boot.Date.UTC()
	if !c.Boot.New {
		meta, err := c.Store.Meta(cmp.Or(c.Boot.Load, "auto"))
		if errors.Is(err, state.ErrNewer) { // boot reports any other trouble
			return nil, err
		}
		p.header.Parent = meta.Session
	}
	paths, err := logfile.Sessions(c.Logs)
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		p.First = machine.BootInput(c.Boot)
		p.host, err = machine.NewHost(c.Game, c.Machine)
		return p, err
	}
	var last *past
	var lastSeq uint64
	for ; len(paths) > 0 && (last == nil || !last.Started); paths = paths[:len(paths)-1] {
		if last, err = readPast(&c, paths[len(paths)-1]); err != nil {
			return nil, err
		}
		lastSeq = max(lastSeq, last.info.LastSeq)
	}
	resume := machine.ResumeOptions{OnlyToSave: c.OnlyToSave}
	if p.Recovers = last.Crashed; p.Recovers {
		p.header.Parent, p.header.Seed = last.header.Session, last.header.Seed
		p.blame(last, paths, &resume)
		if err := last.report(&c); err != nil {
			return nil, err
		}
	}
	p.host, p.First = last.Next(lastSeq, c.Boot, resume)
	return p, nil
}

func readPast(c *Config, path string) (*past, error) {
	log, err := logfile.Open(path)
	if err != nil {
		return nil, advise(err)
	}
	defer log.Close()
	p := &past{path: path, header: log.Header(), info: log.Info()}
	if p.header.Game != c.Game.Name {
		return nil, fmt.Errorf("%s is a log of the game %q, and this is %q: give each game its own folder", path, p.header.Game, c.Game.Name)
	}
	keyframe, err := log.Keyframe(p.info.LastSeq)
	if err != nil {
		return nil, advise(err)
	}
	run := func(work *machine.Work) bus.Message { return work.Run(context.Background(), c.Store, nil) }
	if p.Recovery, err = machine.Recover(c.Game, c.Machine, keyframe, log.Steps, run); err != nil {
		return nil, advise(fmt.Errorf("%s: %w", path, err))
	}
	return p, nil
}

// advise adds what to do about a log from which the game cannot go on.
func advise(err error) error {
	switch {
	case errors.Is(err, machine.ErrUnfit):
		return fmt.Errorf("%w\nnothing was changed: put that right, or start the build that crashed and quit it, which saves the game", err)
	case errors.Is(err, state.ErrDamaged):
		return fmt.Errorf("%w\nthe game cannot go on from that log: put in its place the copy that \"replay repair\" makes of what is intact, or move it away to start from the last save", err)
	}
	return err
}

// report tells the operator of a recovery. In strict mode, a failure in it stops the start.
func (p *past) report(c *Config) error {
	if p.Changed == "" {
		c.Logger.Info("recovered the last session, which did not end cleanly", "seq", p.info.LastSeq, "log", p.path)
		return nil
	}
	c.Logger.Warn("the last session crashed, and this is another build: it has loaded the last recovery point, and applied the inputs since under its own rules",
		"why", p.Changed, "recorded_with", p.header.GameVersion, "recovered_with", c.Game.Version, "log", p.path)
	const shown = 20
	for _, failure := range p.Failures[:min(len(p.Failures), shown)] {
		if c.Boot.Strict {
			return advise(fmt.Errorf("%s: %w in strict mode: %w", p.path, machine.ErrUnfit, &failure))
		}
		c.Logger.Warn("a failure in the game, while it was recovered", "error", &failure, "failures", len(p.Failures))
	}
	return nil
}
