package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/cmdline"
)

const (
	maxDifferences      = 1000 // that a Divergence holds
	maxShownDifferences = 12   // that its text shows
)

// Divergence is the first place at which a replay did not do what was recorded.
// As an error, its text is the whole report.
type Divergence struct {
	// Seq is the first message that differs. If only state differs, it is the
	// input of the step after which that was seen.
	Seq   uint64
	Input Message // of the step
	// Process names the guest that diverged. It is empty for the host.
	Process string

	// Recorded and Replayed are the two sides of the first message that differs.
	// One is nil if its side of the step ended before Seq, and both are if only
	// state differs.
	Recorded, Replayed *Message
	// Differences lists the fields that differ: the message's, then the state's.
	Differences []Difference
	More        int // differences past the limit
	// Since is the first seq that can have made the state differ. It is before
	// the input's if captures are sparse.
	Since uint64

	// Culprit is the component whose behaviour depends on state that is not
	// saved, or that shares memory with another. Only a deep verify sets it.
	Culprit *Component
	// Note says what else is known of the cause.
	Note string

	RecordedWith, ReplayedWith eventlog.Header

	explained bool // Note has the cause, so there is no culprit to look for
	partial   bool // the replay began at a keyframe that may lack components of this build
}

// Difference is one field with two values. A value is nil where it is absent.
type Difference struct {
	// Component is nil for a field of the message.
	*Component
	Field    string          `json:"field"`
	Recorded json.RawMessage `json:"recorded"`
	Replayed json.RawMessage `json:"replayed"`
}

func (d *Divergence) add(differences ...Difference) {
	n := min(len(differences), maxDifferences-len(d.Differences))
	d.Differences, d.More = append(d.Differences, differences[:n]...), d.More+len(differences)-n
}

// State returns the first difference in a component, or nil.
func (d *Divergence) State() *Difference {
	for i := range d.Differences {
		if d.Differences[i].Component != nil {
			return &d.Differences[i]
		}
	}
	return nil
}

// Error returns the report, safe for a terminal.
func (d *Divergence) Error() string {
	return d.report("diverged", "recorded", "replayed", d.Remarks())
}

// report describes the difference between two sides, without a last line break.
func (d *Divergence) report(verb, one, other string, remarks []string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s at seq %d (%s)", verb, d.Seq, cmdline.Text(d.Place()))
	table := cmdline.Table(&b)
	if d.Recorded != nil && d.Replayed != nil && sameRoute(&d.Recorded.Message, &d.Replayed.Message) {
		fmt.Fprintf(table, "\n  in %s", describe(d.Recorded, false))
	} else if d.Recorded != nil || d.Replayed != nil {
		fmt.Fprintf(table, "\n  %s\t%s\n  %s\t%s", one, describe(d.Recorded, true), other, describe(d.Replayed, true))
	}
	table.Flush()
	shown := d.Differences[:min(len(d.Differences), maxShownDifferences)]
	for i, difference := range shown {
		owner := "message"
		if difference.Component != nil {
			owner = difference.String()
		}
		if i == 0 {
			b.WriteByte('\n')
		} else {
			fmt.Fprintln(table)
		}
		recorded, replayed := cmdline.Pair(difference.Recorded, difference.Replayed, false)
		fmt.Fprintf(table, "  %s\t%s\t%s %s \t%s %s", owner, cmdline.Clip(difference.Field), one, recorded, other, replayed)
	}
	table.Flush()
	if more := len(d.Differences) - len(shown) + d.More; more > 0 {
		fmt.Fprintf(&b, "\n  and %d more fields", more)
	}
	for _, remark := range remarks {
		b.WriteString("\n  " + cmdline.Text(remark))
	}
	return b.String()
}

// Remarks returns the lines that follow the differences in the report: whether
// captures are sparse, the note, whether secrets were left out, and what differs between the two builds.
func (d *Divergence) Remarks() (lines []string) {
	if d.State() != nil && d.Since < d.Input.Seq {
		lines = append(lines, fmt.Sprintf("captures are sparse here: the state first differed somewhere in seqs %d to %d", d.Since, d.Seq))
	}
	if lines = append(lines, d.noteLines()...); d.RecordedWith.Redacted {
		lines = append(lines, "this report has stand-ins for secret values: if play depends on one of those, that may be the cause")
	}
	return append(lines, d.builds())
}

func (d *Divergence) noteLines() []string {
	return strings.FieldsFunc(d.Note, func(r rune) bool { return r == '\n' })
}

