package explore

import (
	"cmp"
	"fmt"
	"os"
	"sync/atomic"
	"time"
)

const (
	stuckPrefix = "stuck: "
	// stuckLooks is how often a step must be seen to be the same. Counting looks, and not time, allows for a computer that has slept.
	stuckLooks = 50
)

// pulse is odd while the game's code runs.
type pulse struct{ atomic.Uint64 }

// enterGame is for each call that may run the game's code. Such calls do not nest.
func (r *rig) enterGame() *pulse {
	r.pulse.Add(1)
	return &r.pulse
}

func (p *pulse) leave() { p.Add(1) }

// watch ends the process once the game's code has held a rig for a time. Nothing else can end a goroutine.
func watch(r *rig, limit time.Duration) {
	var last uint64
	for looks := 0; looks < stuckLooks; time.Sleep(limit / stuckLooks) {
		if pulse := r.pulse.Load(); pulse == last && pulse%2 == 1 {
			looks++
		} else {
			last, looks = pulse, 0
		}
	}
	fmt.Fprintf(os.Stderr, "\n%s%s has not returned after %v\n", stuckPrefix, cmp.Or(r.host.Running().Function(), "the game's code"), limit)
	os.Exit(2)
}
