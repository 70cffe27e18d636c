package machine

import (
	"reflect"
	"strings"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// This file is for a driver that plays a game by itself, with no other process.

// SetStrict turns strict mode on, as a boot can.
func (h *Host) SetStrict() { h.state.Strict = true }

// AwaitNobody lets a boot go on without the processes that the game waits for.
func (h *Host) AwaitNobody() { h.state.Await = nil }

// Inlet is one of the game's own topics, on which somebody outside may send.
type Inlet struct {
	bus.Declaration
	Payload reflect.Type
}

// Inlets returns them all, by topic.
func (h *Host) Inlets() (inlets []Inlet) {
	for _, topic := range h.received {
		r := h.routes[topic]
		builtIn := topic == application.Changed.Topic() || topic == application.Quit.Topic()
		if !builtIn && (r.Kind != bus.KindEvent || r.Access&bus.Open != 0) {
			inlets = append(inlets, Inlet{r.Declaration, r.payload.GoType})
		}
	}
	return inlets
}

// Topics returns every topic that the game or the machine declares, sorted.
func (h *Host) Topics() []string { return sortedKeys(h.routes) }

// SceneNames returns the game's scenes, or nil if only loading one shows whether it exists.
func (h *Host) SceneNames() []string { return h.scenes.Names }

// TaskNames returns the game's tasks, sorted.
func (h *Host) TaskNames() []string { return sortedKeys(h.taskCode) }

// TypeNames returns the game's component types, sorted.
func (h *Host) TypeNames() []string { return sortedKeys(h.byName) }

// Addressee returns one of the components that handle a topic, as pick chooses among so many.
// It returns zero if a message needs no address.
func (h *Host) Addressee(topic string, pick func(n int) int) state.SaveID {
	if r := h.routes[topic]; r.Kind != bus.KindEvent && r.receivers.count() > 1 {
		all := r.receivers.inOrder()
		return all[pick(len(all))].ID
	}
	return nobody
}

// Sample calls count for each type, and then visit for its oldest and newest running components, up to n of each.
func (h *Host) Sample(n int, count func(typ string, running int), visit func(id state.SaveID, value any)) {
	for _, k := range h.kinds {
		count(k.Name, k.members.count())
		all := k.members.inOrder()
		for i := 0; i < len(all); i++ {
			if i == n {
				i = max(i, len(all)-n)
			}
			if all[i].active() {
				visit(all[i].ID, all[i].value)
			}
		}
	}
}

// Present reports whether a player is connected.
func (h *Host) Present(player string) bool { return h.state.Players[player] }

// Loaded returns the scenes that are loaded. The list is the machine's own.
func (h *Host) Loaded() []string { return h.state.World.Loaded }

// Paused reports whether game time stands still at somebody's request.
func (h *Host) Paused() bool { return h.state.Paused }

// Restless reports whether the game's code would run if only time passed.
func (h *Host) Restless() bool {
	return h.ticking() || h.timers.count() > len(h.timers.byOwner[nobody])
}

// TickEvery returns the length of a tick.
func (h *Host) TickEvery() time.Duration { return h.state.TickEvery }

// CrashInputs returns the inputs that do to a running game what a crash and its recovery would, at a time.
func (h *Host) CrashInputs(at time.Duration) [2]bus.Message {
	after := ResumeOptions{Date: h.state.Zero.Add(at), TickEvery: h.state.TickEvery, Strict: h.state.Strict}
	return [2]bus.Message{ownCommand(resume, bus.SourceHost, after), ownInput(lifecycle.Recovered, bus.SourceHost, lifecycle.Recovery{})}
}

// IsBoot reports whether an input is the first of a new host.
func IsBoot(in *bus.Message) bool { return in.Topic == boot.Topic() }

// IsOwn reports whether a topic is the machine's or the application's, and not the game's.
func IsOwn(topic string) bool {
	return isReserved(topic) || topic == application.Changed.Topic() || topic == application.Quit.Topic()
}

// IsPlumbing reports whether an input only keeps the host in touch with another process.
func IsPlumbing(in *bus.Message) bool {
	switch in.Topic {
	case join.Topic(), arrive.Topic(), respond.Topic(), lifecycle.Leave.Topic(), lifecycle.Rejected.Topic():
		return true
	}
	return isGuest(in.Source) && (!IsPlay(in) || strings.HasPrefix(in.Topic, "lifecycle.") || isGuestTimer(in))
}

// TaskEnd returns the report of an input that ends one of the host's tasks, or else false.
func TaskEnd(in *bus.Message) (lifecycle.TaskReport, bool) {
	if in.Topic != taskDone.Topic() || in.Source != bus.SourceTask {
		return lifecycle.TaskReport{}, false
	}
	report, err := taskDone.Payload(*in)
	return report, err == nil
}

// TaskInput returns what a pending task works on: its encoded input, or the name of a scene or slot.
func (h *Host) TaskInput(w *Work) string {
	if RunsGameCode(w.About) {
		return string(h.tasks.pending[w.ID].Input)
	}
	return h.jobs.current().Slot
}

// SureOutput returns what one of the game's pending tasks gives if it succeeds, if that is known without running it.
func (h *Host) SureOutput(w *Work) (output []byte, known bool) {
	switch code := h.taskCode[w.Name]; {
	case code == nil:
		return nil, false
	case code.Out.Size() == 0:
		output, err := h.types.Encode(reflect.New(code.Out).Interface())
		return output, err == nil
	case strings.HasPrefix(w.Name, application.Domain+"-") && code.In == code.Out: // a stage of the platform's start
		return h.tasks.pending[w.ID].Input, true
	}
	return nil, false
}

// Succeed returns the input that ends the task with an output, in place of running it.
func (w *Work) Succeed(output []byte) bus.Message { return w.report(output, nil) }
