package session

import (
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/state"
)

const (
	// Captures are paid for from a budget, so that short and turn-based sessions
	// are captured whole, and busy ones are not slowed. It counts bytes of encoded state.
	captureBurst     = 8 << 20
	capturePerSecond = 128 << 10
	unchangedShare   = 8 // state that turns out unchanged is not logged, so it costs this much less

	// MaxPointAge is the most play that a recovery runs again.
	MaxPointAge = 30 * time.Second

	// A recovery point follows an outside input at once if a second budget allows.
	// It counts the bytes of whole keyframes, though most are logged as differences.
	pointBurst     = 1 << 20
	pointPerSecond = 64 << 10
	leastPointCost = 6 << 10

	pointRetry = 10 * time.Second // after one that could not be encoded
)

// budget is an allowance of bytes that fills again as logged time passes.
type budget struct {
	bytes float64
	at    time.Duration
}

func (b *budget) fill(now time.Duration, perSecond, burst int) {
	if now > b.at {
		b.bytes, b.at = min(b.bytes+(now-b.at).Seconds()*float64(perSecond), float64(burst)), now
	}
}

// Pace decides which steps are followed by a capture, and which by a recovery
// point. The host and its guests keep the same pace.
type Pace struct {
	everyStep        bool
	captures, points budget

	lastPoint time.Duration
	behind    bool          // an outside input has come since then
	tryAt     time.Duration // when next to see if a point is cheap
	retryAt   time.Duration // no point is taken before this
}

// NewPace returns the pace of a machine that has a recovery point of this moment.
func NewPace(now time.Duration, captureEveryStep bool) Pace {
	return Pace{everyStep: captureEveryStep, captures: budget{captureBurst, now}, points: budget{pointBurst, now}, lastPoint: now}
}

// Capture reports whether a capture of about that size is affordable, and pays for it.
func (p *Pace) Capture(now time.Duration, size int) bool {
	if p.captures.fill(now, capturePerSecond, max(captureBurst, size)); !p.everyStep && float64(size) > p.captures.bytes {
		return false
	}
	p.captures.bytes -= float64(size)
	return true
}

// captured corrects a payment once the capture's true size is known.
func (p *Pace) captured(paid int, capture []state.Record) {
	logged := 0
	for i := range capture {
		logged += len(capture[i].State)
	}
	p.captures.bytes += float64(paid - logged - max(paid-logged, 0)/unchangedShare)
}

// Point reports whether a recovery point follows a step. needed says that the
// caller has a reason of its own. size estimates the keyframe, up to a limit.
// For a while after [Pace.Failed], there is no point for any reason.
func (p *Pace) Point(step *bus.Step, needed bool, size func(limit int) int) bool {
	in, now := step.Input(), step.Time
	p.behind = p.behind || in.Kind != bus.KindQuery && machine.IsPlay(in)
	if now < p.retryAt || !needed && now-p.lastPoint < MaxPointAge && !p.cheap(now, size) {
		return false
	}
	p.lastPoint, p.behind = now, false
	return true
}

// cheap reports whether a point is wanted and affordable, and pays for it.
func (p *Pace) cheap(now time.Duration, size func(limit int) int) bool {
	if !p.behind || now < p.tryAt {
		return false
	}
	p.points.fill(now, pointPerSecond, pointBurst)
	cost := float64(max(size(int(p.points.bytes)), leastPointCost))
	if cost > p.points.bytes {
		p.tryAt = now + time.Second*leastPointCost/pointPerSecond
		return false
	}
	p.points.bytes -= cost
	return true
}

// Failed notes that the point which was due could not be taken.
func (p *Pace) Failed(now time.Duration) {
	p.lastPoint, p.retryAt = now-MaxPointAge, now+pointRetry
}
