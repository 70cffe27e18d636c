package machine

import (
	"cmp"
	"math/rand/v2"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
)

// hostRole is the host's side of [role].
type hostRole struct{ h *Host }

func (r hostRole) number(*bus.Message) uint64 {
	r.h.state.Seq++
	return r.h.state.Seq
}

func (r hostRole) dispatch(message *bus.Message, live bool) {
	courier := &r.h.courier
	switch route := r.h.routes[message.Topic]; {
	case !live:
		courier.record(*message)
	case route == nil || !route.Latches || !r.h.cast.latched(route.Topic):
		courier.deliver(courier.record(*message), route, nil)
	}
}

func (r hostRole) drawID() *rand.PCG {
	r.h.courier.step.NewIDs++
	return r.h.state.World.IDs
}

func (hostRole) logsQueries() bool                   { return true }
func (hostRole) pauseRequested(string, bool)         {}
func (r hostRole) pauseWanted() bool                 { return len(r.h.state.Pausers) > 0 }
func (hostRole) taskError(err *bus.Error) *bus.Error { return err }
func (hostRole) letters() []image.Letter             { return nil }
func (r hostRole) addTo(im *image.Machine)           { im.Once = r.h.once.Once }

func (r hostRole) tearingDown(j *job) {
	switch j.Kind {
	case jobScene:
		r.h.played(true)
		r.h.peers.raiseBarrier(j, barrierCall{Stage: stageScene, Scenes: j.Scenes, Leaving: j.Leaving, Fresh: j.Fresh})
	case jobBoot, jobLoad:
		r.h.descendFrom(j)
		r.h.peers.beginEpoch(j)
	}
}

func (r hostRole) jobEnded(j *job) {
	h := r.h
	h.cancelAlarm(alarmCall{For: forBarrier})
	if j.Err != nil && j.Slot == autoSlot && j.Done == "write" && !j.Vetoed && h.state.Latest != nil {
		h.state.FailLatest()
	}
	switch {
	case j.Err == nil:
	case j.Kind == jobQuit:
		h.halt(bus.ErrFailed.Withf("the game could not be saved, and the next start will recover it from the log: %v", j.Err))
	case j.Kind == jobBoot:
		h.state.Damaged = j.Damaged
		h.halt(j.Err)
	case j.Slot == autoSlot && j.Kind != jobLoad && j.Kind != jobDelete:
		h.saver.planAutosave()
	}
	if !h.halted() { // a boot or load has brought its own
		h.takeUpSpeed()
	}
	var list []byte
	if j.Kind == jobList && j.Err == nil {
		list = j.Result
	}
	h.courier.reply(j.Reply, list, cmp.Or(j.Err, j.Trouble))
}

// jobAbandoned leaves a running game's jobs unanswered, since recovery goes on with them.
func (r hostRole) jobAbandoned(j *job) {
	if !r.h.state.Ready {
		r.h.courier.reply(j.Reply, nil, bus.AsError(r.h.Err()))
	}
}
