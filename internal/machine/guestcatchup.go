package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// RecoverGuest returns a guest that has followed the feed as far as its own
// joining, which is the given step. A guest that has run before begins at its
// last keyframe. As with the host, the same build runs forward exactly, and a
// changed one catches up. changed then says how the build differs.
func RecoverGuest(game *lifecycle.Game, o Options, joining *bus.Step, feed Steps, run Runner) (g *Guest, changed string, err error) {
	past := guestPast{game: game, options: o, feed: feed, end: joining.LastSeq(), refused: map[uint64]bool{}}
	for reply := range joining.Replies() {
		if reply.Seq == joining.Input().Seq {
			err = bus.Decode(reply.Data, &past.joined)
		}
	}
	if err != nil {
		return nil, "", err
	}
	if past.Resume == joining.Input().Seq { // it has no past
		if g, err = NewGuest(game, o, joining); err == nil {
			_, err = g.Follow(joining)
		}
		return g, "", err
	}
	if g, changed, err = past.relive(run); err == nil && g.Done() {
		err = errors.New("it had stopped, and the game went on")
	}
	if err != nil && !errors.Is(err, ErrUnfit) && !errors.Is(err, state.ErrNewer) {
		err = fmt.Errorf("%w: %w", ErrNoPast, err)
	}
	return g, changed, err
}

// ErrNoPast is wrapped by the error of a guest that cannot go on from its last keyframe, and must join afresh.
var ErrNoPast = errors.New("the guest cannot go on from where it was")

func (p *guestPast) relive(run Runner) (g *Guest, changed string, err error) {
	g, unfit, err := p.begin()
	if err != nil {
		return nil, "", err
	}
	changed = g.difference(unfit)
	err = p.each(g, func(step *bus.Step) error {
		p.noteRefusal(step.Input())
		if changed != "" {
			return nil
		}
		_, err := g.Follow(step)
		if _, differs := errors.AsType[*Mismatch](err); differs || g.halted() {
			changed, err = cmp.Or(err, g.Err()).Error(), nil
		}
		return err
	})
	if err == nil && changed != "" {
		if g, _, err = p.begin(); err == nil {
			err = catchUpGuest(g, p, run)
		}
	}
	return g, changed, err
}

// guestPast is the stretch of the feed that a guest must go through before it is live.
type guestPast struct {
	game    *lifecycle.Game
	options Options
	feed    Steps
	joined
	end     uint64
	refused map[uint64]bool // the requests that the guest at once gave an error for, by seq
}

var errPruned = errors.New("the host's log no longer has the guest's last keyframe")

func (p *guestPast) begin() (g *Guest, unfit, err error) {
	var point []byte
	if p.Point != 0 {
		if err := p.at(p.Point, func(step *bus.Step) { point = slices.Clone(step.Input().Blob) }); err != nil {
			return nil, nil, err
		}
	}
	errRead := p.at(p.Resume, func(step *bus.Step) { g, unfit, err = beginGuest(p.game, p.options, step, point) })
	if err = cmp.Or(errRead, err); err == nil && g == nil {
		err = errPruned
	}
	return g, unfit, err
}

// at visits the step whose input has a seq.
func (p *guestPast) at(seq uint64, visit func(*bus.Step)) error {
	for step, err := range p.feed(seq) {
		if err == nil && step.Input().Seq != seq {
			break
		} else if err == nil {
			visit(step)
		}
		return err
	}
	return errPruned
}

// each visits the steps after a guest's own seq, up to its joining.
func (p *guestPast) each(g *Guest, visit func(*bus.Step) error) error {
	for step, err := range p.feed(g.state.Seq + 1) {
		if err == nil {
			err = visit(step)
		}
		if err != nil || step.LastSeq() >= p.end {
			return err
		}
	}
	return errPruned
}

func (p *guestPast) noteRefusal(in *bus.Message) {
	if in.Topic == respond.Topic() && in.Source == bus.GuestPrefix+p.game.Name {
		// An error that came later was the reply to a command which had been applied.
		if r, _ := respond.Payload(*in); r.Error != nil && in.Cause == r.Seq {
			p.refused[r.Seq] = true
		}
	}
}

// guestCatchUp stands between a changed guest and the messages that it hears.
type guestCatchUp struct {
	*catchUp
	g    *Guest
	past *guestPast
}

