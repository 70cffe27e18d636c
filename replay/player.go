package replay

import (
	"context"
	"iter"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

// Player holds a live machine at any moment of a session, so that state needs no
// capture and queries can be asked. Going forward runs the steps between; going back or
// far ahead starts from the nearest keyframe. It is not safe for concurrent use.
type Player struct {
	knowing
	game *lifecycle.Game
	log  *Log

	runner     *runner
	first, seq uint64 // of the step that was played last
	diverged   bool   // the machine has left the recording

	// The steps after seq, if they are being read.
	next func() (*bus.Step, error, bool)
	stop func()

	fromStart   bool // the log's later keyframes lack components that this build needs
	rewound     bool // it has gone back, so checkpoints are likely to pay
	checkpoints checkpoints

	check  *check
	guests map[string]*guestPlayer
}

type knowing = codec.Knowing

// NewPlayer returns a player that stands before the session's first step. The
// log stays the caller's, to close after the player.
func NewPlayer(game *lifecycle.Game, log *Log) (*Player, error) {
	p := &Player{game: machine.WithApplication(game), log: log, guests: map[string]*guestPlayer{}}
	p.check = newCheck(game, log, func() (process, error) { return NewPlayer(game, log) })
	if err := machine.Check(p.game); err != nil {
		return nil, err
	}
	if err := p.restore(log.Info().FirstSeq - 1); err != nil {
		return nil, err
	}
	return p, nil
}

// Close lets go of the log.
func (p *Player) Close() {
	p.stopReading()
	p.check.close()
	for _, g := range p.guests {
		g.Close()
	}
}

func (p *Player) stopReading() {
	if p.stop != nil {
		p.stop()
	}
	p.next, p.stop = nil, nil
}

// Seq returns the last seq of the step that the player stands after.
func (p *Player) Seq() uint64 { return p.seq }

func (p *Player) agreed() uint64 { return p.runner.agreed }

func (p *Player) advance(ctx context.Context) error {
	_, err := p.Next(ctx)
	return err
}

// Seek goes to just after the step that holds seq. The seq before the session's
// first stands for its start.
//
// If this build does not do what was recorded on the way, the error is a
// [*Divergence], and the player stands after that step, with what this build
// made of it.
func (p *Player) Seek(ctx context.Context, seq uint64) error {
	info := p.log.Info()
	if seq+1 < info.FirstSeq || seq > info.LastSeq {
		return p.log.outside(seq, info.FirstSeq)
	}
	if p.first <= seq && seq <= p.seq && !p.diverged {
		return nil
	}
	p.rewound = p.rewound || seq < p.seq
	if seq < p.seq || p.diverged || seq-p.seq > nearby && p.nearest(seq) > p.seq {
		from := seq
		if p.diverged && seq >= p.first && seq-p.first <= nearby { // so that the same seek meets the same divergence
			from = p.first - 1
		}
		if err := p.restore(from); err != nil {
			return err
		}
	}
	for p.seq < seq {
		if _, err := p.Next(ctx); err != nil {
			return err
		}
	}
	return nil
}

// nearby is how many messages ahead are played without looking for a keyframe.
const nearby = 1024

// Next plays one step, and returns it as it was recorded. The step is valid
// until the player moves again. Past the last, the error wraps [ErrOutside]. With
// a [*Divergence], it returns the step too.
func (p *Player) Next(ctx context.Context) (*bus.Step, error) {
	if p.diverged {
		if err := p.Seek(ctx, p.seq); err != nil {
			return nil, err
		}
	}
	step, err := p.read(ctx)
	if err != nil {
		return nil, err
	}
	p.first, p.seq = step.Input().Seq, step.LastSeq()
	if err = p.runner.play(ctx, step); err != nil {
		p.diverged = true
		if d := asDivergence(err); d != nil && d.partial && !p.fromStart {
			return p.retryFromStart(ctx)
		}
	} else if p.rewound && step.Captured { // only after a capture does a keyframe leave later ones as they were
		p.checkpoints.offer(p.runner.machine)
	}
	return step, err
}

// retryFromStart plays the last step again, having run all before it.
func (p *Player) retryFromStart(ctx context.Context) (*bus.Step, error) {
	p.fromStart, p.checkpoints = true, checkpoints{}
	if err := p.Seek(ctx, p.first-1); err != nil {
		return nil, err
	}
	return p.Next(ctx)
}

func (p *Player) read(ctx context.Context) (*bus.Step, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for range 2 { // once more, in case the log has grown since reading began
		if p.next == nil {
			p.runner.marks = p.log.Keyframes()
			p.next, p.stop = iter.Pull2(p.log.Steps(p.seq + 1))
		}
		step, err, ok := p.next()
		if ok && err == nil {
			return step, nil
		}
		if p.stopReading(); err != nil {
			return nil, err
		}
	}
	return nil, p.log.outside(p.seq+1, p.log.Info().FirstSeq)
}

// nearest returns the seq of the latest keyframe or checkpoint at or before seq.
func (p *Player) nearest(seq uint64) (best uint64) {
	for i, mark := range p.log.Keyframes() {
		if mark.Seq <= seq && (i == 0 || !p.fromStart) {
			best = mark.Seq
		}
	}
	if k := p.checkpoints.latest(seq); k != nil {
		best = max(best, k.Seq)
	}
	return best
}

// restore goes to the nearest keyframe or checkpoint.
func (p *Player) restore(seq uint64) (err error) {
	keyframe := p.checkpoints.latest(seq)
	if keyframe == nil || keyframe.Seq < p.nearest(seq) {
		if keyframe, err = p.log.Keyframe(p.nearest(seq)); err != nil {
			return err
		}
	}
	r, err := newRunner(p.game, p.log, keyframe)
	if err != nil {
		return err
	}
	p.stopReading()
	p.runner, p.first, p.seq, p.diverged = r, keyframe.Seq, keyframe.Seq, false
	p.knowing = codec.Know(r.machine.Types())
	p.checkpoints.restart()
	return nil
}

// Call answers a query as it would have been answered at this moment. An empty
// Source means the owner. It makes a Player a [bus.Caller], so typed handles work.
func (p *Player) Call(_ context.Context, query bus.Message) (bus.Reply, error) {
	answer, err := p.runner.machine.Ask(query)
	return bus.Reply{Seq: p.seq, Data: answer, Err: bus.AsError(err)}, err
}

// View calls read with a read-only context.
func (p *Player) View(read func(*lifecycle.Context)) error { return p.runner.machine.View(read) }

// Picture returns the game's picture of this moment, if it draws one.
func (p *Player) Picture() (string, error) { return p.runner.machine.Picture() }
