package replaycmd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cave "github.com/reprise/reprise/internal/testkit/replaytest"
)

func TestThePromptMovesForwardAndBack(t *testing.T) {
	dir, seqs := adventure(t)
	script := []struct {
		line, prints string
		after        uint64
	}{
		{"until app.cave.walk", `.At.X  0 → 2`, seqs[0]},
		{"n", `app.cave.cried(?s:.*)\.Health  1000 → 960`, seqs[2] - 1},
		{"next 2", `2 → 5`, seqs[3]},
		{"back", `409 a miss`, seqs[2]},
		{"b 2", `0 → 2`, seqs[0]},
		{"watch hero .At", `2 → 5`, seqs[3]},
		{"blame troll", `app.cave.hit .* 1000 → 960`, seqs[3]},
		{fmt.Sprint("goto ", seqs[1]), `app.cave.hit`, seqs[2] - 1},
		{"why", `app.cave.hit(?s:.*)> .*app.cave.cried`, seqs[2] - 1},
		{"state hero .At.X", `.At.X  2`, seqs[2] - 1},
		{"state troll", `"Health": 960`, seqs[2] - 1},
		{"STATE", `hero(?s:.*)troll`, seqs[2] - 1},
		{"ask app.cave.look '{}'", `"health": 960`, seqs[2] - 1},
		{"picture", `^  @\n$`, seqs[2] - 1},
		{"back 1000", `app.lifecycle.boot`, 0},
	}
	input := "\uFEFF# saved on Windows\r\n"
	for _, s := range script {
		input += s.line + "\r\n"
	}
	for _, path := range []string{dir, cave.Rerecord(t, sound, dir, cave.Cadence{})} {
		rest := runWith(t, sound, input+"quit\nnonsense\n", "replay", "debug", path).exits(0).out
		for i, s := range script {
			_, rest, _ = strings.Cut(rest, "> "+s.line+"\n")
			printed := rest
			if i+1 < len(script) {
				var found bool
				printed, _, found = strings.Cut(rest, fmt.Sprintf("%d> %s\n", s.after, script[i+1].line))
				require.True(t, found, "after %q the prompt is not at %d:\n%s", s.line, s.after, rest)
			}
			assert.Regexp(t, s.prints, printed, s.line)
		}
	}
}

func TestAScriptStopsAtItsFirstMistake(t *testing.T) {
	dir, _ := adventure(t)
	for line, want := range map[string]string{
		"dance": "no command", "goto": "usage: goto POSITION", "next x": "not a number", "back": "", "until a.b": "no later message",
		"goto end\nnext": "the log ends here", "watch trap .Nothing": "does not change", "state wizard": "no such component",
		"until hit": "can match no subject", strings.Repeat("n", maxLine+1): "a line is longer than",
	} {
		if o := runWith(t, sound, line, "replay", "debug", dir); want == "" {
			o.exits(0)
		} else {
			assert.Contains(t, o.exits(2).errs, want)
		}
	}
	assert.Contains(t, runWith(t, cave.Rules{Armour: 1}.Game(), "goto end\nback", "replay", "debug", dir).exits(1).errs, "diverged at seq")
}
