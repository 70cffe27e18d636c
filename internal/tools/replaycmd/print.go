package replaycmd

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// maxRows is how many lines of a table a terminal gets.
const maxRows = 200

// printer writes a command's output. Flush it when done.
type printer struct {
	*bufio.Writer
	cmdline.Style
	json bool
	// brief cuts long values and tables short. It is set only on a terminal, so
	// that a pipe or a file gets everything.
	brief bool
	line  []byte
}

func newPrinter(cmd *cobra.Command) *printer {
	out := cmd.OutOrStdout()
	return &printer{Writer: bufio.NewWriterSize(out, 64<<10), Style: cmdline.StyleOf(out), json: cmdline.WantsJSON(cmd), brief: cmdline.IsTerminal(out)}
}

// output prints value with --json, and otherwise calls forPeople.
func output(cmd *cobra.Command, value any, forPeople func(*printer) error) error {
	p := newPrinter(cmd)
	if p.json {
		return cmp.Or(cmdline.PrintJSON(p, value), p.Flush())
	}
	return cmp.Or(forPeople(p), p.Flush())
}

// warn writes one line to standard error.
func warn(cmd *cobra.Command, format string, args ...any) {
	out := cmd.ErrOrStderr()
	fmt.Fprintln(out, cmdline.StyleOf(out).Yellow(cmdline.Text(fmt.Sprintf(format, args...))))
}

// printf writes a line. A failed write is reported by Flush.
func (p *printer) printf(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// indented prints a whole JSON value over several lines.
func (p *printer) indented(value []byte) {
	var pretty bytes.Buffer
	if json.Indent(&pretty, value, "", "  ") == nil {
		value = pretty.Bytes()
	}
	p.printf("%s", cmdline.Lines(string(value)))
}

// message prints a message on one line, with its subject indented by depth.
func (p *printer) message(m *replay.Message, depth int) error {
	if p.json {
		line, _ := m.MarshalJSON() // it never fails
		_, err := p.Write(append(line, '\n'))
		return err
	}
	subject := padded(strings.Repeat("  ", min(depth, 20))+cmdline.Clip(m.Subject()), 32)
	if m.Seq == m.Input {
		subject = p.Cyan(subject)
	}
	detail := "{}"
	if len(m.Data) > 0 {
		detail = cmdline.Value(m.Data, !p.brief)
	}
	if !m.To.IsZero() {
		detail += p.Dim("  to " + cmdline.ShortID(m.To))
	}
	if m.Err != nil {
		detail += p.Red(fmt.Sprintf("  %d %s", m.Err.Code, cmdline.Clip(m.Err.Text)))
	}
	seq := strconv.FormatUint(m.Seq, 10)
	p.line = append(p.line[:0], spaces[:max(8-len(seq), 0)]...)
	for _, cell := range [...]string{seq, p.Dim(cmdline.Clock(m.Time)), padded(m.Kind.String(), 7), subject, padded(cmdline.Clip(m.Source), 8)} {
		p.line = append(append(p.line, cell...), "  "...)
	}
	p.line = append(append(p.line, detail...), '\n')
	_, err := p.Write(p.line)
	return err
}

var spaces = strings.Repeat(" ", 32)

// padded does the work of fmt, which would take half the time of a long listing.
func padded(text string, width int) string {
	return text + spaces[:max(width-utf8.RuneCountInString(text), 0)]
}

// logged prints a message as a log shows it: outputs stand under their input.
func (p *printer) logged(m *replay.Message) error {
	if m.Seq == m.Input {
		return p.message(m, 0)
	}
	return p.message(m, 1)
}

func (p *printer) step(step *bus.Step) {
	for i, m := range step.Messages {
		if p.cutShort(p, i, len(step.Messages), "message") {
			break
		}
		_ = p.logged(&replay.Message{Message: m, Time: step.Time, Input: step.Input().Seq}) // Flush reports it
	}
}

// cutShort ends a long list on a terminal, before its i'th line.
func (p *printer) cutShort(w io.Writer, i, of int, noun string) bool {
	if p.brief && i == maxRows {
		p.more(w, of-i, noun)
		return true
	}
	return false
}

func (p *printer) more(w io.Writer, left int, noun string) {
	if left > 0 {
		fmt.Fprintf(w, "… and %s; a pipe gets them all\n", cmdline.Count(left, "more "+noun))
	}
}

// labeller names a component by its type and the start of its SaveID.
type labeller func(typ string, id state.SaveID) string

// labeller returns one that keeps the given records apart.
func (p *printer) labeller(lists ...[]state.Record) labeller {
	short := cmdline.Abbreviator(lists...)
	return func(typ string, id state.SaveID) string {
		text := short(id)
		if text != id.String() {
			text += "…"
		}
		return p.Cyan(cmdline.Clip(typ) + " " + text)
	}
}

// records prints a table of records, or the whole of a single one. Their states are those of the field.
func (p *printer) records(records []*state.Record, field cmdline.Field, label labeller) error {
	table := cmdline.Table(p)
	for i, r := range records {
		if p.cutShort(table, i, len(records), "component") {
			break
		}
		value, err := cmdline.StateOf(r)
		if err != nil {
			return err
		}
		if len(records) == 1 {
			p.printf("%s %v  %s", p.Cyan(cmdline.Clip(r.Type)), r.ID, cmdline.Scene(r.Scene))
			return p.state(value, field)
		}
		cmdline.Row(table, label(r.Type, r.ID), cmdline.Scene(r.Scene), cmdline.State(value, !p.brief))
	}
	return table.Flush()
}

// state prints a value over several lines. Of a large one it prints a line for each member.
func (p *printer) state(value codec.Value, field cmdline.Field) error {
	if text := value.Brief(cmdline.MaxText); json.Valid(text) {
		p.indented(text)
		return nil
	}
	left, err := field.PrintMembers(p, value, maxRows, !p.brief)
	p.more(p, left, "member")
	return err
}

// diffs prints a line for each field that differs.
func (p *printer) diffs(diffs []records.Difference, label labeller) error {
	table, rows := cmdline.Table(p), 0
	for _, d := range diffs {
		name := label(d.Type, d.ID)
		for c := range d.Changes() {
			if rows++; !p.brief || rows <= maxRows {
				cmdline.Row(table, name, cmdline.Scene(d.Scene), cmdline.Clip(c.Field), p.Change(c, !p.brief))
			}
		}
	}
	if p.brief {
		p.more(table, rows-maxRows, "change")
	}
	return table.Flush()
}
