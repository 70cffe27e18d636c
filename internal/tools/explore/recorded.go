package explore

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// maxMessages is how much of a log, before the moment that matters, is held in memory.
const maxMessages = 2_000_000

// OfLog begins where a log does, and has its play up to the seq last, which is to be shrunk.
// With invariants, that is only up to where one is first broken. A log that is too long is
// entered at a later keyframe. crash may be nil.
func OfLog(ctx context.Context, game *lifecycle.Game, log *replay.Log, last uint64, invariants bool, crash *logfile.Crash) (*Origin, error) {
	if invariants && len(game.Invariants) > 0 && earliest(log, last) >= log.Info().FirstSeq { // or else playing it shows that
		result, err := replay.Verify(ctx, game, log, replay.VerifyOptions{})
		if err != nil {
			return nil, err
		} else if b := result.Broken; b != nil && b.Input.Seq < last {
			last, crash = b.Input.Seq, nil
		}
	}
	keyframe, err := log.Keyframe(earliest(log, last))
	if err != nil {
		return nil, err
	}
	o, err := newOrigin(game, log.Header(), keyframe)
	if err != nil {
		return nil, err
	}
	t := o.newTranscript()
	if err := o.read(ctx, log, keyframe.Seq, last, t.add); err != nil {
		return nil, err
	}
	for i := 0; crash != nil && i < len(crash.Steps); i++ {
		t.add(&crash.Steps[i])
	}
	if o.first, o.script = t.first, t.script; log.Header().Find != nil {
		o.kind = log.Header().Find.Kind
	}
	return o, nil
}

// earliest returns the seq of the first keyframe that is near enough to last.
func earliest(log *replay.Log, last uint64) (seq uint64) {
	for i, mark := range log.Keyframes() {
		if i == 0 || mark.Seq < last && seq+maxMessages < last {
			seq = mark.Seq
		}
	}
	return seq
}

// read learns from the steps after a keyframe, and passes each on.
func (o *Origin) read(ctx context.Context, log *replay.Log, after, last uint64, each func(*bus.Step)) error {
	if after >= last {
		return nil
	}
	for step, err := range log.Steps(after + 1) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		o.lore.learn(step, &o.lore)
		if each(step); step.LastSeq() >= last {
			break
		}
	}
	return nil
}

// transcript makes a script of recorded steps.
type transcript struct {
	*Origin
	steps   int
	first   *bus.Message
	script  script
	now     time.Duration
	written map[uint32]bool // the slots that the log has written, as a task's report names them
}

func (o *Origin) newTranscript() *transcript {
	return &transcript{Origin: o, now: o.keyframe.Time, written: map[uint32]bool{}}
}

func (t *transcript) add(step *bus.Step) {
	recorded := step.Input()
	in := &bus.Message{
		Kind: recorded.Kind, Topic: recorded.Topic, Source: recorded.Source, To: recorded.To, Audience: recorded.Audience,
		Data: bytes.Clone(recorded.Data), Blob: bytes.Clone(recorded.Blob),
	}
	switch t.steps++; {
	case t.steps == 1 && (machine.IsBoot(in) || machine.IsResume(in)):
		t.first = in
		return
	case machine.IsPlumbing(in), in.Topic == lifecycle.Recovered.Topic():
		return
	case strings.HasPrefix(in.Source, bus.GuestPrefix): // no guest runs here
		if in.Source = bus.SourceOwner; in.Kind == bus.KindEvent {
			in.Source = bus.SourceHost
		}
	}
	if report, ends := machine.TaskEnd(in); ends {
		t.noteResult(report, in.Blob)
	}
	t.script, t.now = append(t.script, move{Wait: max(step.Time-t.now, 0), Input: in, Tasks: hold, Late: true}), max(t.now, step.Time)
}

// noteResult keeps a task's output, but not a slot that the log itself has written: a script must write that too.
func (t *transcript) noteResult(report lifecycle.TaskReport, output []byte) {
	switch {
	case report.Name == slotWriter:
		t.written[report.Input] = true
	case report.Error == nil && (report.Name != slotReader || !t.written[report.Input]):
		t.results.record(report, output)
	}
}
