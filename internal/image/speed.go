package image

// Tempo is how fast game time runs. It is the zero value in a game that has never changed its speed.
type Tempo struct {
	// Speed is the one that the game was last told of. Rate is what the clock runs at,
	// which is less while the host waits for its guests.
	Speed, Rate Speed `cbor:",omitempty"`
	// Carry is game time that rounding has kept back, in thousandths of a nanosecond.
	Carry int64 `cbor:",omitempty"`
	// Lead counts the ticks and timers of a fast game that its guests are not known to have heard.
	Lead uint64 `cbor:",omitempty"`
}

// Speed is thousandths of a second of game time to a real second, or else [Normal].
// Whole numbers give the same game time however real time is cut into steps.
type Speed int64

// The speeds that have a meaning of their own.
const (
	Normal Speed = 0 // as RealTime, but ticks are dropped after a stall
	// RealTime is only ever a rate: that of a fast game which waits.
	RealTime Speed = 1000
	// Full asks for more ticks than any processor can run.
	Full = 1_000_000 * RealTime
)

// Factor returns the seconds of game time to a real second.
func (s Speed) Factor() float64 {
	if s == Normal {
		return 1
	}
	return float64(s) / float64(RealTime)
}

// Valid reports whether the speed is within its limits.
func (s Speed) Valid() bool { return Normal <= s && s <= Full }