func catchUpGuest(g *Guest, past *guestPast, run Runner) error {
	strict := g.state.Strict
	shared, err := newCatchUp(g.Machine, nil, run)
	if err != nil {
		return err
	}
	c, outbox, sent := &guestCatchUp{shared, g, past}, g.own.Outbox, g.own.Sent

	// What the load's hooks raise is not in the log, so it is sent last.
	if g.own.Outbox, g.hearing = nil, g.state.Seq; c.stale {
		if err := c.reload(); err != nil {
			return err
		}
	}
	late := g.own.Outbox
	g.own.Outbox, g.own.Sent, g.hear = outbox, sent, c.hear
	err = past.each(g, func(step *bus.Step) error {
		if in := step.Input(); in.Topic == arrive.Topic() && in.Stream == g.own.Stream {
			for c.runAwaited() { // the old build got through this job, with fewer tasks
				continue
			}
		}
		_, err := g.Follow(step)
		// Strict mode is off while it catches up. Afterwards it is as the last resume has set it.
		strict, g.state.Strict = g.state.Strict || strict && step.Input().Topic != resume.Topic(), false
		return cmp.Or(err, c.failed())
	})

	for _, message := range append(late, c.losses()...) {
		if message.Topic == lifecycle.Pause.Topic() { // the request may have been made again since
			request, _ := lifecycle.Pause.Payload(message)
			request.Paused = g.state.Pausers[request.By]
			message = ownCommand(lifecycle.Pause, "", request)
		}
		message.Cause = cmp.Or(message.Cause, g.state.Seq)
		g.post(message)
	}
	for i := range g.own.Outbox {
		g.own.Outbox[i].N = g.own.Sent - uint64(len(g.own.Outbox)-1-i)
	}
	g.own.FirstLetter, g.own.LastLetter = g.own.Sent+1-uint64(len(g.own.Outbox)), g.own.Sent
	is := g.build()
	g.state.GameVersion, g.state.Types, g.state.Topics, g.state.Strict, g.hear = is.GameVersion, is.Types, is.Topics, strict, g.handle
	return err
}

func (c *guestCatchUp) hear(logged *bus.Message) error {
	g, heard := c.g, *logged
	g.renameTopic(&heard)
	switch {
	case heard.Stream == g.own.Stream:
		if c.expect(&heard); heard.Topic == lifecycle.Unapplied.Topic() {
			c.forget(&heard)
		}
	case heard.Source != g.own.Source:
	case heard.Topic == taskDone.Topic() || heard.Topic == lifecycle.TaskProgress.Topic():
		if report, found := c.retarget(&heard); !found {
			c.checkReport(&heard, &report)
			return nil
		}
	case isGuestTimer(&heard):
		if t := c.timerFor(&heard); t != nil {
			heard.Topic, heard.Data, heard.Blob = t.Topic, t.Data, t.mark()
		}
	}
	refused := c.past.refused[heard.Seq]
	g.command.gotError = refused
	err := g.handle(&heard)
	g.command.gotError = false
	if logged.Err == nil && !refused && heard.Kind != bus.KindAnswer && heard.Kind != bus.KindQuery {
		refusal := c.checkHeard(logged.Topic)
		// The log does not say whether a guest's listener took an event, but its payload once fitted.
		if now := g.courier.step.Input().Err; now != nil && (heard.Kind == bus.KindCommand || now.Code == bus.ErrBadPayload.Code) {
			refusal = cmp.Or(refusal, now)
		}
		if refusal != nil {
			c.lose(logged, refusal)
		}
	}
	return err
}

// forget drops the losses that an earlier recovery from the same keyframe has reported.
func (c *guestCatchUp) forget(report *bus.Message) {
	told, _ := lifecycle.Unapplied.Payload(*report)
	u := &c.unapplied
	u.More, u.Inputs = max(u.More-told.More, 0), slices.DeleteFunc(u.Inputs, func(lost lifecycle.UnappliedInput) bool {
		return slices.ContainsFunc(told.Inputs, func(in lifecycle.UnappliedInput) bool { return in.Seq == lost.Seq })
	})
}

// expect puts one of the guest's own logged messages at the head of its outbox,
// in place of what this build has raised for it, and of anything before that.
// A guest checks each of its messages that comes back against that head, and
// what is left in the outbox at the end is sent as new.
func (c *guestCatchUp) expect(heard *bus.Message) {
	own := &c.g.own
	rest := own.Outbox
	if heard.Topic != lifecycle.Rejected.Topic() || len(rest) == 0 {
		past := slices.IndexFunc(rest, func(m bus.Message) bool { return m.Cause == heard.Cause && m.Topic == heard.Topic }) + 1
		for past == 0 && len(rest) > 0 && rest[0].Cause <= heard.Cause {
			if rest[0].Cause == heard.Cause {
				past = 1 // it has another name now
			} else {
				rest = rest[1:]
			}
		}
		if past == 0 {
			rest, past = slices.Insert(slices.Clip(rest), 0, *heard), 1
		}
		rest = rest[past-1:]
		rest[0] = *heard
	}
	own.Outbox, own.Sent = rest, heard.N+uint64(len(rest))-1
}
