package reprise

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

// start is how a session begins.
type start struct {
	machine  *lifecycle.Machine
	inputs   []bus.Message
	header   eventlog.Header
	recovers bool
	poison   *bus.Message // an outside input that has killed the process twice
}

// past is the end of an earlier session.
type past struct {
	*lifecycle.Recovery
	path    string
	header  eventlog.Header
	lastSeq uint64
	end     time.Duration
	ticked  bool // a tick has completed in it
}

// planStart reads the end of the folder's logs. Sessions that never got to
// their first scene are passed over.
func planStart(game *lifecycle.Game, home *folder, o Options) (*start, error) {
	s := &start{header: logfile.ThisBuild(game.Name, game.Version)}
	if s.header.Seed = rand.Uint64() >> 11; o.Seed != nil { // a drawn seed survives any JSON reader
		s.header.Seed = *o.Seed
	}
	boot := lifecycle.BootOptions{Seed: s.header.Seed, Date: time.Now(), New: o.New, Load: o.Load, Strict: o.Strict}
	if meta, err := savestore.New(home.dir).Meta(cmp.Or(o.Load, "auto")); err == nil && !o.New {
		s.header.Parent = meta.Session
	}

	paths, err := logfile.Sessions(home.sessions())
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		s.machine, err = lifecycle.NewMachine(game)
		s.inputs = []bus.Message{lifecycle.BootInput(boot)}
		return s, err
	}
	var last *past
	var lastSeq uint64
	for ; len(paths) > 0 && (last == nil || !last.Started()); paths = paths[:len(paths)-1] {
		if last, err = readPast(game, paths[len(paths)-1]); err != nil {
			return nil, err
		}
		lastSeq = max(lastSeq, last.lastSeq)
	}

	resume := lifecycle.ResumeOptions{Date: boot.Date}
	if s.recovers = last.Started() && last.Crashed(); s.recovers {
		s.header.Parent, s.header.Seed = last.header.Session, last.header.Seed
		boot = lifecycle.BootOptions{Seed: s.header.Seed, Date: boot.Date, Strict: o.Strict}
		s.blame(last, paths, &resume, o)
		reportRecovery(last, game, o)
	}
	s.machine, s.inputs, err = last.Next(lastSeq, boot, resume)
	return s, err
}

func readPast(game *lifecycle.Game, path string) (p *past, err error) {
	p = &past{path: path}
	if err := p.read(game); err != nil {
		return nil, fmt.Errorf("%w\nthe game cannot go on from that log: put in its place the copy that \"replay repair\" makes of what is intact, or move it away to start from the last save", err)
	}
	if p.header.Game != game.Name {
		return nil, fmt.Errorf("%s is a log of the game %q, and this is %q: give each game its own folder", path, p.header.Game, game.Name)
	}
	return p, nil
}

func (p *past) read(game *lifecycle.Game) error {
	log, err := logfile.Open(p.path)
	if err != nil {
		return err
	}
	defer log.Close()
	if p.header, p.lastSeq = log.Header(), log.Info().LastSeq; p.header.Game != game.Name {
		return nil
	}
	keyframe, err := log.Keyframe(p.lastSeq)
	if err != nil {
		return err
	}
	if p.Recovery, err = lifecycle.NewRecovery(game, keyframe); err != nil {
		return fmt.Errorf("%s: %w", p.path, err)
	}
	p.end, p.ticked = log.Info().End, len(log.Keyframes()) > 1
	if keyframe.Seq == p.lastSeq {
		return nil
	}
	for step, err := range log.Steps(keyframe.Seq + 1) {
		if err != nil {
			return err
		}
		p.Apply(step)
		p.ticked = p.ticked || isTick(step)
	}
	return nil
}

func isTick(step *bus.Step) bool { return step.Input().Topic == lifecycle.Tick.Topic() }

// blame looks at the input in which the process died, if it died in one. That
// input is not applied again. But a timer, tick or task comes back by itself,
// and a client resends. Once may be bad luck, such as a kill from outside. If
// the very same input kills the next session too, it is shut out, until the
// game has another version.
func (s *start) blame(last *past, earlier []string, resume *lifecycle.ResumeOptions, o Options) {
	crash, _ := logfile.Unfinished(last.path)
	var before *eventlog.Crash
	if crash != nil {
		in := fatalStep(crash).Input()
		resume.DiedIn = in.Topic
		o.Logger.Warn("the last session ended in the middle of an input", "topic", in.Topic, "source", in.Source, "component", crash.Running, "log", last.path)
	}
	if o.Cluster.URL != "" {
		crash, before = ownDeaths(last, earlier)
	} else if crash != nil && len(earlier) > 0 {
		before, _ = logfile.Unfinished(earlier[len(earlier)-1])
	}
	if before == nil || last.header.GameVersion != s.header.GameVersion {
		return
	}
	in := fatalStep(crash).Input()
	if isTick(fatalStep(crash)) && (last.ticked || slices.ContainsFunc(crash.Steps[:len(crash.Steps)-1], func(s bus.Step) bool { return isTick(&s) })) {
		return
	}
	if before.Running != crash.Running || !sameInput(fatalStep(before).Input(), in) {
		return
	}
	if in.Source == bus.SourceClock || in.Source == bus.SourceTask {
		resume.Quarantine = crash.Running
	} else {
		s.poison = in
	}
}

func fatalStep(crash *eventlog.Crash) *bus.Step { return &crash.Steps[len(crash.Steps)-1] }

func sameInput(a, b *bus.Message) bool {
	return a.N == b.N && a.Stream == b.Stream && a.ID == b.ID && a.Topic == b.Topic && a.Source == b.Source && a.To == b.To &&
		bytes.Equal(a.Data, b.Data) && bytes.Equal(a.Blob, b.Blob)
}

func reportRecovery(last *past, game *lifecycle.Game, o Options) {
	if why := last.Rebuilt(); why != "" {
		o.Logger.Warn("the last session crashed, and this build does not replay it: the game was rebuilt from its last recorded state and the inputs since",
			"why", why, "recorded_with", last.header.GameVersion, "rebuilt_with", game.Version, "log", last.path)
		return
	}
	o.Logger.Info("recovered the last session, which did not end cleanly", "seq", last.lastSeq, "log", last.path)
}
