package explore

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// job is a piece of work that runs the game's code: a search, or with a Lead or a File, one shrinking.
type job struct {
	Options

	Lead     *lead // to shrink into a new file in Folder
	Folder   string
	Known    []string // the causes that need no other file
	File     string   // to shrink the origin's own log into
	Budget   int      // of work, or 0 for any
	Deadline time.Time

	// Trace is the round in which the same search has killed a process before.
	Trace *int
}

// outcome is what a job has come to.
type outcome struct {
	Haul  *haul
	Find  *Find
	Cause string

	// From a child.
	Err string
	Ran []ranTask // on whose results the leads may depend
}

func (j *job) searches() bool { return j.Lead == nil && j.File == "" }

// do does a job, in this process or in a child.
func (o *Origin) do(ctx context.Context, j job) (*outcome, error) {
	if j.Apart {
		return o.doApart(ctx, j)
	}
	return o.doHere(ctx, j, nil)
}

func (o *Origin) doHere(ctx context.Context, j job, d *desk) (*outcome, error) {
	if j.searches() {
		h, err := o.search(ctx, j.Options, d)
		return &outcome{Haul: h}, err
	}
	r, work := o.newRig(d), 0
	s := &shrinker{spent: func() bool {
		return ctx.Err() != nil || j.Budget > 0 && work >= j.Budget || !j.Deadline.IsZero() && time.Now().After(j.Deadline) && d.caughtUp()
	}}
	var a aim
	s.try = func(candidate script) verdict {
		v := d.try(r, candidate, a)
		work += v.Work
		return v
	}
	l := cmp.Or(j.Lead, &lead{Script: o.script, Fault: &fault{Kind: o.kind}})
	if a = aimFor(l.Fault.Kind); j.Until != "" {
		a = aim{Until: j.Until}
	}
	a.Wary = true // an invariant that changes the game can lead to any fault
	// A scout comes by way of checkpoints, so it may have met what only a rebuilt game does.
	if s.end = s.try(l.Script); s.end.Fault == nil && j.Lead != nil {
		a = aim{Twins: true}
		s.end = s.try(l.Script)
	}
	if a.Wary = false; s.end.Fault != nil && s.end.Fault.Kind == kindCheck {
		a = aimFor(kindCheck)
	}
	switch {
	case s.end.Fault == nil && j.Lead == nil:
		return &outcome{}, nil
	case s.end.Fault == nil:
		a, s.best = aim{}, l.Script
		s.end.Fault = &fault{kindUnsteady, "this happened once, and not when the same inputs were played again: " + l.Fault.What, l.Fault.Cause}
	case slices.Contains(j.Known, s.end.Fault.Cause):
		return &outcome{}, nil
	default:
		s.best = l.Script[:min(s.end.Moves, len(l.Script))]
		if s.end.Fault.Kind != kindFatal && o.game.Explore.State != nil && j.Lead != nil {
			s.cutLoops(r.keysOf(s.best, a))
		}
		s.shrink()
		if a.Twins { // the words are still those for the moves that were cut off
			s.keep(s.best)
		}
	}

	f := s.end.Fault
	find := &Find{Log: j.File, What: f.What, Kind: f.Kind, Inputs: s.best.inputs(), Play: append([]string{}, s.best.lines()...), Times: l.Times}
	if j.File == "" {
		var err error
		if find.Log, err = nextFile(j.Folder, f.Kind); err != nil {
			return nil, err
		}
	}
	return &outcome{Find: find, Cause: f.Cause}, r.record(find.Log, s.best, a, s.end)
}

// keysOf returns what Explore.State says before a script and after each of its moves, as far as it gets.
func (r *rig) keysOf(s script, a aim) (keys []uint64) {
	note := func() {
		key, _ := r.stateKey(false) // the search has reported any error
		keys = append(keys, key)
	}
	r.reset(a)
	r.open(s)
	note()
	r.playAll(s, note)
	return keys
}
