package machine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
)

// Guest is the machine of a process that follows the host's steps. What it
// raises waits in the outbox, numbered, and takes effect when it comes back on
// the feed. So a guest that restarts from an old keyframe raises the same
// messages again, and each applies once.
type Guest struct {
	*Machine
	own     image.Guest
	hearing uint64                   // the seq of the message being handled
	hear    func(*bus.Message) error // handle, unless a recovery has put itself in between
	base    base
}

// ErrRejoin says that the host has begun a game which this guest is not part of.
var ErrRejoin = errors.New("the host has started afresh")

var guestPlans = plans(map[string]string{
	jobLoad:  "relive fetch" + startGlobals + startScenes + "letters",
	jobScene: "fetch swap scene-inits start",
	jobSave:  "hooks pack",
	jobLeave: "hooks settle pack stop",
	jobQuit:  "stop",
	jobPace:  "",
})

// JoinInput returns the input with which a guest joins. Its answer is for
// [RecoverGuest]. With fresh set, the guest starts from the records that the host
// has of it, and does not run the feed forward from its last keyframe.
func JoinInput(game *lifecycle.Game, fresh bool) (bus.Message, error) {
	s, err := newSchema(game)
	if err != nil {
		return bus.Message{}, err
	}
	request := joining{Name: game.Name, Fresh: fresh, Ticks: s.tickRoute.handlers != nil, Secrets: s.marksText(game.Name, nil)}
	for _, k := range s.kinds {
		request.Ticks = request.Ticks || k.Hooks[lifecycle.HookTick] != nil
	}
	for _, topic := range sortedKeys(s.routes) {
		if r := s.routes[topic]; !r.reserved {
			request.Handles = append(request.Handles, image.Handled{Topic: topic, Kind: r.Kind.String(), Access: r.Access, Latches: r.Latches})
		}
	}
	for _, former := range sortedKeys(s.changes.renamed[erased.ThingTopic]) { // the host passes these on as they are
		if r := s.routes[s.changes.topic(former)]; r != nil && r.Kind != bus.KindEvent {
			request.Handles = append(request.Handles, image.Handled{Topic: former, Kind: r.Kind.String(), Access: r.Access})
		}
	}
	return join.Message(request)
}

// IsJoining reports whether an input is an accepted joining of the guest with that name.
func IsJoining(in *bus.Message, name string) bool {
	return in.Topic == join.Topic() && in.Source == bus.GuestPrefix+name && in.Err == nil
}

// BeginsGuest reports whether a step is a joining from which the guest starts afresh.
func BeginsGuest(step *bus.Step, name string) bool {
	return IsJoining(step.Input(), name) && slices.ContainsFunc(step.Messages, isBarrier)
}

// NewGuest returns a guest, if step is one from which it can begin: its first
// joining, or a whole keyframe of it. Otherwise it returns nil. The guest must
// then [Guest.Follow] the steps that hold the seqs after its own.
func NewGuest(game *lifecycle.Game, o Options, step *bus.Step) (*Guest, error) {
	g, unfit, err := beginGuest(game, o, step, nil)
	if err := cmp.Or(err, unfit); err != nil {
		return nil, err
	}
	return g, nil
}

// beginGuest is NewGuest. If point is not nil, it is a difference to apply to the keyframe.
func beginGuest(game *lifecycle.Game, o Options, step *bus.Step, point []byte) (g *Guest, unfit, err error) {
	in, source := step.Input(), bus.GuestPrefix+game.Name
	joins := BeginsGuest(step, game.Name)
	if !joins && (in.Source != source || in.Err != nil || in.Topic != guestKeyframe.Topic()) {
		return nil, nil, nil
	}
	m, err := newMachine(game, o)
	if err != nil {
		return nil, nil, err
	}
	g = &Guest{Machine: m}
	g.hear, m.role, m.process, m.taskSource, m.jobs.plans = g.handle, guestRole{g}, game.Name, source, guestPlans
	maps.Copy(m.jobs.stages, map[string]stage{"hooks": m.runSaveHooks, "settle": g.settleAccounts, "pack": g.packSnapshot, "relive": g.relive})

	im, keyframe := image.New(m.build()), &records.Keyframe{}
	im.Seq, im.Now = in.Seq-1, step.Time
	im.Guest = &image.Guest{Name: game.Name, Source: source, Stream: fmt.Sprintf("%s/%d", game.Name, in.Seq)}
	if !joins {
		if im, keyframe, err = unpackKeyframe(in.Blob, point); err != nil {
			return nil, nil, err
		}
	}
	g.own = *im.Guest
	unfit, err = m.restore(im, keyframe)
	return g, unfit, err
}

func isBarrier(m bus.Message) bool { return m.Topic == barrierRaised.Topic() }

// Due returns the earliest timer that is due by now, for the host. It fires when it comes back.
func (g *Guest) Due(now time.Duration) (bus.Message, bool) {
	at, t, ok := g.earliest(false)
	if !ok || at > now {
		return bus.Message{}, false
	}
	g.timers.dequeue(t)
	return t.input(), true
}

// guestRole is a guest's side of [role].
type guestRole struct{ g *Guest }

func (r guestRole) number(*bus.Message) uint64            { return r.g.hearing } // a guest has no seqs to give
func (r guestRole) dispatch(message *bus.Message, _ bool) { r.g.post(*message) }
func (r guestRole) drawID() *rand.PCG                     { return r.g.state.World.IDs }
func (guestRole) logsQueries() bool                       { return false }
func (r guestRole) pauseWanted() bool                     { return r.g.state.Paused } // it pauses when the host does
func (guestRole) tearingDown(*job)                        {}
func (r guestRole) addTo(im *image.Machine)               { im.Guest = &r.g.own }
func (r guestRole) jobAbandoned(j *job)                   { r.g.arrive(j, bus.AsError(r.g.Err())) }

func (r guestRole) pauseRequested(requester string, hold bool) {
	r.g.tell(lifecycle.Pause.Declaration(), lifecycle.PauseRequest{By: requester, Paused: hold})
}

// taskError lets a guest do without a scene, since it need not have components in every one.
func (guestRole) taskError(err *bus.Error) *bus.Error {
	if err != nil && errors.Is(err, bus.ErrNoHandler) {
		return nil
	}
	return err
}

func (r guestRole) jobEnded(j *job) {
	if j.Err != nil && j.Kind == jobLoad {
		r.g.state.Damaged = j.Damaged
		r.g.halt(j.Err)
	}
	r.g.arrive(j, cmp.Or(j.Err, j.Trouble))
}

func (r guestRole) letters() (letters []image.Letter) {
	for i := range r.g.own.Outbox {
		sent := &r.g.own.Outbox[i]
		if sent.Cause >= r.g.own.Epoch && !strings.HasPrefix(sent.Topic, "lifecycle.") && sent.Topic != lifecycle.Absent.Topic() {
			letters = append(letters, letterOf(sent))
		}
	}
	return letters
}
