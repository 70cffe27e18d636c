package gametest

import (
	"bytes"
	"errors"
	"log/slog"
	"math"
	"path/filepath"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/ration"
	"github.com/reprise/reprise/internal/session"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

// A step is captured, and its components are rebuilt in the replay, unless the game
// changes more state than this. One that does is checked as often as this pays for.
const (
	capturePerStep = 128 << 10
	captureCredit  = 8 << 20
)

// life is one run of the game's process.
type life struct {
	options
	knowing
	game    *lifecycle.Game
	session *session.Session
	machine *machine.Host
	ended   bool
	began   time.Duration
	now     time.Duration
	owed    time.Duration // the game time that [Game.Tick] has yet to let pass; rounding leaves it below zero

	captures  ration.Ration
	capturing bool // the last step was to have one

	messages []bus.Message
	heard    map[listener]int // how many messages each has been through
	loaded   load

	unsent  []*Request // they wait while the machine is between two worlds
	tasks   []pendingTask
	inputs  int      // since the test last acted or time last moved
	working bool     // the last step has started or dropped tasks
	changes []func() // to the tasks; the log's goroutine adds one, and takeWork waits for that
}

type knowing = codec.Knowing

func (r *run) begin(game *lifecycle.Game, o options) {
	r.t.Helper()
	if !o.date.IsZero() {
		r.date = o.date
	}
	o.boot.Date = r.date
	l := &life{options: o, game: game, heard: map[listener]int{}, captures: ration.Ration{PerStep: capturePerStep, Credit: captureCredit}}
	plan, err := o.plan(session.Config{
		Game: game, Topics: machine.DescriptionText(game), Boot: o.boot, Machine: machine.Options{OnPanic: func(cause string, stack []byte) { r.t.Logf("%s\n%s", cause, stack) }},
		Logs: r.logs(), Log: logfile.Options{NoSync: true, MaxSize: math.MaxInt64}, WantsCapture: l.wantsCapture,
		Store: savestore.New(r.dir), Logger: slog.New(slog.NewTextHandler(testLog{r.t}, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	r.must(err)
	l.session, err = session.Begin(plan, session.Owner{Tasks: l.changeTasks, Stepped: r.stepped})
	r.must(err)
	l.machine, l.began, l.now = l.session.Host, l.session.Host.Now(), l.session.Host.Now()
	l.knowing = codec.Know(l.machine.Types())
	r.sessions, r.marked = append(r.sessions, l.session.Name()), r.marked || plan.HasSecrets()
	if r.life = l; !o.noReplay {
		r.played = append(r.played, played{game, filepath.Join(r.logs(), l.session.Name()+layout.LogExt), o.replays})
	}
	if o.moment == nil {
		r.step(plan.First, nil)
	} else {
		r.takeUpTasks()
	}
	r.settle()
}

func (l *life) wantsCapture(size int) bool {
	l.capturing = l.captures.Covers(size)
	return l.capturing
}

// testLog puts a node's warnings in the test's log.
type testLog struct{ t TB }

func (l testLog) Write(line []byte) (int, error) {
	l.t.Logf("%s", bytes.TrimSpace(line))
	return len(line), nil
}

// end closes the log with a keyframe, so that the replay compares the whole machine.
func (r *run) end() {
	r.t.Helper()
	if r.life == nil || r.ended {
		return
	}
	r.ended = true
	if err := errors.Join(r.session.Checkpoint(), r.session.Close()); err != nil && !r.t.Failed() {
		r.t.Errorf("%v", err)
	}
}

// step gives the session one input. request is nil for the game's own inputs.
func (r *run) step(in bus.Message, request *Request) {
	r.t.Helper()
	if r.ended {
		r.t.Fatalf("the game has crashed: Restart recovers it")
	}
	if r.inputs++; r.inputs > maxInputs {
		r.t.Fatalf("the game has given itself %d inputs with no time passing, the last being %s: hold the task that starts itself again, or give the timer an After", maxInputs, in.Topic)
	}
	before, heard := r.machine.Seq(), len(r.messages)
	_ = r.session.Step(r.now, &in, session.Waiter{Reply: request.settle}) // the request has the refusal
	if request != nil && !request.done {
		request.reply.Seq = min(before+1, r.machine.Seq())
	}
	r.takeWork()
	if err := r.session.Err(); err != nil && r.machine.Seq() > before && (!r.mayStop || r.machine.Err() == nil) {
		r.t.Fatalf("the game stopped at seq %d (%s): %v", before+1, in.Topic, err)
	}
	r.noteLoad(r.messages[heard:])
	if breach := r.machine.Breach(true); breach != nil && r.machine.Seq() > before {
		r.t.Fatalf("at seq %d (%s), %v", before+1, in.Topic, breach)
	}
}

// stepped keeps a step's messages for the test to look at.
func (r *run) stepped(out *machine.Output) {
	r.t.Helper()
	if r.capturing && !out.Step.Captured && r.boot.Strict { // otherwise the game goes on, as on a node, and its saves fail
		_, err := r.machine.Capture()
		r.must(err)
	}
	r.working = len(out.Start)+len(out.Drop) > 0
	for _, m := range out.Step.Messages {
		m.Data, m.Blob = bytes.Clone(m.Data), nil
		r.messages = append(r.messages, m)
	}
}
