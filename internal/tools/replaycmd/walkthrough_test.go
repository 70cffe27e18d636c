package replaycmd

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	codeBlock = regexp.MustCompile("(?s)```(console|diff)\n(.*?)```")
	// varying is what differs between runs: times, sizes, names of sessions, and builds.
	varying = regexp.MustCompile(`\d\d:\d\d:\d\d\.\d+|\d+ (bytes|KiB)|\d+ blocks?|sessions/\S+|(?m)^(build|started|log) .*`)
)

// TestTheWalkThroughPrintsWhatItShows runs the commands of docs/debugging.md,
// and builds the game again wherever the page changes its source.
func TestTheWalkThroughPrintsWhatItShows(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the page's commands need a POSIX shell")
	}
	t.Parallel()
	page, err := os.ReadFile("../../../docs/debugging.md")
	require.NoError(t, err)
	source, err := os.ReadFile(dungeonSource)
	require.NoError(t, err)
	bin, work := t.TempDir(), t.TempDir()
	buildDungeon(t, bin, string(source))

	commands := 0
	for _, block := range codeBlock.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r", ""), -1) {
		if block[1] == "diff" {
			source = []byte(patch(t, string(source), block[2]))
			buildDungeon(t, bin, string(source))
			continue
		}
		for _, shown := range strings.Split("\n"+block[2], "\n$ ")[1:] {
			line, want, _ := strings.Cut(shown, "\n")
			cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
			cmd.Dir, cmd.Env = work, append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
			got, _ := cmd.CombinedOutput() // a failure shows in the output
			require.Equal(t, steady(want), steady(string(got)), line)
			commands++
		}
	}
	require.Greater(t, commands, 8)
}

func steady(output string) string { return strings.TrimSpace(varying.ReplaceAllString(output, "_")) }

const dungeonSource = "testdata/dungeon/main.go"

func buildDungeon(t *testing.T, bin, source string) {
	original, err := filepath.Abs(dungeonSource)
	require.NoError(t, err)
	changed, overlay := filepath.Join(bin, "main.go"), filepath.Join(bin, "overlay.json")
	replacement, err := json.Marshal(object{"Replace": object{original: changed}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(changed, []byte(source), 0o600))
	require.NoError(t, os.WriteFile(overlay, replacement, 0o600))
	out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlay, "-o", bin, "./testdata/dungeon").CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// patch applies a diff whose hunks are parted by empty lines.
func patch(t *testing.T, source, diff string) string {
	without := func(hunk, mark string) string {
		hunk = regexp.MustCompile(`(?m)^\`+mark+`.*\n`).ReplaceAllString(hunk, "")
		return regexp.MustCompile(`(?m)^.`).ReplaceAllString(hunk, "")
	}
	for hunk := range strings.SplitSeq(strings.TrimSuffix(diff, "\n"), "\n\n") {
		before, after := without(hunk+"\n", "+"), without(hunk+"\n", "-")
		require.Contains(t, source, before)
		source = strings.Replace(source, before, after, 1)
	}
	return source
}
