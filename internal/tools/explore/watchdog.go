package explore

import (
	"cmp"
	"fmt"
	"os"
	"time"
)

const (
	stuckPrefix = "stuck: "
	// stuckLooks is how often a step must be seen to be the same. Counting looks, and not time, allows for a computer that has slept.
	stuckLooks = 50
)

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
