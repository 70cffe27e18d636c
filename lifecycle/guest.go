package lifecycle

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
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

// Mismatch says that the log holds another message from a guest than its code raises now.
type Mismatch struct {
	Recorded bus.Message
	Replayed *bus.Message // nil if the code raised nothing more
}

func (e *Mismatch) Error() string {
	return fmt.Sprintf("at seq %d the log has %s from %s, which this build does not raise there", e.Recorded.Seq, e.Recorded.Topic, e.Recorded.Source)
}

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

func restoreGuest(game *Game, blob []byte) (*Machine, error) {
	var head guestImage
	records, err := unpackRecords(blob, &head)
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(r state.Record) bool { return r.Type == state.WorldType })
	m, err := Restore(game, &bus.Keyframe{Seq: head.Seq, Time: head.Time, Records: records, Machine: head.Machine})
	if err == nil && m.core.Guest == nil {
		return nil, fmt.Errorf("%w: the keyframe of %q is not a guest's", state.ErrDamaged, game.Name)
	}
	return m, err
}

// Outbox returns what a guest has raised and not yet heard back, after the given number.
func (m *Machine) Outbox(after uint64) []bus.Message {
	g := m.core.Guest
	return g.Outbox[len(g.Outbox)-int(min(g.Sent-min(after, g.Sent), uint64(len(g.Outbox)))):]
}

// A guest's keyframes are spaced by the messages that it hears, and further if they are large.
const (
	guestKeyframeEvery       = 20_000
	guestKeyframeBytesPerSeq = 2
)

// Report returns an input that tells the host a guest's state: its keyframe if
// one is due, or else a capture if one is wanted. It returns false if there is
// nothing to send, or if the guest is amid a job.
func (m *Machine) Report(capture bool) (message bus.Message, ok bool, err error) {
	g := m.core.Guest
	keyframe := m.core.Seq >= g.keyframeAt
	if len(m.core.Jobs) > 0 || !m.core.Ready || m.Done() || !keyframe && !capture {
		return message, false, nil
	}
	var records []state.Record
	if keyframe {
		message = driverInput(guestKeyframe, g.Source, bus.None{})
		message.Blob, err = m.packKeyframe()
		g.keyframeAt = m.core.Seq + uint64(max(guestKeyframeEvery, len(message.Blob)/guestKeyframeBytesPerSeq))
	} else if records, err = m.Capture(); len(records) > 0 {
		message = driverInput(guestCapture, g.Source, bus.None{})
		message.Blob, err = packRecords(struct{}{}, records)
	}
	message.Cause = m.core.Seq
	return message, err == nil && message.Blob != nil, err
}

func (m *Machine) packKeyframe() ([]byte, error) {
	world, err := m.worldRecord(m.all(), nil)
	if err != nil {
		return nil, err
	}
	keyframe, err := m.Keyframe()
	if err != nil {
		return nil, err
	}
	return packRecords(guestImage{keyframe.Seq, keyframe.Time, keyframe.Machine}, append(keyframe.Records, world))
}

// Reported returns the records in an input that [Machine.Report] made, and
// whether they are all that the guest has. They are its state just after the seq
// that is the input's Cause. For any other input it returns neither.
func Reported(in *bus.Message) (records []state.Record, whole bool, err error) {
	switch {
	case !isGuest(in.Source):
	case in.Topic == guestCapture.Topic():
		records, err = unpackRecords(in.Blob, &struct{}{})
	case in.Topic == guestKeyframe.Topic():
		records, err = unpackRecords(in.Blob, &guestImage{})
		whole = true
	}
	return slices.DeleteFunc(records, func(r state.Record) bool { return r.Type == state.WorldType }), whole, err
}

