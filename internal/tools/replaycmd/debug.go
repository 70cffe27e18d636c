package replaycmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/peterh/liner"
	"github.com/spf13/cobra"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// maxLine is the longest line of a script, in bytes.
const maxLine = 2 * bus.MaxPayload

func debugCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "debug LOG",
		Short: "Step through a session at a prompt, forward and back",
		Long:  "Step through a session at a prompt, forward and back. Commands can also be piped in.\n\n" + debugHelp(),
		Example: `  GAME replay debug data --at 4812
  echo 'until app.sokoban.solved' | GAME replay debug data`,
		Args: cmdline.Takes(1, 1),
	}
	at := cmd.Flags().String("at", "start", "begin at this `position`")
	cmd.RunE = onLog(func(cmd *cobra.Command, log *replay.Log, _ []string) error {
		if cmdline.WantsJSON(cmd) {
			return errors.New("the prompt is for people: scripts get JSON from replay cat, state, ask, why and blame")
		}
		return withPlayer(game, log, *at, func(session *replay.Log, seq uint64, player *replay.Player) error {
			return (&debugger{printer: newPrinter(cmd), game: game, log: session, player: player}).run(cmd, seq)
		})
	})
	return cmd
}

// run goes to seq, and takes commands until there are no more.
func (d *debugger) run(cmd *cobra.Command, seq uint64) error {
	info := d.log.Info()
	d.printf("seqs %d to %d of %s; help lists the commands", info.FirstSeq, info.LastSeq, cmdline.Text(d.log.Path()))
	err := d.arrive(cmd.Context(), seq)
	if _, diverged := errors.AsType[*replay.Divergence](err); err != nil && !diverged {
		return err
	}
	d.tell(err) // a divergence is a good place to start looking
	if cmdline.IsTerminal(cmd.InOrStdin()) && d.brief {
		return d.prompt(cmd)
	}
	return d.script(cmd.Context(), cmd.InOrStdin())
}

// errQuit ends the prompt.
var errQuit = errors.New("quit")

// prompt takes commands from a person, with history and completion.
func (d *debugger) prompt(cmd *cobra.Command) error {
	terminal := liner.NewLiner()
	defer terminal.Close()
	terminal.SetCtrlCAborts(true)
	var words []string
	terminal.SetWordCompleter(func(line string, at int) (string, []string, string) {
		before := string([]rune(line)[:at])
		start := strings.LastIndexByte(before, ' ') + 1
		if words == nil {
			words = subjects(cmd, d.log)
			for _, r := range lastRecords(cmd, d.log) {
				words = append(words, r.Type)
			}
		}
		choices := words
		if start == 0 {
			choices = nil
			for _, v := range verbs() {
				choices = append(choices, v.name)
			}
		}
		return before[:start], cmdline.Offer(before[start:], choices), line[len(before):]
	})
	for previous := "next"; ; {
		var now time.Duration
		_ = d.player.View(func(ctx *lifecycle.Context) { now = ctx.Now() }) // it fails only on a panic
		line, err := terminal.Prompt(fmt.Sprintf("%d %s> ", d.player.Seq(), cmdline.Clock(now)))
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if line = strings.TrimSpace(line); line != "" {
			terminal.AppendHistory(line)
			previous = line
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt) // Ctrl-C ends the command only
		err = d.do(ctx, previous)
		if stop(); errors.Is(err, errQuit) {
			return nil
		}
		d.tell(err)
	}
}

// script takes commands from a pipe or a file, and stops at the first that fails.
func (d *debugger) script(ctx context.Context, from io.Reader) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxLine)
	for n := 1; lines.Scan(); n++ {
		line := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\uFEFF"))
		if line == "" || line[0] == '#' {
			continue
		}
		d.printf("%d> %s", d.player.Seq(), cmdline.Text(line))
		if err := cmp.Or(d.do(ctx, line), d.Flush()); errors.Is(err, errQuit) {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is longer than %s: give one command to a line", cmdline.Size(maxLine))
	}
	return lines.Err()
}

// tell prints a command's error, if it had one, and shows the output.
func (d *debugger) tell(err error) {
	if errors.Is(err, context.Canceled) {
		d.printf("interrupted")
	} else if err != nil {
		d.printf("%s", d.Red(cmdline.Lines(err.Error())))
	}
	d.Flush()
}

// do runs one command line.
func (d *debugger) do(ctx context.Context, line string) error {
	word, rest := firstWord(line)
	for _, v := range verbs() {
		if strings.HasPrefix(v.name, strings.ToLower(word)) {
			if rest == "" && v.takes != "" && v.takes[0] != '[' {
				return fmt.Errorf("usage: %s %s", v.name, v.takes)
			}
			return v.run(d, ctx, rest)
		}
	}
	return fmt.Errorf("there is no command %.40q: help lists them", word)
}

func firstWord(line string) (word, rest string) {
	word, rest, _ = strings.Cut(line, " ")
	return word, strings.TrimSpace(rest)
}

func debugHelp() string {
	var b strings.Builder
	table := cmdline.Table(&b)
	for _, v := range verbs() {
		cmdline.Row(table, "  "+v.name+" "+v.takes, v.does)
	}
	table.Flush()
	return b.String() + "\nThe start of a command is enough, and an empty line repeats the last.\nCOMPONENT is a SaveID, the start of one, or a type."
}
