package replaycmd

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/replay"
)

// maxCheckedBytes is the largest log whose checksums info tests unasked.
const maxCheckedBytes = 64 << 20

type info struct {
	Path string `json:"path"`
	eventlog.Header
	FirstSeq  uint64        `json:"first_seq"`
	LastSeq   uint64        `json:"last_seq"`
	Messages  uint64        `json:"messages"`
	Start     float64       `json:"start"`
	End       float64       `json:"end"`
	Sealed    bool          `json:"sealed"`
	Cut       bool          `json:"cut"`
	Live      bool          `json:"live"`
	Next      string        `json:"next,omitempty"`
	Bytes     int64         `json:"bytes"`
	Blocks    int           `json:"blocks"`
	Keyframes int           `json:"keyframes"`
	Checked   bool          `json:"checked"`
	Crash     *lookup.Crash `json:"crash,omitempty"`

	LeftOut *shelf.LeftOut `json:"left_out,omitempty"`
}

func infoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info LOG",
		Short: "Say what recorded a session, how long it is and how it ended",
		Example: `  reprise replay info data
  reprise replay info report.zip --json`,
		Args: cmdline.Takes(1, 1),
	}
	check := cmd.Flags().Bool("check", false, "test every checksum, also of a log above "+cmdline.Size(maxCheckedBytes))
	cmd.RunE = onLog(func(cmd *cobra.Command, log *replay.Log, _ []string) (err error) {
		n := log.Info()
		i := info{
			Path: log.Path(), Header: log.Header(), FirstSeq: n.FirstSeq, LastSeq: n.LastSeq, Messages: n.Messages,
			Start: n.Start.Seconds(), End: n.End.Seconds(), Sealed: n.Sealed, Cut: n.Cut, Live: n.Live, Next: n.Next,
			Bytes: n.Bytes, Blocks: n.Blocks, Keyframes: n.Keyframes, Checked: *check || n.Bytes <= maxCheckedBytes,
			LeftOut: lookup.Kept(log).LeftOut(),
		}
		i.Secrets, i.Topics = "", "" // they are for programs
		if i.Checked {
			if err := log.Check(); err != nil {
				return err
			}
		}
		if i.Crash, err = lookup.RecentCrash(log); err != nil {
			return err
		}
		return output(cmd, i, func(p *printer) error { return i.print(p, n) })
	})
	return cmd
}

func (i *info) print(p *printer, n eventlog.Info) error {
	table := cmdline.Table(p)
	line := func(name, format string, args ...any) {
		cmdline.Row(table, p.Dim(name), cmdline.Text(fmt.Sprintf(format, args...)))
	}
	line("log", "%s", i.Path)
	line("game", "%s", strings.TrimSpace(i.Game+" "+i.GameVersion))
	line("build", "Reprise %s, %s, %s", i.Reprise, i.Go, strings.TrimSpace(i.GOOS+"/"+i.GOARCH+" "+i.GOAMD64))
	line("started", "%s, with seed %d", i.Started.UTC().Format(time.DateTime+" MST"), i.Seed)
	if i.Parent != "" {
		line("parent", "%s", i.Parent)
	}
	if i.Messages == 0 {
		line("messages", "none")
	} else {
		line("messages", "%d, seqs %d to %d", i.Messages, i.FirstSeq, i.LastSeq)
	}
	line("time", "%s to %s", cmdline.Clock(n.Start), cmdline.Clock(n.End))
	line("size", "%s in %s and %s", cmdline.Size(i.Bytes), cmdline.Count(i.Blocks, "block"), cmdline.Count(i.Keyframes, "keyframe"))
	line("end", "%s", ending(n))
	if !i.Checked {
		line("checksums", "tested at both ends; --check tests all")
	}
	if i.Redacted {
		line("secrets", "their values are replaced by stand-ins")
	}
	for _, text := range leftOutLines(i.LeftOut) {
		line("", "%s", text)
	}
	if i.Find != nil {
		line("find", "%s", cmp.Or(i.Find.What, i.Find.Kind))
	}
	if i.Crash != nil {
		line("crash", "%v", i.Crash)
		line("", "run it again with: GAME replay verify LOG --crash")
	}
	return table.Flush()
}

func ending(n eventlog.Info) string {
	switch {
	case n.Live:
		return "still being written"
	case n.Next != "":
		return "sealed; it goes on in " + n.Next
	case n.Sealed:
		return "sealed"
	case n.Cut:
		return "cut off inside a block"
	}
	return "not sealed: the game had not quit"
}