// Place says which step diverged: its input, source and time.
func (d *Divergence) Place() string {
	place := cmdline.Clock(d.Input.Time)
	if d.Input.Topic != "" {
		place = fmt.Sprintf("%s from %q, %s", d.Input.Subject(), d.Input.Source, place)
	}
	if d.Input.Topic != "" && d.Input.Seq != d.Seq {
		place = fmt.Sprintf("in the step of %d, %s", d.Input.Seq, place)
	}
	if d.Process != "" {
		place = fmt.Sprintf("guest %q, %s", d.Process, place)
	}
	return place
}

func describe(m *Message, withData bool) string {
	if m == nil {
		return "nothing: the step ends here"
	}
	text := m.Kind.String() + " " + cmdline.Clip(m.Subject())
	if !m.From.IsZero() {
		text += " raised by " + cmdline.ShortID(m.From)
	}
	if withData {
		text += "  " + cmdline.Value(appendPayload(nil, m.Data), false)
	}
	return text
}

func sameRoute(a, b *bus.Message) bool { return a.Topic == b.Topic && a.Kind == b.Kind }

// builds says what differs between the two builds.
func (d *Divergence) builds() string {
	a, b := &d.RecordedWith, &d.ReplayedWith
	one, other := strings.TrimSpace(a.Game+" "+a.GameVersion), strings.TrimSpace(b.GameVersion)
	if a.Game != b.Game || other == "" {
		other = strings.TrimSpace(b.Game + " " + other)
	}
	same := a.Game == b.Game && a.GameVersion == b.GameVersion
	for _, part := range [][3]string{
		{"Reprise ", a.Reprise, b.Reprise}, {"", a.Go, b.Go}, {"", platform(a), platform(b)},
	} {
		if part[1] != part[2] {
			one, other, same = one+", "+part[0]+part[1], other+", "+part[0]+part[2], false
		}
	}
	if same && a.Program != b.Program && a.Program != "" {
		return fmt.Sprintf("recorded and replayed with different builds of %s, %s, %s", one, a.Go, platform(a))
	}
	if same {
		return fmt.Sprintf("recorded and replayed with %s, %s, %s", one, a.Go, platform(a))
	}
	return fmt.Sprintf("recorded with %s, replayed with %s", one, other)
}

func platform(h *eventlog.Header) string {
	return strings.TrimSuffix(h.GOOS+"/"+h.GOARCH+"/"+h.GOAMD64, "/")
}

// MarshalJSON writes every field in snake case, with the step's subject, source
// and time. For scripts, it repeats the first difference in the state, or else
// the first in the message, as id, type, scene, field, recorded and replayed.
func (d *Divergence) MarshalJSON() ([]byte, error) {
	first := d.State()
	if first == nil && len(d.Differences) > 0 {
		first = &d.Differences[0]
	}
	subject := "" // a divergence at a keyframe has no step
	if d.Input.Topic != "" {
		subject = d.Input.Subject()
	}
	return json.Marshal(struct {
		Seq     uint64  `json:"seq"`
		Input   uint64  `json:"input"`
		Subject string  `json:"subject"`
		Source  string  `json:"source"`
		Time    float64 `json:"time"`
		Since   uint64  `json:"since"`
		Process string  `json:"process,omitempty"`
		*Difference
		RecordedMessage *Message        `json:"recorded_message"`
		ReplayedMessage *Message        `json:"replayed_message"`
		Differences     []Difference    `json:"differences"`
		Culprit         *Component      `json:"culprit,omitempty"`
		Note            string          `json:"note,omitempty"`
		RecordedWith    eventlog.Header `json:"recorded_with"`
		ReplayedWith    eventlog.Header `json:"replayed_with"`
	}{
		d.Seq, d.Input.Seq, subject, d.Input.Source, seconds(d.Input.Time), d.Since, d.Process, first,
		d.Recorded, d.Replayed, append([]Difference{}, d.Differences...), d.Culprit, d.Note, d.RecordedWith, d.ReplayedWith,
	})
}

// divergedIn starts the report on a recorded step.
func divergedIn(step *bus.Step) *Divergence {
	input := messageOf(step, 0)
	return &Divergence{Seq: input.Seq, Input: input, Since: input.Seq}
}

// divergedAfter starts the report on what lies between two steps.
func divergedAfter(seq uint64, at time.Duration, note string) *Divergence {
	return &Divergence{Seq: seq + 1, Since: seq + 1, Input: Message{Time: at}, Note: note}
}

func asDivergence(err error) *Divergence {
	d, _ := errors.AsType[*Divergence](err)
	return d
}
