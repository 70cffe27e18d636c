package logfile

import (
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
)

// Keyframes are spaced by the steps between them: enough that the keyframes
// stay a small share of the file, and no more, because a seek runs them.
const (
	keyframeShare    = 25      // steps take this many times the bytes of the keyframe before them
	keyframeMessages = 8192    // and are this many messages,
	keyframeBytes    = 4 << 20 // or this many bytes
)

// packKeyframe stores a keyframe as a block of one step, whose message holds
// the machine and whose capture holds the records.
func packKeyframe(k *bus.Keyframe, hurry bool) (block.Block, error) {
	b := block.Builder{Hurry: hurry}
	b.Add(&bus.Step{Messages: []bus.Message{{Blob: k.Machine}}, Capture: k.Records})
	if b.Weight() > block.MaxWeight {
		return block.Block{}, tooHeavy("keyframe", k.Seq, b.Weight())
	}
	return b.Seal(), nil
}

func tooHeavy(what string, seq uint64, weight int) error {
	return fmt.Errorf("the %s at seq %d takes %d MiB, and the limit is %d MiB: keep bulk data out of the game's state and messages",
		what, seq, weight>>20, block.MaxWeight>>20)
}

// unpackKeyframe decodes the body of a keyframe whose link has been checked.
func unpackKeyframe(m eventlog.Mark, body []byte) (*bus.Keyframe, error) {
	b, err := block.Parse(body[linkSize:])
	if err != nil {
		return nil, errMisfit
	}
	var k *bus.Keyframe
	for s, err := range new(block.Decoder).Steps(b) {
		if err != nil || k != nil {
			return nil, errMisfit
		}
		k = &bus.Keyframe{Seq: m.Seq, Time: m.Time, Records: s.Capture, Machine: s.Input().Blob}
	}
	if k == nil {
		return nil, errMisfit
	}
	return k, nil
}
