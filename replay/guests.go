package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// verifyGuests replays each named guest alone, on the host's recorded steps. It
// returns the names of those that it could not run.
func verifyGuests(ctx context.Context, game *lifecycle.Game, log *Log, names []string, deep bool) (unverified []string, err error) {
	unverified = []string{}
	for _, name := range names {
		ran := false
		if at := slices.IndexFunc(game.Guests, func(g *lifecycle.Game) bool { return g.Name == name }); at >= 0 && err == nil {
			g := &guestReplay{game: game.Guests[at], log: log, source: bus.GuestPrefix + name}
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
	source  string
	deep    bool
	sharing *sharingCheck // nil unless it is to look for that

	restarted uint64 // the seq at which it last came back to go on from where it was, or 0

	machine  *machine.Guest
	types    map[string]int // of the build that was recorded, if the log says
	recorded recordedState  // as of its last report
	since    uint64         // the first seq after that report
}

// verify runs each of the guest's lives in the log, and reports whether it found any.
func (g *guestReplay) verify(ctx context.Context) (ran bool, err error) {
	info := g.log.Info()
	var last uint64 // a guest that has died is not run past its last word
	for step, err := range g.log.steps(ctx, info.FirstSeq, info.LastSeq) {
		if err != nil {
			return false, err
		}
		if step.Input().Source == g.source {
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

// reported is a guest's state just after a seq, as it was recorded.
type reported struct {
	seq     uint64
	records []state.Record
	whole   bool
}

// reports reads ahead of the machine, since a report is logged after the moment that it is about.
func (g *guestReplay) reports(ctx context.Context, from, last uint64) iter.Seq2[reported, error] {
	return func(yield func(reported, error) bool) {
		for step, err := range g.log.steps(ctx, from, last) {
			var r reported
			if err == nil && step.Input().Source == g.source {
				in := *step.Input()
				in.Blob, r.seq = bytes.Clone(in.Blob), in.Cause
				r.records, r.whole, err = machine.Reported(&in)
			}
			if (err != nil || r.whole || len(r.records) > 0) && !yield(r, err) {
				return
			}
		}
	}
}

// follow runs the machine until the guest's life ends, and returns the seq of the step at which it did.
func (g *guestReplay) follow(ctx context.Context, last uint64) (ended uint64, err error) {
	nextReport, stop := iter.Pull2(g.reports(ctx, g.since, last))
	defer stop()
	due, reportErr, more := nextReport()
	for step, err := range g.log.steps(ctx, g.since, last) {
		if err != nil {
			return 0, err
		}
		_, err = g.machine.Follow(g.recorded.Heard(step))
		if mismatch, ok := errors.AsType[*machine.Mismatch](err); ok {
			return 0, messageDivergence(step, mismatch.Recorded.Seq, &mismatch.Recorded, mismatch.Replayed)
		}
		if err != nil || g.machine.Done() && len(g.machine.Outbox(0)) == 0 {
			return step.Input().Seq, nil // it stopped here when it was recorded, too
		}
		for ; more && reportErr == nil && due.seq <= step.LastSeq(); due, reportErr, more = nextReport() {
			if due.seq == step.LastSeq() {
				if err := g.compare(step, due); err != nil {
					return 0, err
				}
			}
		}
		if reportErr == nil {
			reportErr = checkInvariants(g.machine.Machine, g.game.Name, step)
		}
		if reportErr == nil && g.sharing != nil {
			reportErr = g.sharing.after(step, g.machine.Machine, step.LastSeq() == last)
		}
		if reportErr == nil && g.deep {
			reportErr = g.machine.Reconstitute(nil)
		}
		if reportErr != nil {
			return 0, reportErr
		}
	}
	return last + 1, nil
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
