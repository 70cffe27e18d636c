package machine

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
)

// This file is for a test that goes on from a moment of a log, or gives a game a log's inputs again.

// GoOn returns the host of a keyframe, with this build's settings, and what it takes over of its past.
// Its clients are still there, though no barrier waits for them.
func GoOn(game *lifecycle.Game, o Options, keyframe *records.Keyframe, strict bool) (*Host, Heritage, error) {
	var heritage Heritage
	h, err := Restore(game, o, keyframe)
	if err != nil {
		return nil, heritage, err
	}
	for _, name := range sortedKeys(h.state.Processes) {
		if hasGuest(&h.state, name) {
			return nil, heritage, fmt.Errorf("at seq %d the guest %.80q has joined, and a test runs the host alone: use replay fork, and a real node", keyframe.Seq, name)
		}
		h.state.Processes[name].Barriers = []string{}
	}
	h.takeSettings(strict)
	h.forgetRecovery()
	heritage.Lineage = h.state.Lineage // the rest is about the slots of another folder
	return h, heritage, nil
}

// Date returns the date of the last step.
func (m *Machine) Date() time.Time { return m.state.Zero.Add(m.state.Now) }

// PayloadType returns the Go type of a topic's payload, or nil if nothing declares it.
func (h *Host) PayloadType(topic string) reflect.Type { return h.payloadType(topic) }

// ResultType returns the Go type of the result of one of the game's tasks, or of its scenes' loader. It is nil for any other.
func (h *Host) ResultType(task string) reflect.Type {
	if code := h.taskCode[task]; code != nil {
		return code.Out
	}
	if task == fetchTask {
		return h.scenes.Data
	}
	return nil
}

// ReachesOut reports whether a task runs code of the game's that may depend on the outside world.
func (h *Host) ReachesOut(task lifecycle.TaskReport) bool {
	return RunsGameCode(task) && (task.Name != fetchTask || h.scenes.Load != nil && h.scenes.Names == nil)
}

// Progress returns the input that tells of a task's progress.
func (w *Work) Progress(fraction float64) bus.Message {
	report := w.About
	report.Fraction = fraction
	return ownInput(lifecycle.TaskProgress, bus.SourceTask, report)
}

// ReadsNothing reports whether the result of reading a slot is what an empty folder gives.
func ReadsNothing(result []byte) bool {
	var read reading
	list, err := unpackRecords(result, &read)
	return err == nil && !read.Found && len(list) == 0
}

// BootOf returns the options of a boot.
func BootOf(in *bus.Message) (BootOptions, error) {
	if len(in.Blob) > 0 {
		return BootOptions{}, errors.New("the log is of format 1, and its boot carries a slot")
	}
	return boot.Payload(*in)
}

// ResumeOf returns the options of an input for which [IsResume] holds.
func ResumeOf(in *bus.Message) (ResumeOptions, error) { return resume.Payload(*in) }

// Absence returns the real time that a [WokeInput] or a [LaggedInput] accounts for, or else false.
func Absence(in *bus.Message) (time.Duration, bool) {
	if in.Topic != woke.Topic() && in.Topic != lagged.Topic() {
		return 0, false
	}
	away, err := woke.Payload(*in)
	return away.For, err == nil
}

// IsResponse reports whether an input brings another process's answer to a request.
func IsResponse(in *bus.Message) bool { return in.Topic == respond.Topic() }
