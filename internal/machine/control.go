package machine

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
)

// These are the host's handlers for the commands that steer a session.

// BootOptions say how a session begins. By default it loads "auto", or begins a
// new game if there is no such slot.
type BootOptions struct {
	Seed   uint64    `json:"seed,string"` // of a new game
	Date   time.Time `json:"date"`
	New    bool      `json:"new,omitzero"`
	Load   string    `json:"load,omitzero"`
	Strict bool      `json:"strict,omitzero"` // stop at the first failure
}

// BootInput returns the first input of a new host.
func BootInput(o BootOptions) bus.Message {
	o.Date = o.Date.UTC()
	return ownCommand(boot, bus.SourceHost, o)
}

func (h *Host) boot(o *BootOptions) error {
	s := &h.state
	s.Booted, s.Strict, s.Zero, s.World = true, o.Strict, o.Date.Add(-s.Now), image.NewWorld(o.Seed)
	j := &job{Kind: jobBoot, Slot: o.Load}
	if slot := h.courier.handling().Blob; len(slot) > 0 { // a log of format 1 may boot from a slot that it carries
		j.Result = slices.Clone(slot)
	} else if o.Load == "" && !o.New {
		j.Slot, j.Optional = autoSlot, true
	}
	h.jobs.add(j)
	return nil
}

func (h *Host) quit(*bus.None) error {
	if h.state.Closing {
		return nil
	}
	err := h.request(&job{Kind: jobQuit, Slot: autoSlot})
	h.state.Closing = err == nil
	return err
}

func (h *Host) requestScene(r *lifecycle.SceneRequest, j *job) error {
	if err := checkSceneName(r.Scene); err != nil {
		return err
	}
	j.Kind, j.Fresh, j.Scenes, j.Leaving = jobScene, r.Fresh, renameAll(j.Scenes, h.changes.scene), renameAll(j.Leaving, h.changes.scene)
	return h.request(j)
}

// request queues the job that the running command asks for, and defers the reply to its end.
func (h *Host) request(j *job) error {
	switch {
	case h.scope.readOnly:
		return bus.ErrBadPayload.Withf("the answer needs the disk, so it cannot be given at once: use Request, not Ask")
	case h.state.Closing && j.Kind != jobLeave:
		return bus.ErrRefused.Withf("the game is quitting")
	case len(h.jobs.queue) >= maxJobs && j.Kind != jobQuit:
		return bus.ErrOverloaded.Withf("%d scene changes, saves and loads already wait their turn", maxJobs)
	}
	if refusal := h.replies.putOff(h.courier.handling(), nobody, ""); refusal != nil {
		return refusal
	}
	j.Reply = h.courier.handling().Seq
	h.jobs.add(j)
	return nil
}

func (h *Host) pauseFor(request *lifecycle.PauseRequest) error {
	switch {
	case len(request.By) > bus.MaxName:
		return bus.ErrBadPayload.Withf(`"by" is longer than %d bytes`, bus.MaxName)
	case request.Paused && len(h.state.Pausers) >= maxPausers:
		return bus.ErrOverloaded.Withf("%d pause requests are already held", maxPausers)
	}
	h.requestPause(h.scope.source+"/"+request.By, request.Paused)
	return nil
}

// releasePauses lets go of what one outside sender has asked for.
func (h *Host) releasePauses(source string) {
	maps.DeleteFunc(h.state.Pausers, func(requester string, _ bool) bool { return strings.HasPrefix(requester, source+"/") })
}

// alarmCall says what one of the host's own timers is for.
type alarmCall struct {
	For string `json:"for"`
	Seq uint64 `json:"seq,omitzero"` // of the message that a reply is due for
}

const (
	forAutosave = "autosave"
	forBarrier  = "barrier"
	forReply    = "reply"
)

func (a alarmCall) name() string { return string(binary.AppendUvarint([]byte(a.For), a.Seq)) }

func (h *Host) setAlarm(call alarmCall, after time.Duration) {
	// Autosaves come after so much of the player's time, which is game time only at normal speed.
	message, realTime := ownInput(alarm, bus.SourceClock, call), call.For != forAutosave || h.state.Speed != image.Normal
	h.timers.set(nobody, image.Timer{Name: call.name(), Topic: message.Topic, Data: message.Data, At: h.clock(realTime) + after, Real: realTime})
}

func (h *Host) cancelAlarm(call alarmCall) { h.timers.cancel(nobody, call.name()) }

func (h *Host) ring(call *alarmCall) error {
	switch call.For {
	case forAutosave:
		return h.saver.queueAutosave(nil)
	case forBarrier:
		h.peers.missBarrier()
	case forReply:
		h.peers.missReply(call.Seq)
	}
	return nil
}
