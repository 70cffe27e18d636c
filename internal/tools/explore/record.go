package explore

import (
	"bytes"
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/ration"
)

const (
	// Each step of a find is captured, unless the game changes more state than this.
	capturePerStep, captureCredit = 16 << 10, 64 << 20
	// A keyframe follows once both this much time and this many messages have passed.
	keyframeEvery, keyframeMessages = 30 * time.Second, 1024
)

// record plays a script, and writes it as a log that says what it ends in.
// If that is the death of the process, the fatal input is not run but noted.
func (r *rig) record(file string, s script, a aim, end verdict) error {
	find := &eventlog.Find{Kind: end.Fault.Kind, What: end.Fault.What}
	var given int
	defer func() { r.before, r.after = nil, nil }()
	if find.Kind == kindFatal { // a first playing finds the input, since the header comes first
		r.before = func(in *bus.Message) bool {
			if given++; given <= end.Survived {
				return true
			}
			find.Fatal = &bus.Step{Time: r.now, Messages: []bus.Message{*in}}
			find.Fatal.Input().Seq = r.host.Seq() + 1
			return false
		}
		r.reset(a)
		r.open(s)
		r.playAll(s, nil)
		given = 0
	}

	header := r.header
	header.Session, header.Find = strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), find
	var data bytes.Buffer
	log, err := logfile.NewStream(&data, header)
	if err != nil {
		return err
	}
	w := &recorder{rig: r, log: log, captures: ration.Ration{PerStep: capturePerStep, Credit: captureCredit}}
	r.after = w.add
	r.reset(a)
	w.keyframe()
	r.open(s)
	if r.playAll(s, nil); r.host.Seq() > w.last.Seq {
		w.keyframe()
	}
	if err := cmp.Or(w.err, log.End(eventlog.Info{}), durable.MkdirAll(filepath.Dir(file))); err != nil {
		return err
	}
	return durable.ReplaceFile(file, data.Bytes())
}

// recorder logs a rig's steps.
type recorder struct {
	*rig
	log      *logfile.Stream
	captures ration.Ration
	last     eventlog.Mark // of the last keyframe
	err      error
}

func (w *recorder) add(step *bus.Step) {
	if w.captures.Covers(w.host.CaptureSize()) {
		capture, err := w.host.Capture()
		step.Capture, step.Captured = capture, err == nil // a state that cannot be encoded may be the very find
	}
	if w.err = cmp.Or(w.err, w.log.Step(step)); step.Time-w.last.Time >= keyframeEvery && step.LastSeq()-w.last.Seq >= keyframeMessages {
		w.keyframe()
	}
}

func (w *recorder) keyframe() {
	if k, err := w.host.Keyframe(); err == nil {
		w.err, w.last = cmp.Or(w.err, w.log.Keyframe(k, true)), eventlog.Mark{Seq: k.Seq, Time: k.Time}
	}
}
