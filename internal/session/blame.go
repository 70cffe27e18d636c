package session

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Whatever was running when the process died is a suspect, and no more: a kill
// from outside looks just the same. The next session watches it (probation.go)
// and writes down what it sees (dossier.go). This file judges that record.

// suspect is an input or a task that has not got through since the process died in it.
type suspect struct {
	ID      identity
	Version string // of the game. Another version starts with no suspects
	Absent  int    // sessions since it last ran

	// These describe an input.
	Source    string        `json:",omitzero"`
	Returns   bool          `json:",omitzero"` // it comes back without anybody choosing to send it again
	Component state.SaveID  `json:",omitzero"` // whose code was running
	At        time.Duration `json:",omitzero"`
	Passes    int           `json:",omitzero"` // how often it must get through: the log may lack ticks before the fatal one
	Result    identity      `json:",omitzero"` // the game's task that it is the result of

	// These count against it.
	Deaths     int
	Reproduced int  `json:",omitzero"` // deaths early in a trial
	Late       int  `json:",omitzero"` // deaths in a trial that had lingered
	Proven     bool `json:",omitzero"` // by a fatal error on its goroutine, or the watchdog's mark

	Run     run  `json:",omitzero"`
	Cleared bool `json:",omitzero"`
}

// run is what is known of a suspect that is running.
type run struct {
	Goroutine string
	// Trial says that it runs by itself and at the first chance, so that a kill is unlikely to hit it.
	Trial bool `json:",omitzero"`
	// Lingered says that it has run long enough for a player to aim a kill at it.
	Lingered bool `json:",omitzero"`
	Stuck    bool `json:",omitzero"`
}

func (s *suspect) guilty() bool {
	return s.Proven && s.Deaths >= 2 || s.Reproduced >= 2 || s.Late >= maxLateDeaths
}

// maxLateDeaths is more than a player who force-quits a healthy game is likely to cause in a row.
const maxLateDeaths = 8

// identity is the same for an input or a task each time that it comes.
type identity struct {
	Name string // a topic, or a task's name
	Task bool   `json:",omitzero"`
	Hash uint64
}

func identifyTask(t lifecycle.TaskReport) identity {
	return identity{t.Name, true, xxh3.HashSeed(t.Owner[:], uint64(t.Input))}
}

func identifyInput(in *bus.Message) identity {
	if in.Source == bus.SourceTask { // a task need not give the same result twice
		task := identifyTask(reportIn(in))
		return identity{Name: in.Topic, Hash: xxh3.HashStringSeed(task.Name, task.Hash)}
	}
	hash := in.N
	for _, text := range [...]string{in.Source, in.Stream, in.ID} {
		hash = xxh3.HashStringSeed(text, hash)
	}
	for _, data := range [...][]byte{in.To[:], in.Data, in.Blob} {
		hash = xxh3.HashSeed(data, hash)
	}
	return identity{Name: in.Topic, Hash: hash}
}

func reportIn(in *bus.Message) lifecycle.TaskReport {
	report, _ := lifecycle.TaskProgress.Payload(*in) // a result has the same payload
	return report
}

// suspects are those of one game, by identity.
type suspects map[identity]*suspect

// forgetAfter is how many sessions a suspect may stay away.
const forgetAfter = 8

// judge returns the suspects in a dossier, having counted the last death
// against them. crash is the step in which that came, or nil.
func judge(path, version string, crash *logfile.Crash) suspects {
	all, fatal := readDossier(path)
	for id, s := range all {
		if s.Absent++; s.Cleared || s.Version != version || s.Absent > forgetAfter && !s.guilty() {
			delete(all, id)
		} else if s.Run.Goroutine != "" {
			s.Deaths++
			s.Proven = s.Proven || s.Run.Stuck || s.Run.Goroutine == fatal.goroutine || id.Task && s.Run.Goroutine == fatal.creator
			switch {
			case !s.Run.Trial || crash != nil && id.Task:
			case s.Run.Lingered:
				s.Late++
			default:
				s.Reproduced++
			}
			s.Run = run{}
		}
	}
	if crash != nil {
		accused := suspectOf(crash, version)
		if known := all[accused.ID]; known == nil || known.Component != accused.Component {
			all[accused.ID] = accused
		}
	}
	return all
}

