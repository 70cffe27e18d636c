package session

import (
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

// Captures serve the tools alone. They are paid for from budgets, so that short and
// turn-based sessions are captured whole, and busy ones are neither slow nor large.
const (
	// This one counts the bytes that they take on disk.
	diskBurst     = 8 << 20
	diskPerSecond = 2 << 10

	// This one bounds their time on the loop. It counts bytes of encoded state.
	encodeBurst     = 8 << 20
	encodePerSecond = 128 << 10
	unchangedShare  = 8 // state that turns out unchanged is not logged, so it costs this much less
	// maxCapture is the most that one encodes, which takes about a millisecond.
	maxCapture = 256 << 10

	// A keyframe takes the place of a longer one, from a budget of [machine.Machine.FreezeCost].
	standInBurst     = 128 << 20
	standInPerSecond = 16 << 20
)

const (
	// MaxPointAge is the most play that a recovery runs again.
	MaxPointAge = 30 * time.Second

	// A recovery point follows an outside input at once if its own budget allows.
	// That counts the bytes of whole keyframes, though most are logged as differences.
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
	everyStep                        bool
	disk, encoding, standIns, points budget

	exact        bool // the log has the state after the last step
	capturedTick bool // the last tick had a capture

	lastPoint time.Duration
	behind    bool          // an outside input has come since then
	tryAt     time.Duration // when next to see if a point is cheap
	retryAt   time.Duration // no point is taken before this
}

// NewPace returns the pace of a machine that has a recovery point of this moment.
func NewPace(now time.Duration, captureEveryStep bool) Pace {
	return Pace{
		everyStep: captureEveryStep, exact: true, lastPoint: now,
		disk: budget{diskBurst, now}, encoding: budget{encodeBurst, now}, standIns: budget{standInBurst, now}, points: budget{pointBurst, now},
	}
}

// Logged pays for bytes that captures have taken on disk.
func (p *Pace) Logged(bytes int) { p.disk.bytes -= float64(bytes) }

func (p *Pace) diskAllows(now time.Duration) bool {
	p.disk.fill(now, diskPerSecond, diskBurst)
	return p.disk.bytes > 0
}

// Capture reports whether a capture of about that size is affordable, and pays for its time.
func (p *Pace) Capture(now time.Duration, size int) bool {
	p.encoding.fill(now, encodePerSecond, max(encodeBurst, size))
	if size > 0 && !p.everyStep && (float64(size) > p.encoding.bytes || !p.diskAllows(now)) {
		return false
	}
	p.encoding.bytes -= float64(size)
	return true
}

// tooLong reports whether a capture of about that size would hold up a frame.
func (p *Pace) tooLong(size int) bool { return size > maxCapture && !p.everyStep }

// captured corrects a payment once a step's capture is made. It reports whether the
// state has grown so much that later captures need a keyframe to differ from.
func (p *Pace) captured(step *bus.Step, paid int) (grown bool) {
	logged := 0
	for i := range step.Capture {
		logged += len(step.Capture[i].State)
	}
	p.encoding.bytes += float64(paid - logged - max(paid-logged, 0)/unchangedShare)
	p.exact, p.capturedTick = true, p.capturedTick || isTick(step)
	return logged-paid > maxCapture
}

// standIn is for a step that gets no capture. It reports whether a keyframe takes the
// place of one of that size, and pays for it. That is worth it only where it shows
// what this one step changed, and no budget lasts if every tick needs it.
func (p *Pace) standIn(step *bus.Step, size int, m *machine.Machine) bool {
	worthIt := p.exact && p.tooLong(size) && (p.capturedTick || !isTick(step))
	p.exact, p.capturedTick = false, p.capturedTick && !isTick(step)
	if !worthIt || !p.diskAllows(step.Time) {
		return false
	}
	p.standIns.fill(step.Time, standInPerSecond, standInBurst)
	price := float64(m.FreezeCost(int(p.standIns.bytes))) + float64(m.PiecesCost())
	if price > p.standIns.bytes {
		return false
	}
	p.standIns.bytes -= price
	return true
}

func isTick(step *bus.Step) bool { return step.Input().Topic == lifecycle.Tick.Topic() }

// Point reports whether a recovery point follows a step. needed says that the
// caller has a reason of its own.
// For a while after [Pace.Failed], there is no point for any reason.
func (p *Pace) Point(step *bus.Step, needed bool, m *machine.Machine) bool {
	in, now := step.Input(), step.Time
	p.behind = p.behind || in.Kind != bus.KindQuery && machine.IsPlay(in)
	if now < p.retryAt || !needed && now-p.lastPoint < m.PointAge(MaxPointAge) && !p.cheap(now, m) {
		return false
	}
	p.lastPoint, p.behind, p.exact = now, false, true
	return true
}

// cheap reports whether a point is wanted and affordable, and pays for it.
func (p *Pace) cheap(now time.Duration, m *machine.Machine) bool {
	if !p.behind || now < p.tryAt {
		return false
	}
	p.points.fill(now, pointPerSecond, pointBurst)
	cost := float64(max(m.Size(int(p.points.bytes)), leastPointCost))
	if cost > p.points.bytes {
		p.tryAt = now + time.Second*leastPointCost/pointPerSecond
		return false
	}
	p.points.bytes -= cost
	return true
}

// Failed notes that the point which was due could not be taken.
func (p *Pace) Failed(now time.Duration) {
	p.lastPoint, p.retryAt, p.exact = now-MaxPointAge, now+pointRetry, false
}
