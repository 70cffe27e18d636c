package session

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

// Waiter is somebody who wants an input's reply. The zero value is nobody.
type Waiter struct {
	Reply   func(bus.Reply)
	Outside bool // it is in another process, so the reply waits for the disk
}

// Step is the one way into the machine. It returns the refusal of an input that was turned away.
func (s *Session) Step(at time.Duration, in *bus.Message, w Waiter) *bus.Error {
	defer s.replyInside()
	s.log.Attempt(at, in)
	out, err := s.Host.Step(at, in)
	if err != nil {
		s.log.Finished()
		return s.turnAway(in, err, w)
	}
	s.answer(out.Step, w)
	s.startWork(out)
	if s.err = s.notice(out.Step, w); s.err == nil {
		s.err = s.record(out)
	}
	if s.err == nil {
		s.owner.Stepped(out)
	}
	return nil
}

// refuse is Step for an input that must not reach the game's code.
func (s *Session) refuse(at time.Duration, in *bus.Message, refusal *bus.Error, w Waiter) *bus.Error {
	if in.Stream == "" {
		return s.turnAway(in, refusal, w)
	}
	return s.Step(at, &bus.Message{Topic: lifecycle.Rejected.Topic(), Source: in.Source, Stream: in.Stream, N: in.N, Err: refusal}, w)
}

// turnAway deals with an input that did not start a step.
func (s *Session) turnAway(in *bus.Message, err error, w Waiter) *bus.Error {
	duplicate, resent := errors.AsType[*machine.Duplicate](err)
	switch {
	case !resent && w.Reply == nil:
		s.refused(in, err)
	case !resent:
		w.Reply(bus.Reply{Err: bus.AsError(err)})
	case w.Reply == nil:
	case duplicate.Pending:
		s.waiters[duplicate.Reply.Seq] = append(s.waiters[duplicate.Reply.Seq], w)
	default:
		s.reply(w, duplicate.Reply)
		s.log.Hurry() // the reply waits for steps that nobody was waiting for
	}
	if resent {
		return nil
	}
	return bus.AsError(err)
}

// answer passes on the replies that a step settles.
func (s *Session) answer(step *bus.Step, w Waiter) {
	if w.Reply == nil && len(s.waiters) == 0 {
		return
	}
	seq := step.Input().Seq
	for reply := range step.Replies() {
		if reply.Seq == seq && w.Reply != nil {
			s.reply(w, reply)
			w.Reply = nil
		}
		for _, earlier := range s.waiters[reply.Seq] {
			s.reply(earlier, reply)
		}
		delete(s.waiters, reply.Seq)
	}
	if w.Reply != nil {
		s.waiters[seq] = append(s.waiters[seq], w)
	}
}

func (s *Session) reply(w Waiter, reply bus.Reply) {
	reply.Data = bytes.Clone(reply.Data)
	if w.Outside {
		s.held.until(s.Host.Seq(), func() { w.Reply(reply) })
	} else {
		s.inside = append(s.inside, insideReply{w, reply})
	}
}

// insideReply is for a waiter in this process. It waits only for the end of its step, so that a Sync after it covers that step.
type insideReply struct {
	to    Waiter
	reply bus.Reply
}

func (s *Session) replyInside() {
	for _, r := range s.inside {
		if s.err != nil { // the step is not in the log
			r.reply = bus.Reply{Err: ErrStopped}
		}
		r.to.Reply(r.reply)
	}
	clear(s.inside)
	s.inside = s.inside[:0]
}

func (s *Session) startWork(out *machine.Output) {
	if len(out.Start)+len(out.Drop) > 0 {
		s.changeTasks(out.Step.LastSeq(), out.Start, slices.Clone(out.Drop))
	}
}

// changeTasks starts and cancels tasks once seq is on disk.
func (s *Session) changeTasks(seq uint64, start []*machine.Work, drop []uint64) {
	store := sessionStore{s.config.Store, s.Name()}
	s.held.until(seq, func() { s.owner.Tasks(start, drop, storeInPlace{store, s.inPlace}) })
}
