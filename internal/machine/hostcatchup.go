package machine

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// hostCatchUp is the host's role while it catches up. It gives each deferred
// request and each barrier its logged seq, since other processes know them by that.
type hostCatchUp struct {
	hostRole
	*catchUp

	seqs     map[string][]uint64 // of the logged step's requests and barriers, by topic
	spare    uint64              // the last seq given to a message that the log lacks
	owed     map[uint64]*bus.Message
	failures []lifecycle.Failure

	idsLeft  uint64    // of those that the logged step drew
	spareIDs *rand.PCG // for any more than that. It is nil if the log does not count them
}

// firstSpareSeq is far above every real seq. Each real seq has a million spare
// ones of its own, so the requests that two recoveries leave pending never share one.
func firstSpareSeq(seq uint64) uint64 { return 1<<62 + seq<<20 }

// loggedPause keeps a game paused through the load, which ends its components' requests.
const loggedPause = "recovery"

// catchUpHost takes a restored host to the end of its log. countsIDs says that the log's steps have [bus.Step.NewIDs].
func catchUpHost(h *Host, saved []state.Record, steps Steps, run Runner, countsIDs bool) (*hostCatchUp, error) {
	shared, err := newCatchUp(h.Machine, saved, run)
	if err != nil {
		return nil, err
	}
	c := &hostCatchUp{hostRole: hostRole{h}, catchUp: shared, spare: firstSpareSeq(h.state.Seq), owed: map[uint64]*bus.Message{}}
	if countsIDs {
		c.spareIDs = rand.NewPCG(^h.state.World.Seed, h.state.Seq)
	}
	h.role, c.ran = c, func() { _ = c.noteOutcome(nil) }
	defer func() { h.role = c.hostRole }()
	for _, pending := range []map[uint64]*image.Pending{h.replies.pending, h.loader.upheaval.orphans} {
		for seq, p := range pending {
			c.owe(&bus.Message{Seq: seq, Topic: h.changes.topic(p.Topic), From: p.Asker})
		}
	}
	for step, err := range steps(h.state.Seq + 1) {
		if err == nil {
			err = c.reloadIfDue()
		}
		if err != nil {
			return nil, err
		}
		c.follow(step)
	}
	if c.stale {
		c.finishSwap()
	}
	if err := c.reloadIfDue(); err != nil {
		return nil, err
	}
	delete(h.state.Pausers, loggedPause)
	for _, seq := range sortedKeys(c.owed) {
		answer := c.owed[seq]
		if asker := h.table.byID[answer.To]; h.replies.pending[seq] == nil && (asker == nil || asker.Process != "") {
			h.state.Overdue = append(h.state.Overdue, *answer)
		}
	}
	h.state.Overdue = append(h.state.Overdue, c.losses()...)
	return c, nil
}

// reloadIfDue loads the game at the first moment at which it is whole.
func (c *hostCatchUp) reloadIfDue() error {
	h := c.h
	if h.state.Ready && h.halted() { // the logged quit failed to save, and resuming calls it off
		h.state.Fatal = ""
	}
	if !c.stale || c.swapping() || h.Done() {
		return c.failed()
	}
	if h.state.Paused {
		h.state.Pausers[loggedPause] = true
	}
	h.forgetRecovery()
	return c.reload()
}

func (c *hostCatchUp) number(message *bus.Message) (seq uint64) {
	switch seqs := c.seqs[message.Topic]; {
	case len(seqs) > 0 && message.Kind != bus.KindAnswer:
		seq, c.seqs[message.Topic] = seqs[0], seqs[1:]
		return seq
	case isBarrier(*message): // guests compare their own seqs with it
		return c.h.state.Seq
	}
	c.spare++
	return c.spare
}

// drawID keeps the world's generator in step with the log's, since later inputs name components by SaveID.
func (c *hostCatchUp) drawID() *rand.PCG {
	if c.idsLeft == 0 {
		return cmp.Or(c.spareIDs, c.h.state.World.IDs)
	}
	keep(&c.h.journal, &c.idsLeft)
	c.idsLeft--
	return c.h.state.World.IDs
}