// Follow runs a guest's machine on the host's next step. After an error, which
// may be a [*Mismatch] or [ErrRejoin], the machine is of no further use.
func (m *Machine) Follow(step *bus.Step) error {
	g := m.core.Guest
	m.begin(step.Time)
	for i := range step.Messages {
		message := &step.Messages[i]
		m.core.Seq = message.Seq
		if err := m.checkStillJoined(message); err != nil {
			return err
		}
		ownReport := message.Source == g.Source && (message.Topic == taskDone.Topic() || message.Topic == TaskProgress.Topic())
		if len(m.core.Jobs) > 0 && !ownReport && !m.Done() {
			if len(g.Backlog) >= maxBacklog {
				return fmt.Errorf("the guest %q has held back %d messages while it changed scenes", g.Name, maxBacklog)
			}
			g.Backlog = append(g.Backlog, cloneMessage(message))
			continue
		}
		err := m.hear(m.beforeHeldLoad(message))
		for err == nil && len(m.core.Jobs) == 0 && len(g.Backlog) > 0 {
			held := g.Backlog[0]
			g.Backlog = g.Backlog[1:]
			err = m.hear(&held)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// beforeHeldLoad dates a task's report back to just before a load that the guest
// has held back. What the report sets off belongs to the old world, and the host
// tells that from its cause.
func (m *Machine) beforeHeldLoad(message *bus.Message) *bus.Message {
	backlog := m.core.Guest.Backlog
	for i := range backlog {
		if m.isCalledTo(stageLoad, &backlog[i]) {
			earlier := *message
			earlier.Seq = backlog[i].Seq - 1
			return &earlier
		}
	}
	return message
}

// isCalledTo reports whether a message is a barrier of that stage which names this guest.
func (m *Machine) isCalledTo(stage string, message *bus.Message) bool {
	if !isBarrier(*message) {
		return false
	}
	call, err := barrierRaised.Payload(*message)
	return err == nil && call.Stage == stage && slices.Contains(call.Processes, m.process())
}

func cloneMessage(m *bus.Message) bus.Message {
	clone := *m
	clone.Data, clone.Blob = slices.Clone(m.Data), slices.Clone(m.Blob)
	return clone
}

func (m *Machine) checkStillJoined(message *bus.Message) error {
	switch message.Topic {
	case boot.Topic():
		return ErrRejoin
	case resume.Topic():
		m.core.Guest.keyframeAt = 0 // so that the new session's log replays the guest by itself
	case barrierRaised.Topic():
		if m.core.Booted && m.isCalledTo(stageBoot, message) {
			return fmt.Errorf("the guest %q: %w", m.process(), ErrReplaced)
		}
	case ProcessLeft.Topic():
		if left, _ := ProcessLeft.Payload(*message); left.Name == m.core.Guest.Name && !m.Done() {
			return fmt.Errorf("the host has taken the guest %q out of the game", left.Name)
		}
	}
	return nil
}

// hear handles one of the host's messages to completion.
func (m *Machine) hear(heard *bus.Message) error {
	m.step.Messages = append(m.step.Messages[:0], *heard)
	m.spent, m.cutOff = 0, false
	message := &m.step.Messages[0]
	message.Err, message.Deferred = nil, false
	if heard.Stream == m.core.Guest.Stream {
		if err := m.cameBack(heard); err != nil {
			return err
		}
	}
	switch r := m.routes[message.Topic]; {
	case m.Done():
		return nil
	case message.Kind == bus.KindAnswer:
		message.Err = heard.Err
		m.deliverAnswer(0)
	case r == nil || r.Kind != message.Kind:
		return nil
	case message.Kind == bus.KindEvent:
		if err := m.hearEvent(r); err != nil {
			return err
		}
	case r.handlers != nil && heard.Err == nil:
		m.serve(r, heard.Deferred)
	}
	m.finish()
	return nil
}

// cameBack takes one of the guest's own messages out of its outbox. A query that
// was rejected becomes its own answer.
func (m *Machine) cameBack(heard *bus.Message) error {
	g := m.core.Guest
	if len(g.Outbox) == 0 {
		return &Mismatch{Recorded: cloneMessage(heard)}
	}
	sent := g.Outbox[0]
	g.Outbox[0], g.Outbox = bus.Message{}, g.Outbox[1:]
	asked := sent.Kind == bus.KindQuery && sent.Cause >= g.Epoch
	switch {
	case heard.Topic == Rejected.Topic():
		if asked {
			sent.Seq = heard.Seq
			m.deliverAnswer(m.record(answerTo(&sent, nil, heard.Err)))
		}
	case heard.Topic != sent.Topic || heard.To != sent.To || heard.From != sent.From || heard.Cause != sent.Cause ||
		!bytes.Equal(heard.Data, sent.Data) || !bytes.Equal(heard.Blob, sent.Blob):
		return &Mismatch{cloneMessage(heard), &sent}
	case asked && heard.Deferred:
		m.core.Asked[heard.Seq] = letterOf(&sent)
	}
	return nil
}

func (m *Machine) hearEvent(r *route) error {
	event := &m.step.Messages[0]
	switch {
	case isBarrier(*event):
		return m.hearBarrier(event)
	case event.Topic == PauseChanged.Topic():
		if change, _ := PauseChanged.Payload(*event); change.Paused != m.core.Paused {
			m.setPaused(change.Paused)
		}
	case event.Topic == alarm.Topic():
		return nil
	case event.Source == m.core.Guest.Source && isGuestTimer(event):
		t := m.timerOf(event)
		if t == nil {
			return nil // it was cancelled on its way
		}
		if t.At > m.clockOf(t.Real) {
			m.timers.add(t) // a pause or a load has overtaken it
			return nil
		}
		m.fire(t)
	}
	m.deliverEvent(0, r, nil)
	return nil
}

func isGuestTimer(in *bus.Message) bool {
	return in.Kind == bus.KindEvent && len(in.Blob) > 0 && !isReserved(in.Topic)
}

// serve handles a command or query that the host has left to this guest.
func (m *Machine) serve(r *route, awaited bool) {
	var answer []byte
	var payload any
	c, refusal := m.receiver(r, m.step.Messages[0].To)
	if refusal == nil {
		answer = m.handle(0, r, c, &payload)
		refusal = m.step.Messages[0].Err
	}
	if request := &m.step.Messages[0]; !request.Deferred && (awaited || refusal != nil) {
		m.queue = append(m.queue, answerTo(request, answer, refusal))
	}
}

// post is a guest's dispatch. The host alone announces scenes, saves and the like.
func (m *Machine) post(message bus.Message) {
	if message.Kind == bus.KindAnswer {
		reply, err := respond.Message(response{message.Cause, message.Data, message.Err})
		if err != nil {
			reply = driverInput(respond, "", response{Seq: message.Cause, Error: bus.AsError(err)})
		}
		message = reply
		message.Cause = m.cause()
	}
	if r := m.routes[message.Topic]; r != nil && !guestMaySend(r) {
		return
	}
	g := m.core.Guest
	g.Sent++
	message.Source, message.Stream, message.N = g.Source, g.Stream, g.Sent
	g.Outbox = append(g.Outbox, message)
}
