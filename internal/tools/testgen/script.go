package testgen

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/tools/explore"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// The most that a test takes. Ticks and timers count as steps, and not as calls.
const (
	maxCalls = 200
	maxSteps = 100_000
)

// script is a test as it is being written.
type script struct {
	Test
	log     *replay.Log
	options Options
	source  *source
	game    string // an expression

	// host plays along, since a log does not say when a task started.
	host    *machine.Host
	pending []*machine.Work // oldest first
	started time.Duration   // the time of the last step
	fresh   []*machine.Work // those that it started
	loaded  string          // the slot of the last load
	written map[uint32]bool // the slots that the test has, by the hash of their name

	calls   []call
	life    *life
	began   time.Duration
	lastDue time.Duration
	inexact bool // time passes otherwise in the test than it did in the log
	hasty   bool // the game has had another speed than the normal one
}

// life is one run of the game's process.
type life struct {
	options []string
	held    map[string]bool // those of the machine's own tasks that did not always end at once, and as they would in the test
}

// call is one statement of the test.
type call struct {
	at     time.Duration
	text   string
	life   *life
	opens  bool          // it begins that life, and lacks the options and the last bracket
	ifHeld string        // it is needed only if this task is held
	takes  time.Duration // the time that it lets pass by itself
}

func (s *script) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *script) add(c call) {
	c.life = s.life
	s.calls = append(s.calls, c)
}

func (s *script) read(ctx context.Context, game *lifecycle.Game) error {
	info := s.log.Info()
	from, to := info.FirstSeq, min(cmp.Or(s.options.To, info.LastSeq), info.LastSeq)
	if s.options.From != 0 {
		first, err := s.log.Step(s.options.From)
		if err != nil {
			return err
		}
		from = first.Input().Seq
	}
	if err := s.begin(ctx, game, from); err != nil {
		return err
	}
	steps := 0
	for step, err := range s.log.Steps(from) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if step.Input().Seq > to || s.Fault != "" {
			break
		}
		if err := s.take(step); err != nil {
			return err
		}
		if steps++; steps > maxSteps || len(s.calls) > maxCalls && len(s.needed()) > maxCalls {
			return fmt.Errorf("%s is too long for a test, which takes %d calls and %d steps: cut it down with replay shrink, or start later with --from", s.log.Path(), maxCalls, maxSteps)
		}
		s.play(step)
	}
	if to == info.LastSeq {
		if err := s.takeEnding(); err != nil {
			return err
		}
	}
	if s.inexact {
		s.note("the test fires each tick and timer at its exact moment, and the log did not: if the test passes with the bug, write it from what replay shrink makes of the log")
	}
	return nil
}

// begin starts the test just before a seq, unless the log boots there.
func (s *script) begin(ctx context.Context, game *lifecycle.Game, from uint64) error {
	player, err := replay.NewPlayer(game, s.log)
	if err != nil {
		return err
	}
	defer player.Close()
	if err := player.Jump(ctx, from-1); err != nil {
		return err
	}
	if first, err := s.log.Step(from); err == nil && machine.IsBoot(first.Input()) {
		keyframe, err := s.log.Keyframe(from - 1)
		if err == nil {
			s.host, err = machine.Restore(game, machine.Options{}, keyframe)
		}
		if err == nil {
			s.host.AwaitNobody()
		}
		return err
	}
	moment, err := player.Keyframe()
	if err == nil {
		s.host, _, err = machine.GoOn(game, machine.Options{}, moment, true)
	}
	if err == nil {
		s.began, s.pending, s.NeedsLog = s.host.Now(), s.host.AllWork(), true
		s.started, s.fresh = s.began, slices.Clone(s.pending)
		s.open(s.began, fmt.Sprintf("g := %s(t, %s, %s, %d", s.gametest("StartAt"), s.game, quote(s.options.Log), from-1))
	}
	return err
}

// open begins a life.
func (s *script) open(at time.Duration, text string, options ...string) {
	s.life = &life{options, map[string]bool{}}
	s.add(call{at: at, text: text, opens: true})
}

// take adds the calls that give the game a step's input.
func (s *script) take(step *bus.Step) error {
	in := step.Input()
	switch away, slept := machine.Absence(in); {
	case strings.HasPrefix(in.Source, bus.GuestPrefix), machine.IsResponse(in):
		return fmt.Errorf("seq %d comes from the code of %.80q, and a test runs the host alone: end the test before it, with --to", in.Seq, in.Source)
	case machine.IsPlumbing(in):
		return nil
	case machine.IsBoot(in):
		return s.boot(step)
	case machine.IsResume(in):
		return s.restart(step)
	case in.Source == bus.SourceTask:
		return s.report(step)
	case in.Source == bus.SourceClock:
		due, ok := s.host.NextDue()
		s.lastDue, s.inexact = step.Time, s.inexact || !ok || max(due, s.host.Now()) != step.Time
	case slept:
		s.add(call{at: step.Time, text: fmt.Sprintf("g.Suspend(%s)", s.source.duration(away)), takes: away})
	case in.Source == bus.SourceHost && in.Topic == lifecycle.Recovered.Topic(): // Restart raises it
		return nil
	default:
		text, err := s.input(in)
		if err != nil {
			return fmt.Errorf("seq %d: %w", in.Seq, err)
		}
		due, ok := s.host.NextDue()
		s.inexact = s.inexact || ok && due <= step.Time
		s.add(call{at: step.Time, text: text})
	}
	s.holdPending()
	return nil
}

