package machine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
)

// Host is the machine of the process that owns the order of messages.
type Host struct {
	*Machine
	once  *once
	saver saver
	peers peers
}

var hostPlans = plans(map[string]string{
	jobBoot:   "read check" + startGlobals + "fetch" + startScenes + "gather barrier letters",
	jobLoad:   "read check fetch keep" + startGlobals + startScenes + "letters barrier loaded",
	jobScene:  "choose fetch keep swap scene-inits start barrier autosave",
	jobSave:   savePlan,
	jobAuto:   savePlan,
	jobRescue: "veto hooks cut-alone write written",
	jobQuit:   savePlan + " dismiss barrier stop",
	jobList:   "list",
	jobDelete: "delete deleted",
	jobPace:   "call barrier caught-up",
	jobLeave:  "see-off barrier remove",
})

const savePlan = "ask clients hooks cut guests write written"

// NewHost checks a game's definitions, and returns a host whose first input must be a [BootInput].
func NewHost(game *lifecycle.Game, o Options) (*Host, error) {
	h, err := emptyHost(game, o)
	if err == nil {
		_, err = h.restore(image.New(h.build()), &records.Keyframe{})
	}
	return h, err
}

// Restore returns the host that a keyframe holds. A running component that this
// build cannot decode is an error.
func Restore(game *lifecycle.Game, o Options, keyframe *records.Keyframe) (*Host, error) {
	h, unfit, err := restoreHost(game, o, keyframe)
	if unfit != nil {
		return nil, fmt.Errorf("the keyframe at seq %d: %w", keyframe.Seq, unfit)
	}
	return h, err
}

func restoreHost(game *lifecycle.Game, o Options, keyframe *records.Keyframe) (h *Host, unfit, err error) {
	im, err := decodeImage(keyframe)
	if err == nil {
		h, err = emptyHost(game, o)
	}
	if err == nil {
		unfit, err = h.restore(im, keyframe)
	}
	if err != nil {
		return nil, nil, err
	}
	return h, unfit, nil
}

func emptyHost(game *lifecycle.Game, o Options) (*Host, error) {
	m, err := newMachine(game, o)
	if err != nil {
		return nil, err
	}
	h := &Host{Machine: m}
	m.role, m.taskSource, m.jobs.plans = hostRole{h}, bus.SourceTask, hostPlans
	m.jobs.stages["choose"] = m.loader.chooseScenes
	h.saver.init(h)
	h.peers.init(h)
	handle(m, boot.Declaration(), h.boot)
	handle(m, resume.Declaration(), h.resume)
	handle(m, woke.Declaration(), h.wake)
	handle(m, lagged.Declaration(), h.lag)
	handle(m, lifecycle.SetSpeed.Declaration(), h.setSpeed)
	handle(m, alarm.Declaration(), h.ring)
	handle(m, lifecycle.PlayerArrived.Declaration(), h.playerArrived)
	handle(m, lifecycle.PlayerLeft.Declaration(), h.playerLeft)
	handle(m, lifecycle.Quit.Declaration(), h.quit)
	handle(m, lifecycle.Pause.Declaration(), h.pauseFor)
	handle(m, lifecycle.LoadScene.Declaration(), func(r *lifecycle.SceneRequest) error {
		return h.requestScene(r, &job{Scenes: []string{r.Scene}, Replace: true})
	})
	handle(m, lifecycle.AddScene.Declaration(), func(r *lifecycle.SceneRequest) error { return h.requestScene(r, &job{Scenes: []string{r.Scene}}) })
	handle(m, lifecycle.RemoveScene.Declaration(), func(r *lifecycle.SceneRequest) error { return h.requestScene(r, &job{Leaving: []string{r.Scene}}) })
	return h, nil
}

func (h *Host) restore(im *image.Machine, keyframe *records.Keyframe) (unfit, err error) {
	unfit, err = h.Machine.restore(im, keyframe)
	h.once = newOnce(im.Once)
	h.peers.reroute()
	return unfit, err
}

// Step handles one input, at the given time on the logged clock, to completion.
//
// An error means that the input was turned away and nothing changed. It is a
// [*Duplicate] for a resend, and otherwise a [*bus.Error].
func (h *Host) Step(at time.Duration, in *bus.Message) (*Output, error) {
	if err := h.once.check(in); err != nil {
		return nil, err
	}
	if refusal := h.apply(at, in); refusal != nil {
		return nil, refusal
	}
	h.once.remember(&h.courier.step)
	return h.result(), nil
}

// apply is Step for an input that is known to be no resend.
func (h *Host) apply(at time.Duration, in *bus.Message) *bus.Error {
	admitted := *in
	r, payload, refusal := h.admit(&admitted)
	switch {
	case refusal == nil:
		h.take(at, &admitted, r, payload)
	case in.Stream == "":
		return refusal
	default:
		h.take(at, new(rejection(in, refusal)), nil, nil)
	}
	if h.peers.countLead(in) {
		h.finish()
	}
	h.setRate()
	return nil
}

// take runs the step of an input that has been admitted.
func (h *Host) take(at time.Duration, in *bus.Message, r *route, payload any) {
	h.begin(at)
	if isTimer(in) {
		t := h.timers.behind(in)
		h.timers.fire(t, h.clock(t.Real))
	}
	h.courier.deliver(h.courier.record(*in), r, payload)
	h.countPlay()
	if h.finish(); h.changed && !h.state.Unsaved && !h.Done() {
		h.saver.planAutosave()
	}
}

// Busy reports whether the driver must keep outside inputs back. Between two worlds,
// one could reach a component whose saved state is about to replace its own.
func (h *Host) Busy() bool { return h.BetweenWorlds() || h.saver.writesFirst() && !h.Done() }

func isTimer(in *bus.Message) bool {
	return in.Source == bus.SourceClock && in.Topic != lifecycle.Tick.Topic()
}

// Due returns the earliest tick or timer that is due by now, as an input.
func (h *Host) Due(now time.Duration) (bus.Message, bool) { return h.due(now, false) }

// DueInFrame is Due during the frame of an engine that ticks the game itself.
func (h *Host) DueInFrame(now time.Duration) (bus.Message, bool) { return h.due(now, true) }

func (h *Host) due(now time.Duration, inFrame bool) (bus.Message, bool) {
	switch at, t, ok := h.earliest(inFrame); {
	case !ok || at > now:
		return bus.Message{}, false
	case t != nil:
		return t.input(), true
	}
	return tickInput, true
}

// NextTick returns the input for the one tick of such a frame. It returns false if the
// game is paused, nothing in it ticks, or it is not at normal speed.
func (h *Host) NextTick() (bus.Message, bool) {
	return tickInput, h.gameTimeRuns() && h.ticking() && !h.Done() && h.state.Rate == image.Normal
}

// Ask answers a query between steps, as its sender would have been answered. Nothing is logged.
func (h *Host) Ask(query bus.Message) ([]byte, error) {
	query.Source = cmp.Or(query.Source, bus.SourceOwner)
	reply, err := h.Watch(query, nil)
	if reply.Err != nil {
		return nil, reply.Err
	}
	return reply.Data, err
}
