package lifecycle

import "github.com/reprise/reprise/bus"

var (
	// SetSpeed sets how fast game time runs, for ticks and timers alike. A tick keeps its
	// length, so the game plays the same at any speed. The speed is saved with the game.
	SetSpeed = bus.NewCommand[Speed]("lifecycle", "speed")
	// SpeedChanged is raised when [SetSpeed], a start or a load has changed the speed.
	SpeedChanged = bus.NewEvent[Speed]("lifecycle", "speed-changed")
)

// Speed is the payload of [SetSpeed] and [SpeedChanged].
type Speed struct {
	// Factor is the seconds of game time to a real second, from 0.001 to 1,000,000. It is
	// rounded to thousandths. If the processor cannot keep up, game time runs slower.
	Factor float64 `json:"factor,omitzero"`
	// Full is as fast as the processor allows. It stands for the highest factor.
	Full bool `json:"full,omitzero"`
}
