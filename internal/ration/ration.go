// Package ration paces the checks whose cost grows with a game's size. A small game
// gets one after every step, and a large one as often as its ration pays for.
//
// It counts steps and bytes, and no time, so a check falls on the same steps in each run.
package ration

import "context"

// Ration is what checks may cost, in bytes of state.
type Ration struct {
	PerStep int
	// Credit is how far ahead of that they may get.
	Credit int

	owed int
}

// Covers is called once for each step. It reports whether a check of that cost is to be made, and if so pays for it.
func (r *Ration) Covers(cost int) bool {
	if r.owed = max(r.owed-r.PerStep, 0); cost > r.PerStep && r.owed > r.Credit {
		return false
	}
	r.owed += cost
	return true
}

type byCaptures struct{}

// ByCaptures marks a deep verify as that of a log whose captures were rationed.
// It then rebuilds components only after the steps that have one.
func ByCaptures(ctx context.Context) context.Context {
	return context.WithValue(ctx, byCaptures{}, true)
}

// IsByCaptures reports whether ctx has that mark.
func IsByCaptures(ctx context.Context) bool { return ctx.Value(byCaptures{}) != nil }
