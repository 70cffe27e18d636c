package replay

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// errNotRunning says that a log has no start from which a guest can be replayed to some moment.
var errNotRunning = errors.New("the guest cannot be replayed here")

// guestPlayer is to a guest what a [Player] is to the host.
type guestPlayer struct {
	guestReplay
	check *check

	seq   uint64 // where the machine stands
	first uint64 // from here to there it has not run, because of idle
	idle  error
	from  uint64 // the guest's starts before this seq have been used
	end   uint64 // of the log, when it last started over; 0 makes it start over

	next func() (*bus.Step, error, bool)
	stop func()
}

// newGuestPlayer returns nil if the game lacks that guest's code.
func newGuestPlayer(game *lifecycle.Game, log *Log, name string) *guestPlayer {
	code := guestOf(game, name)
	if code == nil {
		return nil
	}
	return &guestPlayer{
		guestReplay: guestReplay{game: code, log: log},
		check:       newCheck(game, log, func() (process, error) { return newGuestPlayer(game, log, name), nil }),
	}
}

func guestOf(game *lifecycle.Game, name string) *lifecycle.Game {
	if i := slices.IndexFunc(game.Guests, func(g *lifecycle.Game) bool { return g.Name == name }); i >= 0 {
		return game.Guests[i]
	}
	return nil
}

func (g *guestPlayer) Seq() uint64    { return g.seq }
func (g *guestPlayer) agreed() uint64 { return g.since - 1 }

func (g *guestPlayer) Close() {
	g.stopReading()
	g.check.close()
}

func (g *guestPlayer) stopReading() {
	if g.inbox.close(); g.stop != nil {
		g.stop()
	}
}

// Seek fails with [errNotRunning] or a [*Divergence] where the guest cannot be run.
func (g *guestPlayer) Seek(ctx context.Context, seq uint64) error {
	info := g.log.Info()
	// A log that is being written grows all the time, which matters only near its end.
	grown := g.end != info.LastSeq && (g.end == 0 || seq+nearby > g.end)
	if again := grown || seq < g.first; again || seq > g.seq+nearby {
		joined, err := g.log.rosterAt(ctx, seq)
		if err != nil {
			return err
		}
		if from := max(cmp.Or(joined[g.game.Name], seq), info.FirstSeq); again || from > g.seq {
			g.first, g.end = seq, info.LastSeq
			if err := g.start(ctx, from, errNotRunning); err != nil {
				return err
			}
		}
	}
	for g.seq < seq {
		if err := g.advance(ctx); err != nil && !errors.Is(err, errNotRunning) && asDivergence(err) == nil {
			return err
		}
	}
	if g.machine == nil || g.seq > seq {
		return g.idle
	}
	return nil
}

// start goes to the guest's first joining or whole keyframe at or after from. idle is why it does not run until then.
func (g *guestPlayer) start(ctx context.Context, from uint64, idle error) (err error) {
	g.stopReading()
	if g.from, err = g.begin(ctx, from, g.end); asDivergence(err) != nil {
		idle = err
	} else if err != nil && !isDamage(err) {
		g.end = 0
		return err
	}
	if g.idle, g.seq = idle, g.end; err != nil {
		g.machine = nil
	} else if g.machine != nil {
		g.seq, g.inbox = g.machine.Seq(), g.log.inbox(g.game.Name, g.since, g.end)
		g.next, g.stop = iter.Pull2(g.log.Steps(g.since))
	}
	g.first = min(g.first, g.seq)
	return nil
}

// advance plays a step. If the guest stops or diverges in it, it says so, and goes on from the guest's next start.
func (g *guestPlayer) advance(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if g.seq >= g.end {
		return ErrOutside
	}
	step, err, ok := g.next()
	ended := false
	if ok && err == nil {
		g.first, g.seq = step.LastSeq(), step.LastSeq()
		ended, err = g.hear(step)
	}
	if ended || asDivergence(err) != nil {
		why := cmp.Or(err, errNotRunning)
		return cmp.Or(g.start(ctx, max(g.from, step.Input().Seq), why), why)
	}
	if !ok || err != nil {
		g.end = 0
		return cmp.Or(err, ErrOutside)
	}
	return nil
}

// reach goes to seq, and returns the basis of the guest's state there. If that
// is Unknown, the machine is of no use, and diverges says whether this build is at fault.
func (g *guestPlayer) reach(ctx context.Context, seq uint64) (basis Basis, diverges bool, err error) {
	if g == nil {
		return Unknown, false, nil
	}
	if err = g.Seek(ctx, seq); err == nil {
		basis, err = g.check.basisOf(ctx, g)
	}
	if diverges = asDivergence(err) != nil; diverges || errors.Is(err, errNotRunning) {
		return Unknown, diverges, nil
	}
	return basis, false, err
}
