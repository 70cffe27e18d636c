package logfile

import (
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/records"
)

// A keyframe is stored whole, or as its difference from the keyframe before it. A
// whole one and the differences after it make a series, and a reader goes through
// a series from its start.
const (
	// maxSeries is the most differences in a series.
	maxSeries = 128
	// Together they are at most seriesWork to read, which takes about a third of a
	// second, and one more for each 8 bytes of the keyframe. See [block.PackKeyframe].
	seriesWork = 8 << 20

	// maxBlockBase is the weight of the heaviest keyframe that blocks refer to.
	// Whoever reads such a block needs that much memory.
	maxBlockBase = 64 << 20
)

// maxInSeries limits the weight of the keyframes of a series whose first has the
// given one, so that a few small frames cannot make a reader allocate much. A save
// with guests carries a second copy of the state, which must still fit.
func maxInSeries(first int) int { return 4*min(first, block.MaxWeight/4) + 64<<10 }

// series is what a writer knows of the series that it is adding to.
type series struct {
	last  *block.Base
	limit int // see maxInSeries
	count int // of the differences so far
	work  int // of reading them

	blocks block.Packer // of those after last
}

// storedKeyframe is a keyframe that is ready to be written.
type storedKeyframe struct {
	eventlog.Mark
	body  []byte
	whole bool
}

// store makes the next keyframe ready, as a difference if that is allowed and pays.
func (s *series) store(k *records.Keyframe, whole bool) (storedKeyframe, error) {
	next, stored := block.NewBase(k), storedKeyframe{Mark: eventlog.Mark{Seq: k.Seq, Time: k.Time}}
	if !whole && s.count < maxSeries && next.Weight() <= s.limit {
		diff, work := block.PackKeyframe(k, s.last)
		s.last, s.count, s.work, s.blocks = next, s.count+1, s.work+work, block.Packer{}
		if diff != nil && len(diff) <= next.Weight()/2 && s.work <= seriesWork+next.Weight()/8 {
			stored.body = diff
			return stored, nil
		}
	}
	*s = series{last: next, limit: maxInSeries(next.Weight())}
	b, err := blockOf(k)
	if err == nil {
		stored.body, stored.whole = b.Seal().Frame, true
	}
	return stored, err
}

// pack returns the next block as it is to be stored: packed if that pays.
func (s *series) pack(b block.Block) (block.Block, kind) {
	switch packed, follows, ok := s.blocks.Pack(b, s.blockBase()); {
	case !ok:
		return b, kindBlock
	case follows:
		return packed, kindFollowing
	default:
		return packed, kindPacked
	}
}

// blockBase returns what the next block may refer to.
func (s *series) blockBase() *block.Base {
	if s.last.Weight() > maxBlockBase {
		return new(block.Base)
	}
	return s.last
}

// blockOf returns a whole keyframe as a block of one step, whose message has its Needs.
func blockOf(k *records.Keyframe) (*block.Builder, error) {
	b := new(block.Builder)
	if b.Add(&bus.Step{Messages: []bus.Message{{N: k.Needs, Blob: k.Machine}}, Capture: k.Records}); b.Weight() > block.MaxWeight {
		return nil, tooHeavy("keyframe", k.Seq, b.Weight())
	}
	return b, nil
}

// CheckKeyframe returns an error if a log cannot hold a keyframe.
func CheckKeyframe(k *records.Keyframe) error {
	_, err := blockOf(k)
	return err
}

func tooHeavy(what string, seq uint64, weight int) error {
	return fmt.Errorf("the %s at seq %d takes %d MiB, and the limit is %d MiB: keep bulk data out of the game's state and messages",
		what, seq, weight>>20, block.MaxWeight>>20)
}