// follow does with one logged step what this build can.
func (c *hostCatchUp) follow(logged *bus.Step) {
	h, in := c.h, *logged.Input()
	if h.renameTopic(&in); in.Deferred {
		c.owe(&in)
	}
	if announces(logged, lifecycle.PauseChanged) {
		delete(h.state.Pausers, loggedPause)
	}
	h.advanceClock(logged.Time)
	c.idsLeft = logged.NewIDs
	if c.translate(&in) {
		c.apply(logged, &in)
	}
	for i := range logged.Messages {
		if m := &logged.Messages[i]; m.Kind == bus.KindAnswer {
			delete(c.owed, m.Cause)
		}
	}
	if announces(logged, lifecycle.SceneReady, lifecycle.SaveLoaded, lifecycle.Started) {
		c.finishSwap() // this build has asynchronous inits that the log knows nothing of
	}
	if change, found := loggedRate(logged); found {
		h.state.Rate = change.Rate
	}
	for c.idsLeft > 0 {
		randomID(c.drawID())
	}
	h.state.Seq, c.seqs = logged.LastSeq(), nil
}

// translate makes a logged input fit this build, and reports whether there is anything to apply.
func (c *hostCatchUp) translate(in *bus.Message) bool {
	h := c.h
	switch {
	case in.Topic == lifecycle.Rejected.Topic(), in.Err != nil && in.Kind != bus.KindEvent, in.Kind == bus.KindQuery && !in.Deferred:
		return false
	case in.Topic == boot.Topic():
		o, _ := boot.Payload(*in)
		o.Strict = false
		in.Data = BootInput(o).Data
	case in.Topic == lifecycle.Tick.Topic():
		return h.gameTimeRuns()
	case isTimer(in):
		t := c.timerFor(in)
		if gone := c.checkHeard(in.Topic); gone != nil {
			c.lose(in, gone)
		}
		if t == nil {
			return false
		}
		seq := in.Seq
		*in = t.input()
		in.Seq = seq
	case in.Source == bus.SourceTask:
		report, found := c.retarget(in)
		// The log may be waiting for a job that is behind one which only this build has begun.
		for !found && isReserved(report.Name) && c.runAwaited() {
			report, found = c.retarget(in)
		}
		if !found {
			c.checkReport(in, &report)
		}
		return found
	case IsOutside(in.Source) && h.BetweenWorlds():
		c.finishSwap()
	}
	return !h.state.Stopped
}

// apply runs an input that the old build accepted, whatever the door would say of its timing.
func (c *hostCatchUp) apply(logged *bus.Step, in *bus.Message) {
	h := c.h
	in.Err, in.Deferred = nil, false
	r, payload, refusal := h.address(in)
	if !isTimer(in) {
		refusal = cmp.Or(c.checkHeard(in.Topic), refusal)
	}
	if refusal == nil {
		c.seqs = map[string][]uint64{}
		for i := range logged.Messages {
			if m := &logged.Messages[i]; i == 0 || m.Deferred || isBarrier(*m) {
				topic := h.changes.topic(m.Topic)
				c.seqs[topic] = append(c.seqs[topic], m.Seq)
			}
		}
		h.state.Seq = logged.LastSeq()
		h.take(logged.Time, in, r, payload)
		refusal = c.noteOutcome(logged)
	} else if answer := c.owed[in.Seq]; answer != nil {
		answer.Err = refusal
	}
	// An arrival or a response is refused only because something before it was.
	if refusal != nil && in.Topic != arrive.Topic() && in.Topic != respond.Topic() {
		c.lose(logged.Input(), refusal)
	}
}

// owe notes a request whose sender has had no reply, as far as the log has been read.
func (c *hostCatchUp) owe(request *bus.Message) {
	c.owed[request.Seq] = new(answerTo(request, nil, bus.ErrFailed.Withf("the game was updated before it replied")))
}

// noteOutcome keeps the replies and failures of the step that has just run. It
// returns what went wrong with its input, if that went well in the logged step.
func (c *hostCatchUp) noteOutcome(logged *bus.Step) (refusal *bus.Error) {
	step := &c.h.courier.step
	known := logged != nil && announces(logged, lifecycle.Failed)
	for i := range step.Messages {
		m := &step.Messages[i]
		if answer := c.owed[m.Cause]; answer != nil && m.Kind == bus.KindAnswer {
			answer.Data, answer.Err = slices.Clone(m.Data), m.Err
		} else if answer := c.owed[m.Seq]; answer != nil && !m.Deferred {
			answer.Err = m.Err
		}
		if i > 0 && m.Topic == lifecycle.Failed.Topic() && !known && len(c.failures) < maxUnapplied {
			failure, _ := lifecycle.Failed.Payload(*m)
			c.failures, refusal = append(c.failures, failure), cmp.Or(refusal, bus.ErrFailed.Withf("%v", &failure))
		}
	}
	if logged != nil && logged.Input().Err == nil {
		return cmp.Or(step.Input().Err, refusal)
	}
	return nil
}
