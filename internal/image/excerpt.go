package image

import (
	"time"

	"github.com/reprise/reprise/bus"
)

// UnheardType is the type of the record that a slot has for a guest which did not
// answer the save. Its state is a byte string: an [Excerpt], compressed as an S2 block.
const UnheardType = "reprise.unheard"

// Excerpt is as much of a log as a guest needs to get from its last keyframe to a save.
type Excerpt struct {
	Resume, Point uint64 // as in [Process]
	Steps         []Moment
	End           time.Duration // the time of the save
	Short         bool          // it reached its limit before that
}

// Moment is what concerns the guest of one step.
type Moment struct {
	Time     time.Duration
	Messages []bus.Message
}