func suspectOf(crash *logfile.Crash, version string) *suspect {
	step := fatalStep(crash)
	in := step.Input()
	s := &suspect{ID: identifyInput(in), Version: version, Source: in.Source, Component: crash.Running, At: step.Time, Passes: 1, Deaths: 1}
	s.Returns = !machine.IsOutside(in.Source) || in.ID != "" || in.Stream != "" || in.Source == bus.SourceAdapter && in.Topic == application.Changed.Topic()
	switch {
	case in.Topic == lifecycle.Tick.Topic():
		for _, earlier := range crash.Steps[:len(crash.Steps)-1] {
			if earlier.Input().Topic == in.Topic {
				s.Passes++
			}
		}
	case in.Source == bus.SourceTask && machine.RunsGameCode(reportIn(in)):
		s.Result = identifyTask(reportIn(in))
	}
	return s
}

// blame judges the suspects of a game that is being recovered. A guilty tick,
// timer or result costs the component that was running. Other guilty inputs, and
// tasks, are dealt with when they come.
func (p *Plan) blame(last *past, earlier []string, resume *machine.ResumeOptions) {
	c := &p.config
	crash, _ := logfile.Unfinished(last.path)
	if crash != nil {
		in := fatalStep(crash).Input()
		resume.DiedIn = in.Topic
		logger := c.Logger
		if !crash.Running.IsZero() {
			logger = logger.With("component", crash.Running)
		}
		logger.Warn("the last session ended in the middle of an input", "topic", in.Topic, "source", in.Source, "log", last.path)
	} else if c.Shared {
		crash = ownDeath(last, earlier)
	}
	if last.header.GameVersion != p.header.GameVersion {
		crash = nil
	}
	if crash != nil && machine.IsResume(fatalStep(crash).Input()) {
		resume.Save = false // a save hook may have killed it, and must not lock the player out
	}
	c.suspects = judge(filepath.Join(c.Logs, sessionDossier), p.header.GameVersion, crash)
	for id, s := range c.suspects {
		if id.Task || !s.guilty() || machine.IsOutside(s.Source) {
			continue
		}
		c.Logger.Warn("a component has at least twice killed the process, and is shut out", "component", s.Component, "topic", id.Name)
		resume.Quarantine, resume.DiedIn = s.Component, id.Name
		delete(c.suspects, id)
		if s.Result.Task { // a scene's builder has no component to lose, so its loader fails
			c.suspects[s.Result] = &suspect{ID: s.Result, Version: s.Version, Deaths: s.Deaths, Proven: true}
		}
	}
}

// hopelessAfter is how many deaths in one recovery convict it with no other evidence.
// It has no trial, since a player may well lose patience with a long one.
const hopelessAfter = 5

// tryRecovery must come before a log's game is recovered, on the same goroutine, and
// done after it. It says how often the process has died in that, and whether the log is to blame.
// Another call may take the place of done, and keeps what is known of this log.
func tryRecovery(c *Config, log string) (deaths int, guilty bool, done func()) {
	path, id := filepath.Join(c.Logs, recoveryDossier), identity{Name: filepath.Base(log), Task: true}
	closeDossier(path)
	all := judge(path, c.Game.Version, nil)
	s := cmp.Or(all[id], &suspect{ID: id, Version: c.Game.Version})
	d := startDossier(path, all)
	d.begin(s, false)
	return s.Deaths, s.guilty() || s.Deaths >= hopelessAfter, d.remove
}

// An input that kills its host kills one node after another, and each knows only
// of its own deaths. One counts if it lies within this many sessions, and this
// much of the game's time.
const (
	deathSessions = 16
	deathTime     = 30 * time.Second
)

// ownDeath returns the last time that this node died inside a step, if the game has got nowhere since.
func ownDeath(last *past, earlier []string) *logfile.Crash {
	for _, path := range slices.Backward(earlier[max(0, len(earlier)-deathSessions):]) {
		if crash, _ := logfile.Unfinished(path); crash != nil && last.info.End-fatalStep(crash).Time <= deathTime {
			return crash
		}
	}
	return nil
}

func fatalStep(crash *logfile.Crash) *bus.Step { return &crash.Steps[len(crash.Steps)-1] }
