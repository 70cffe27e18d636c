package replay

import (
	"time"

	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
)

const (
	// A player takes a checkpoint after playing for minCheckpointGap, and for
	// checkpointShare times as long as the last one took.
	minCheckpointGap = 10 * time.Millisecond
	checkpointShare  = 10

	maxCheckpoints     = 64
	maxCheckpointBytes = 64 << 20
	recordOverhead     = 128
)

// checkpoints are keyframes that a player takes for itself. They keep a step
// back cheap where the log's own keyframes are far apart.
type checkpoints struct {
	kept  []*records.Keyframe // oldest first
	bytes int
	due   time.Time
	cost  time.Duration
}

func (c *checkpoints) restart() {
	c.due = time.Now().Add(max(minCheckpointGap, checkpointShare*c.cost))
}

// offer takes a checkpoint if one is due.
func (c *checkpoints) offer(m *machine.Host) {
	if time.Until(c.due) > 0 {
		return
	}
	started := time.Now()
	if k, err := m.Keyframe(); err == nil {
		c.kept, c.bytes = append(c.kept, k), c.bytes+sizeOf(k)
	}
	for len(c.kept) > maxCheckpoints || c.bytes > maxCheckpointBytes {
		c.bytes -= sizeOf(c.kept[0])
		c.kept[0] = nil
		c.kept = c.kept[1:]
	}
	c.cost = time.Since(started)
	c.restart()
}

// latest returns the latest checkpoint at or before seq, or nil.
func (c *checkpoints) latest(seq uint64) (best *records.Keyframe) {
	for _, k := range c.kept {
		if k.Seq <= seq && (best == nil || k.Seq > best.Seq) {
			best = k
		}
	}
	return best
}

func sizeOf(k *records.Keyframe) int {
	size := len(k.Machine)
	for i := range k.Records {
		size += recordOverhead + len(k.Records[i].State)
	}
	return size
}
