package lifecycle_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

var rewrite = flag.Bool("rewrite", false, "write what happens into the transcripts, in place of comparing")

// TestTranscripts plays each file in testdata/transcripts, whose README has the commands.
func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/transcripts/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			file, err := os.ReadFile(path)
			require.NoError(t, err)
			want := strings.ReplaceAll(string(file), "\r\n", "\n")
			got := playTranscript(t, want)
			if *rewrite {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
			} else {
				require.Equal(t, want, got, "if the change is meant, run: go test ./lifecycle -run Transcripts -rewrite")
			}
		})
	}
}

const indent = "    "

var guid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// theatre plays one transcript.
type theatre struct {
	t      *testing.T
	out    strings.Builder
	shown  []string
	build  build
	builds []*lifecycle.Game // one for each session
	g      *gametest.Game

	waiting []sent
	stopped bool
}

type sent struct {
	what  string
	quiet bool // a plain success is not worth a line
	*gametest.Request
}

func playTranscript(t *testing.T, text string) string {
	th := &theatre{t: t}
	note = func(who, call, detail string) {
		always := call == lifecycle.Failed.Topic() || slices.Contains([]string{"asks", "sees", "draws", "reads", "is"}, call)
		if always || slices.Contains(th.shown, call) || slices.Contains(th.shown, "all") {
			th.say("%s %s %s", who, call, detail)
		}
	}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, indent) {
			continue
		}
		th.out.WriteString(line)
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			th.command(line)
			th.sayOutcome()
		}
	}
	note = func(_, _, _ string) {}
	if th.g != nil {
		checkKeyframes(t, th.g, th.builds, 1)
	}
	return th.out.String()
}

func (th *theatre) say(format string, args ...any) {
	text := guid.ReplaceAllStringFunc(fmt.Sprintf(format, args...), func(id string) string { return cmp.Or(names[id], id) })
	if th.g != nil {
		dir := th.g.Dir() + string(filepath.Separator)
		text = strings.NewReplacer(dir, "", strings.ReplaceAll(dir, `\`, `\\`), "").Replace(text) // JSON doubles the separator of Windows
	}
	for line := range strings.Lines(text) {
		th.out.WriteString(indent + strings.TrimSpace(line) + "\n")
	}
}

func (th *theatre) command(line string) {
	verb, rest, _ := strings.Cut(line, " ")
	arg, more, _ := strings.Cut(rest, " ")
	who, actions, _ := strings.Cut(rest, ": ")
	switch verb {
	case "type", "global", "scene", "game", "build":
		th.build.declare(verb, arg, more)
	case "when":
		th.build.setRule(who, actions)
		if th.g != nil && !th.g.Stopped() {
			gametest.Begin(th.g, setRule, [2]string{who, actions})
		}
	case "show":
		th.shown = strings.Fields(rest)
	case "boot":
		th.boot(parseOptions(rest))
	case "do":
		th.send(line, true, must(do.To(idOf(who)).Message(actions)))
	case "order":
		th.send(line, false, must(order.To(idOf(who)).Message(actions)))
	case "query":
		th.send(line, false, bus.Message{Topic: count.Topic(), To: idOf(who), Data: must(bus.Encode(actions))})
	case "send":
		th.send(rest, false, bus.Message{Topic: arg, Data: []byte(more)})
	case "advance":
		th.g.Advance(must(time.ParseDuration(arg)))
	case "hold":
		th.g.Hold(strings.Fields(rest)...)
	case "release":
		th.g.Release(strings.Fields(rest)...)
	case "break":
		th.g.Fail(arg, errors.New(more))
	case "held":
		th.say("%s", cmp.Or(strings.Join(th.g.Held(), " "), "none"))
	case "quit":
		th.g.Quit()
	case "state":
		th.sayRecords(th.g.Records())
	case "slot":
		th.sayRecords(must(savestore.New(th.g.Dir()).Read(arg)).Records)
	case "slots":
		var slots []string
		for _, meta := range must(savestore.New(th.g.Dir()).List()) {
			slots = append(slots, meta.Slot)
		}
		th.say("%s", cmp.Or(strings.Join(slices.Sorted(slices.Values(slots)), " "), "none"))
	case "messages":
		messages := th.g.Messages()
		th.sayMessages(messages[len(messages)-must(strconv.Atoi(arg)):])
	default:
		th.t.Fatalf("unknown command %q", line)
	}
}

func (th *theatre) boot(o options) {
	game := th.build.game()
	if err := machine.Check(game); err != nil {
		th.say("refused: %v", err)
		return
	}
	with := []gametest.Option{gametest.MayStop(), gametest.Hold(strings.Split(o["hold"], ",")...), gametest.Load(o["load"])}
	if !o.has("strict") {
		with = append(with, gametest.Lenient())
	}
	if o.has("new") {
		with = append(with, gametest.NewGame())
	}
	th.builds, th.stopped = append(th.builds, game), false
	if th.g == nil {
		th.g = gametest.Start(th.t, game, with...)
	} else {
		th.g.Restart(game, with...)
	}
}

func (th *theatre) send(what string, quiet bool, m bus.Message) {
	th.waiting = append(th.waiting, sent{what, quiet, th.g.Submit(m)})
}

func (th *theatre) sayOutcome() {
	th.waiting = slices.DeleteFunc(th.waiting, func(s sent) bool {
		switch reply := s.Reply(); {
		case !s.Done():
		case reply.Err != nil:
			th.say("reply to %s -> %d %s", s.what, reply.Err.Code, reply.Err.Text)
		case !s.quiet:
			th.say("reply to %s -> ok %s", s.what, reply.Data)
		}
		return s.Done()
	})
	if th.g != nil && th.g.Stopped() && !th.stopped {
		th.stopped = true
		th.say("stopped: %v", cmp.Or(th.g.Err(), errors.New("in order")))
	}
}

func (th *theatre) sayRecords(records []state.Record) {
	var lines []string
	for _, r := range records {
		if n, isProbe, _ := codec.Field(r.State, ".N"); isProbe {
			lines = append(lines, fmt.Sprintf("%s n=%s in %s", names[r.ID.String()], n, cmp.Or(r.Scene, "no scene")))
		}
	}
	th.say("%s", cmp.Or(strings.Join(slices.Sorted(slices.Values(lines)), "\n"), "none"))
}

// sayMessages numbers messages from 1, so that a transcript does not depend on those of boot.
func (th *theatre) sayMessages(messages []bus.Message) {
	base := messages[0].Seq - 1
	for _, m := range messages {
		line := fmt.Sprintf("%d %v %s %s from %s", m.Seq-base, m.Kind, m.Topic, m.Data, cmp.Or(names[m.From.String()], m.Source))
		if m.Cause > base {
			line += fmt.Sprint(", caused by ", m.Cause-base)
		}
		if m.Err != nil {
			line += fmt.Sprint(", refused with ", m.Err.Code)
		}
		th.say("%s", line)
	}
}