// holdPending is called for an input that has overtaken the pending tasks.
func (s *script) holdPending() {
	for _, work := range s.pending {
		if !s.host.ReachesOut(work.About) {
			s.life.held[work.Name] = true
		}
	}
}

// play gives the host a step's input, and notes its tasks and any fault.
func (s *script) play(step *bus.Step) {
	in := step.Input()
	if machine.IsPlumbing(in) {
		return
	}
	if machine.IsResume(in) { // it starts them all again
		s.pending = nil
	}
	s.started, s.fresh = step.Time, nil
	if out, err := s.host.Step(step.Time, in); err == nil { // a build that differs may turn it away, as it will in the test
		s.fresh = out.Start
		s.pending = slices.DeleteFunc(append(s.pending, out.Start...), func(w *machine.Work) bool { return slices.Contains(out.Drop, w.ID) })
	}
	s.host.SetStrict()
	s.hasty = s.hasty || s.host.Speed() != 1

	fault := s.host.Err()
	if breach := s.host.Breach(true); fault == nil && breach != nil {
		fault = breach
	}
	for _, m := range step.Messages {
		if m.Topic == lifecycle.SaveLoaded.Topic() {
			loaded, _ := lifecycle.SaveLoaded.Payload(m) // a machine has encoded it
			s.loaded = loaded.Slot
		}
		if m.Topic == lifecycle.Failed.Topic() && fault == nil { // this build may have the fix already
			failure, err := lifecycle.Failed.Payload(m)
			fault = cmp.Or[error](err, &failure)
		}
	}
	if fault != nil {
		s.Fault = fmt.Sprintf("%s: %.300v", replay.Message{Message: *in}.Subject(), fault)
	}
}

// takeEnding adds what lies past the log's last step: the inputs that its process died on, and what was found in it.
func (s *script) takeEnding() error {
	crash, err := lookup.Kept(s.log).Crash()
	if err != nil || s.Fault != "" {
		return err
	}
	if crash != nil {
		for i := range crash.Steps {
			step := &crash.Steps[i]
			if err := s.take(step); err != nil {
				return err
			}
			if i < len(crash.Steps)-1 {
				s.play(step)
			} else {
				s.Fault = replay.Message{Message: *step.Input()}.Subject() + " kills or hangs the process"
			}
		}
	}
	if s.life == nil {
		return fmt.Errorf("%s has no inputs", s.log.Path())
	}
	find := s.log.Header().Find
	if find == nil || find.Kind == "reached" {
		return nil
	}
	if s.Fault = fmt.Sprintf("%.400s", find.What); find.Kind == "load" {
		s.add(call{at: s.started, text: fmt.Sprintf("g.ExpectRestored(%s)", quote(s.loaded))})
	}
	return nil
}

// needed returns the calls that the test has to make.
func (s *script) needed() []call {
	return slices.DeleteFunc(slices.Clone(s.calls), func(c call) bool { return c.ifHeld != "" && !c.life.held[c.ifHeld] })
}

// body returns the test's statements, with the time that passes between them.
func (s *script) body() string {
	var lines []string
	now := s.began
	advance := func(to time.Duration) {
		if to > now {
			lines, now = append(lines, s.advance(to-now)), to
		}
	}
	for _, c := range s.needed() {
		if advance(c.at); c.opens {
			c.text = strings.Join(append([]string{c.text}, s.optionsOf(c.life)...), ", ") + ")"
		}
		lines, now = append(lines, c.text), now+c.takes
	}
	if advance(s.lastDue); len(lines) == 1 {
		lines[0] = strings.TrimPrefix(lines[0], "g := ")
	}
	return strings.Join(lines, "\n") + "\n"
}

func (s *script) optionsOf(l *life) []string {
	options := append([]string{s.gametest("Scripted()")}, l.options...)
	if find := s.log.Header().Find; find != nil && find.Kind == "unsteady" {
		options = append(options, fmt.Sprintf("%s(%d)", s.gametest("Replays"), explore.Replays))
	}
	var held []string
	for _, name := range slices.Sorted(maps.Keys(l.held)) {
		held = append(held, s.taskName(name))
	}
	if len(held) > 0 {
		options = append(options, fmt.Sprintf("%s(%s)", s.gametest("Hold"), strings.Join(held, ", ")))
	}
	return options
}
