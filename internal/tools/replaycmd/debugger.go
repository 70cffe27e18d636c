package replaycmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// blamedChanges is how many changes the prompt's blame shows.
const blamedChanges = 10

// debugger is what the commands of the debug prompt act on.
type debugger struct {
	*printer
	game   *lifecycle.Game
	log    *replay.Log
	player *replay.Player

	arrived *replay.State // nil if the last move failed
}

// verb is one command of the prompt.
type verb struct {
	name, takes, does string
	run               func(d *debugger, ctx context.Context, argument string) error
}

// verbs lists the commands. An abbreviation stands for the first that it fits.
func verbs() []verb {
	return []verb{
		{"next", "[N]", "go forward N steps", (*debugger).next},
		{"back", "[N]", "go back N steps", (*debugger).back},
		{"goto", "POSITION", "go to a seq, a time, start or end", (*debugger).jump},
		{"until", "SUBJECT", "run until a message matches the pattern", (*debugger).until},
		{"watch", "COMPONENT [FIELD]", "run until it changes", (*debugger).watch},
		{"state", "[COMPONENT [FIELD]]", "print the state", (*debugger).state},
		{"ask", "SUBJECT [PAYLOAD]", "ask a query", (*debugger).ask},
		{"picture", "", "print the game's picture of this moment", (*debugger).picture},
		{"why", "[SEQ]", "print the causes and effects of a message", (*debugger).why},
		{"blame", "COMPONENT [FIELD]", "list its last changes up to here", (*debugger).blame},
		{"help", "", "list the commands", func(d *debugger, _ context.Context, _ string) error { d.printf("%s", debugHelp()); return nil }},
		{"quit", "", "leave", func(*debugger, context.Context, string) error { return errQuit }},
	}
}

// arrive goes to a step, and prints its messages and what it changed.
func (d *debugger) arrive(ctx context.Context, seq uint64) error {
	step, err := d.log.Step(seq)
	if err != nil {
		return err
	}
	s, err := d.player.StateAt(ctx, seq)
	if d.arrived = s; err != nil {
		return err
	}
	d.step(step)
	changes, err := records.Diff(s.Before, s.After)
	if err == nil && len(changes) > 0 {
		err = d.diffs(changes, d.labeller(s.Records))
	}
	d.doubt(certaintyOf(s, &cmdline.Selection{}).doubts(d.game)...)
	return err
}

func (d *debugger) doubt(lines ...string) {
	for _, line := range lines {
		d.printf("%s", d.Yellow(cmdline.Text(line)))
	}
}

// doubtHost says so if the host's state, from which answers and pictures come, is not exact.
func (d *debugger) doubtHost(ctx context.Context) {
	if basis, _ := d.player.Basis(ctx); !basis.Exact() { // the move has told of any divergence
		d.doubt("not exact: " + replay.Part{Basis: basis}.String())
	}
}

// now returns the components at this moment. After a divergence, they are what this build has made of the host's.
func (d *debugger) now() ([]state.Record, error) {
	if d.arrived != nil {
		return d.arrived.Records, nil
	}
	return d.player.Records()
}

func stepCount(argument string) (uint64, error) {
	n, err := strconv.ParseUint(cmp.Or(argument, "1"), 10, 32)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%.40q is not a number of steps", argument)
	}
	return n, nil
}

var errEnd = errors.New("the log ends here")

func (d *debugger) next(ctx context.Context, argument string) error {
	n, err := stepCount(argument)
	if err != nil {
		return err
	}
	var target uint64
	for m, err := range d.log.Messages(ctx, replay.Filter{Inputs: true, From: d.player.Seq() + 1}) {
		if err != nil {
			return err
		}
		if target, n = m.Seq, n-1; n == 0 {
			break
		}
	}
	if target == 0 {
		return errEnd
	}
	return d.arrive(ctx, target)
}

func (d *debugger) back(ctx context.Context, argument string) error {
	n, err := stepCount(argument)
	if err != nil {
		return err
	}
	// Look through ever longer stretches, until one holds n steps before this one.
	first, here := d.log.Info().FirstSeq, d.player.Seq()
	for reach := 2 * n; here >= first; reach *= 4 {
		from := here - min(reach, here-first)
		inputs := d.log.Messages(ctx, replay.Filter{Inputs: true, From: from, To: here})
		var total uint64
		for _, err := range inputs {
			if total++; err != nil {
				return err
			}
		}
		if total <= n && from > first {
			continue
		}
		for m, err := range inputs {
			if err != nil {
				return err
			}
			if total--; total <= n {
				return d.arrive(ctx, m.Seq)
			}
		}
	}
	return errors.New("the log starts here")
}

