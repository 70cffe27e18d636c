package lifecycle

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/bus"
)

// guest is the part of the core that only a guest has. A guest's machine hears
// the host's steps. What it raises waits in the outbox, numbered, and takes
// effect when it comes back on the feed. So a guest that restarts from an old
// keyframe raises the same messages again, and each applies once.
type guest struct {
	Name, Source, Stream string

	Epoch   uint64        // the seq of the barrier at which its world began
	Sent    uint64        // the number of the last message in the outbox
	Outbox  []bus.Message // raised, and not yet back
	Backlog []bus.Message // heard during a job, and held until it is over

	keyframeAt uint64 `reprise:"transient"` // the seq from which the next keyframe is due
}

// ErrRejoin says that the host has begun a game which this guest is not part of.
var ErrRejoin = errors.New("the host has started afresh")

// JoinInput returns the input with which a guest joins. Its answer is for
// [ResumeSeq]. With fresh set, the guest starts from the records that the host
// has of it, and does not run the feed forward from its last keyframe.
func JoinInput(game *Game, fresh bool) (bus.Message, error) {
	m, err := NewMachine(game)
	if err != nil {
		return bus.Message{}, err
	}
	request := joining{Name: game.Name, Fresh: fresh, Ticks: m.routes[Tick.Topic()].handlers != nil}
	for _, k := range m.kinds {
		request.Ticks = request.Ticks || k.has[HookTick]
	}
	for _, topic := range slices.Sorted(maps.Keys(m.routes)) {
		if r := m.routes[topic]; !isReserved(topic) {
			request.Handles = append(request.Handles, handled{topic, r.Kind.String(), r.Access, r.Latches})
		}
	}
	return join.Message(request)
}

// ResumeSeq reads the answer to a [JoinInput]: the seq of the step to give to [NewGuest].
func ResumeSeq(answer []byte) (uint64, error) {
	var j joined
	err := bus.Decode(answer, &j)
	return j.Resume, err
}

// NewGuest returns a guest's machine, if step is one from which the guest can
// begin: its joining, or a keyframe of it. Otherwise it returns nil. The machine
// must then [Machine.Follow] the steps that hold the seqs after its own.
func NewGuest(game *Game, step *bus.Step) (*Machine, error) {
	in, source := step.Input(), bus.GuestPrefix+game.Name
	switch {
	case in.Source != source || in.Err != nil:
		return nil, nil
	case in.Topic == guestKeyframe.Topic():
		return restoreGuest(game, in.Blob)
	case in.Topic != join.Topic() || !slices.ContainsFunc(step.Messages, isBarrier):
		return nil, nil
	}
	m, err := NewMachine(game)
	if err != nil {
		return nil, err
	}
	m.core.Seq, m.core.Now = in.Seq-1, step.Time
	m.core.Guest = &guest{Name: game.Name, Source: source, Stream: fmt.Sprintf("%s/%d", game.Name, in.Seq)}
	return m, nil
}

func isBarrier(m bus.Message) bool { return m.Topic == barrierRaised.Topic() }
