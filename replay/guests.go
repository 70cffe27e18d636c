package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
)

// verifyGuests replays each named guest alone, on the host's recorded steps. It
// returns the names of those that it could not run.
func verifyGuests(ctx context.Context, game *lifecycle.Game, log *Log, names []string, deep bool) (unverified []string, err error) {
	unverified = []string{}
	for _, name := range names {
		ran := false
		if code := guestOf(game, name); code != nil && err == nil {
			g := &guestReplay{game: code, log: log}
			if deep {
				g.sharing = newSharingCheck()
			}
			if ran, err = g.verify(ctx); ran && err == nil && deep {
				g.deep, g.sharing = true, nil
				_, err = g.verify(ctx)
			}
			if d := asDivergence(err); d != nil {
				if g.recorded.Recording != nil {
					d.Input.Message = *g.recorded.Message(&d.Input.Message, nil)
				}
				d.Process, d.RecordedWith, d.ReplayedWith = name, log.Header(), logfile.ThisBuild(game.Name, game.Version)
				switch {
				case d.explained:
				case g.deep:
					d.Note = "the guest replays as recorded only while its components are not rebuilt from their saved state: one depends on state that is not saved"
				case g.restarted != 0:
					d.Note = strings.TrimSpace(fmt.Sprintf("%s\nthe guest was started again at seq %d: if that was an update of it, no one build matches the whole session", d.Note, g.restarted))
				}
			}
		}
		if !ran {
			unverified = append(unverified, name)
		}
	}
	return unverified, err
}

// guestReplay checks one guest's messages and reported state.
type guestReplay struct {
	game    *lifecycle.Game
	log     *Log
	deep    bool
	sharing *sharingCheck // nil unless it is to look for that

	restarted uint64 // the seq at which it last came back to go on from where it was, or 0

	machine  *machine.Guest
	types    map[string]int // of the build that was recorded, if the log says
	recorded recordedState  // as of its last report
	since    uint64         // the first seq after that report
	inbox    *inbox         // the reports to come
}

// verify runs each of the guest's lives in the log, and reports whether it found any.
func (g *guestReplay) verify(ctx context.Context) (ran bool, err error) {
	info := g.log.Info()
	var last uint64 // a guest that has died is not run past its last word
	for step, err := range g.log.steps(ctx, info.FirstSeq, info.LastSeq) {
		if err != nil {
			return false, err
		}
		if step.Input().Source == bus.GuestPrefix+g.game.Name {
			if last = step.LastSeq(); g.types == nil {
				g.types = machine.RecordedTypes(step.Input())
			}
		}
		if machine.IsJoining(step.Input(), g.game.Name) && !machine.BeginsGuest(step, g.game.Name) {
			g.restarted = step.Input().Seq
		}
	}
	for from := info.FirstSeq; from <= last; ran = true {
		if from, err = g.begin(ctx, from, last); g.machine == nil || err != nil {
			return ran || err != nil, err
		}
		ended, err := g.follow(ctx, last)
		if d := asDivergence(err); d != nil && g.machine.Err() != nil {
			d.Note = fmt.Sprintf("in this build the guest has stopped: %v", g.machine.Err())
		} else if d != nil && !d.explained {
			d.blameMarshaler(g.machine.Machine)
			d.Note = cmp.Or(g.log.ruleUsed(g.machine.Machine), d.Note)
		}
		if err != nil {
			return true, err
		}
		from = max(from, ended)
	}
	return ran, nil
}

// begin makes the machine from the first joining or keyframe at or after from,
// and returns the seq after that step.
func (g *guestReplay) begin(ctx context.Context, from, last uint64) (next uint64, err error) {
	g.machine = nil
	for step, err := range g.log.steps(ctx, from, last) {
		if err != nil {
			return 0, err
		}
		m, err := machine.NewGuest(g.game, g.log.machineOptions(), step)
		if err != nil {
			d := divergedIn(step)
			d.Note = err.Error()
			return 0, d
		}
		if m != nil && m.Seq()+1 >= g.log.Info().FirstSeq {
			list, _, err := machine.Reported(machine.CloneStep(step).Input())
			g.machine, g.since, g.recorded = m, m.Seq()+1, newRecordedState(m.Recording(g.types))
			g.recorded.set = records.SetOf(list)
			return step.LastSeq() + 1, err
		}
	}
	return 0, nil
}

// follow runs the machine until the guest's life ends, and returns the seq of the step at which it did.
func (g *guestReplay) follow(ctx context.Context, last uint64) (ended uint64, err error) {
	g.inbox = g.log.inbox(g.game.Name, g.since, last)
	defer g.inbox.close()
	for step, err := range g.log.steps(ctx, g.since, last) {
		if err != nil {
			return 0, err
		}
		stopped, err := g.hear(step)
		if stopped {
			return step.Input().Seq, nil
		}
		if err == nil {
			err = checkInvariants(g.machine.Machine, g.game.Name, step, true)
		}
		if err == nil && g.sharing != nil {
			err = g.sharing.after(step, g.machine.Machine, step.LastSeq() == last)
		}
		if err == nil && g.deep {
			err = g.machine.Reconstitute(nil)
		}
		if err != nil {
			return 0, err
		}
	}
	return last + 1, nil
}

// hear runs the machine on one step, and compares it with any report of that moment.
func (g *guestReplay) hear(step *bus.Step) (stopped bool, err error) {
	_, err = g.machine.Follow(g.recorded.Heard(step))
	if mismatch, ok := errors.AsType[*machine.Mismatch](err); ok {
		return false, messageDivergence(step, mismatch.Recorded.Seq, &mismatch.Recorded, mismatch.Replayed)
	}
	if err != nil || g.machine.Done() && len(g.machine.Outbox(0)) == 0 {
		return true, nil // it stopped here when it was recorded, too
	}
	for r, err := range g.inbox.due(step.LastSeq()) {
		if err == nil && r.seq == step.LastSeq() {
			err = g.compare(step, r)
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (g *guestReplay) compare(step *bus.Step, r reported) error {
	if r.whole {
		clear(g.recorded.set)
	}
	g.recorded.set.Apply(r.records)
	capture, agrees, err := g.machine.CheckCapture(r.records)
	if err != nil {
		return err
	}
	d, looked := divergedIn(step), true
	if d.Since = g.since; r.whole {
		err = g.recorded.compareAll(d, g.machine.Machine)
	} else if !agrees {
		looked, err = g.recorded.compareChanged(d, g.machine.Machine, r.records, capture)
	}
	if looked {
		g.since = r.seq + 1
	}
	if err != nil || !d.found() {
		return err
	}
	return d
}