func (d *debugger) jump(ctx context.Context, position string) error {
	seq, err := lookup.Position(d.log, position)
	if err != nil {
		return err
	}
	return d.arrive(ctx, seq)
}

func (d *debugger) until(ctx context.Context, pattern string) error {
	for m, err := range d.log.Messages(ctx, replay.Filter{Subjects: []string{pattern}, From: d.player.Seq() + 1}) {
		if err != nil {
			return err
		}
		return d.arrive(ctx, m.Seq)
	}
	return fmt.Errorf("no later message matches %s", pattern)
}

// component reads "COMPONENT [FIELD]". Those that exist at this moment come first.
func (d *debugger) component(ctx context.Context, argument string) (id state.SaveID, field string, err error) {
	name, field := firstWord(argument)
	all, err := d.now()
	if records := (&cmdline.Selection{ID: name}).Pick(all); err == nil && len(records) == 1 {
		return records[0].ID, field, nil
	}
	id, err = lookup.ID(ctx, d.log, name)
	return id, field, err
}

func (d *debugger) watch(ctx context.Context, argument string) error {
	id, field, err := d.component(ctx, argument)
	if err != nil {
		return err
	}
	o := replay.BlameOptions{ID: id, Field: field, From: d.player.Seq() + 1, ThisSession: true, Game: d.game, MaxValue: cmdline.MaxText}
	var doubt string
	o.OnBasis = noteDoubt(&doubt)
	for change, err := range d.log.Blame(ctx, o) {
		if err != nil {
			return err
		}
		if doubt != "" {
			d.doubt("it may have changed earlier, since " + doubt)
		}
		return d.arrive(ctx, change.Seq)
	}
	if doubt != "" {
		return errors.New("no further change is known, but " + doubt)
	}
	return errors.New("it does not change again")
}

func (d *debugger) state(ctx context.Context, argument string) error {
	name, field := firstWord(argument)
	all, err := d.now()
	if err != nil {
		return err
	}
	only := &cmdline.Selection{ID: name}
	if d.arrived != nil {
		d.doubt(certaintyOf(d.arrived, only).doubts(d.game)...)
	} else {
		d.doubtHost(ctx)
	}
	records, label := only.Pick(all), d.labeller(all)
	if len(records) == 0 {
		return errors.New("there is no such component at this moment")
	}
	if field == "" {
		return d.records(records, "", label)
	}
	table := cmdline.Table(d)
	for i, r := range records {
		value, err := codec.Open(r.State)
		if err == nil {
			value, err = value.At(field)
		}
		if err != nil || d.cutShort(table, i, len(records), "component") {
			return cmp.Or(err, table.Flush())
		}
		cmdline.Row(table, label(r.Type, r.ID), cmdline.Scene(r.Scene), cmdline.Clip(field), cmdline.State(value, !d.brief))
	}
	return table.Flush()
}

func (d *debugger) ask(ctx context.Context, argument string) error {
	subject, payload := firstWord(argument)
	query, err := queryOf(subject, strings.Trim(payload, "'")) // as a shell would want it
	if err != nil {
		return err
	}
	d.doubtHost(ctx)
	answer, err := d.player.Call(ctx, query)
	if err == nil {
		d.indented(answer.Data)
	}
	return err
}

func (d *debugger) picture(ctx context.Context, _ string) error {
	d.doubtHost(ctx)
	picture, err := d.player.Picture()
	if d.brief && strings.HasPrefix(picture, "<svg") {
		picture = "this game draws in SVG, which the view command shows"
	}
	if err == nil {
		d.printf("%s", cmdline.Lines(cmp.Or(picture, "this game draws no picture")))
	}
	return err
}

func (d *debugger) why(ctx context.Context, argument string) error {
	seq, err := lookup.Position(d.log, cmp.Or(argument, fmt.Sprint(d.player.Seq())))
	if err != nil {
		return err
	}
	chain, err := d.log.Why(ctx, seq, 0)
	if err != nil {
		return err
	}
	return cmp.Or(d.chain(chain), cutShortBy(chain.Damage))
}

func (d *debugger) blame(ctx context.Context, argument string) error {
	id, field, err := d.component(ctx, argument)
	if err != nil {
		return err
	}
	printed, doubt, err := d.printer.blame(ctx, d.log, replay.BlameOptions{ID: id, Field: field, To: max(d.player.Seq(), 1), Game: d.game}, blamedChanges)
	if err == nil && doubt != "" {
		d.doubt(doubt)
	} else if err == nil && printed == 0 {
		d.printf("nothing has changed it")
	}
	return err
}
