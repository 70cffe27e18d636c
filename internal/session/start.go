package session

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strconv"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/autosave"
	"github.com/reprise/reprise/internal/lineage"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Plan is how a session will begin.
type Plan struct {
	// First is the first input: a boot, or after a crash a resume.
	First bus.Message
	// Doomed says why the boot is sure to fail, if it is. No file has then been changed, and none need be.
	Doomed error

	config   Config
	host     *machine.Host
	keyframe *records.Keyframe // of host
	header   eventlog.Header

	lastSeq  uint64 // no earlier session has used a higher one
	caution  int
	aside    []lostSession
	heritage machine.Heritage
}

// NewPlan reads the end of the logs, and decides whether to resume the last game
// or to boot. Whatever game would otherwise be lost, it first puts in a slot
// (rescue.go). It changes no file until it has read all that it depends on.
func NewPlan(c Config) (*Plan, error) {
	p := planFor(c)
	if _, err := c.Store.Meta(p.bootSlot()); errors.Is(err, state.ErrNewer) && !c.Boot.New { // boot reports any other trouble
		return nil, err
	}
	paths, err := logfile.Sessions(c.Logs)
	if err != nil {
		return nil, err
	}
	if len(paths) > 0 {
		defer p.beginTrying(paths[len(paths)-1])()
	}
	last, err := p.readLast(paths)
	if err != nil {
		return nil, err
	}
	p.heritage.Past, p.heritage.Restore = logfile.Steps(c.Logs), restorer(c)
	if last != nil {
		p.heritage.Descent, p.header.Secrets = last.Descent, last.header.Secrets
	}
	if p.header.Secrets, err = machine.MarksText(c.Game, p.header.Secrets); err != nil {
		return nil, err
	}
	if last != nil && last.Crashed && last.save == nil {
		if resumed, err := p.resume(last); resumed || err != nil {
			return p, err
		}
		if err := p.saveInstead(last); err != nil {
			return nil, err
		}
	}
	return p, p.boot(last)
}

func planFor(c Config) *Plan {
	p := &Plan{config: c, header: logfile.ThisBuild(c.Game.Name, c.Game.Version)}
	p.header.Seed, p.header.Started, p.header.Topics = c.Boot.Seed, c.Boot.Date.UTC(), c.Topics
	return p
}

// HasSecrets reports whether the game, or an earlier build in its folder, marks any.
func (p *Plan) HasSecrets() bool { return p.header.Secrets != "" }

// A start runs the game's code on what the logs hold. Each time that this keeps
// killing the process, the next start runs less of it.
const (
	runNoStep = iota + 1 // keyframes are decoded, and no more
	runNothing
)

// beginTrying sets the caution from the earlier starts that had the same newest log.
func (p *Plan) beginTrying(log string) (done func()) {
	for {
		deaths, guilty, done := tryRecovery(&p.config, log+"."+strconv.Itoa(p.caution))
		if p.caution == runNothing || !guilty && (deaths < 2 || !p.leavesGame()) {
			return done
		}
		p.caution++
	}
}

func (p *Plan) bootSlot() string { return cmp.Or(p.config.Boot.Load, autosave.Slot) }

// auto describes the autosave. It returns nil if there is none, or if it cannot be read, and then found is set.
func (p *Plan) auto() (meta *state.Meta, found bool) {
	read, err := p.config.Store.Meta(autosave.Slot)
	if err != nil || read.Game != "" && read.Game != p.config.Game.Name {
		return nil, !errors.Is(err, fs.ErrNotExist)
	}
	return &read, true
}

// resume goes on with a crashed game, unless the autosave has a better one, or it cannot be logged.
func (p *Plan) resume(last *past) (resumed bool, err error) {
	auto, _ := p.auto()
	foreign := auto != nil && !last.Descent.Lineage.Knows(lineage.Of(*auto))
	behind := !last.Autosaving() && p.autoIsBehind()
	if foreign {
		if err := machine.CheckVersions(p.config.Game, *auto); err != nil {
			return false, fmt.Errorf("slot %q: %w", autosave.Slot, err)
		}
	}
	// A game that vetoes autosaves, such as a title screen, stands for its last one.
	if foreign && lineage.Of(*auto).Beats(last.Descent.Lineage) || (foreign || behind) && last.Vetoed() {
		return false, nil
	}
	if err := last.report(&p.config); err != nil {
		return false, err
	}
	after := machine.ResumeOptions{Save: auto == nil || !lineage.Of(*auto).Holds(last.Descent.Lineage)}
	p.blame(last, last.earlier, &after)
	p.host, p.First = last.Resume(p.lastSeq, p.config.Boot, after)
	if foreign {
		err = p.displaceAuto()
	} else if behind {
		err = p.restoreLatest()
	}
	if err != nil {
		return false, err
	}
	if err := errors.Join(p.keepLandmarks(&p.heritage.Lineage), p.keepAside()); err != nil {
		return false, err
	}
	if last.flaw = p.takeKeyframe(); last.flaw != nil {
		return false, nil
	}
	p.header.Parent, p.header.Seed = last.header.Session, last.header.Seed
	return true, nil
}

// boot begins a session that loads a slot, or starts a new game.
func (p *Plan) boot(last *past) (err error) {
	c := &p.config
	var before *machine.Recovery
	if last != nil {
		before = last.Recovery
	}
	if _, err := c.Store.Meta(autosave.Slot); errors.Is(err, state.ErrDamaged) && !p.leavesGame() {
		if p.Doomed = err; p.heritage.Latest != nil || last != nil && last.Crashed { // it may be half synced, so it is for a person to move
			p.Doomed = fmt.Errorf("%w\nor move that file away, and the next start makes this computer's last autosave again", err)
		}
	} else if err := errors.Join(p.keepAside(), p.settleSaves(last)); err != nil {
		return err
	}
	if meta, err := c.Store.Meta(p.bootSlot()); err == nil && !c.Boot.New {
		p.header.Parent = meta.Session
	}
	if p.host, p.First, err = machine.Boot(c.Game, c.Machine, before, p.lastSeq, c.Boot); err != nil {
		return err
	}
	return p.takeKeyframe()
}

func (p *Plan) takeKeyframe() (err error) {
	p.heritage.Run = rand.Uint64()
	p.host.Inherit(p.heritage)
	if p.keyframe, err = p.host.Keyframe(); err == nil {
		err = logfile.CheckKeyframe(p.keyframe)
	}
	return err
}

// lostSession is a session that cannot be recovered to its end.
type lostSession struct {
	lifecycle.LostSession
	path string
}

// keepAside marks the logs of such sessions, so that retention passes over them, and tells of them.
func (p *Plan) keepAside() error {
	for _, lost := range p.aside {
		if err := logfile.Keep(lost.path); err != nil {
			return fmt.Errorf("cannot mark a log to be kept: %w", err)
		}
		p.config.Logger.Warn("a session cannot be recovered to its end, and is set aside", "log", lost.path, "recovered_to_seq", lost.Seq, "why", lost.Cause)
		machine.Tell(&p.heritage, lifecycle.SetAside, lost.LostSession)
	}
	p.aside = nil
	return nil
}
