package logfile

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/records"
)

// CheckKeyframe returns an error if a log cannot hold a keyframe.
func CheckKeyframe(k *records.Keyframe) error {
	var b block.Builder
	if b.Add(&bus.Step{Messages: []bus.Message{{N: k.Needs, Blob: k.Machine}}, Capture: k.Records}); b.Weight() > block.MaxWeight {
		return tooHeavy("keyframe", k.Seq, b.Weight())
	}
	return nil
}
