package explore

import (
	"fmt"
	"strings"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/shell"
)

// maxShown is how many lines of a find's play are printed.
const maxShown = 30

// Replays is how often the log of an unsteady find has to be replayed to be sure of seeing it.
// A map of two entries goes in the same order so many times running once in 400 billion tries.
const Replays = 200

// verifyFlags make `replay verify` show the kinds of find that one plain replay does not.
var verifyFlags = map[string]string{kindUnsaved: " --deep", kindUnsteady: fmt.Sprint(" --repeat ", Replays), kindFatal: " --crash"}

// Text tells of a find, safely for a terminal. program is the game's own, or empty.
func (f *Find) Text(style cmdline.Style, program string) string {
	lines := []string{style.Bold(cmdline.Text(f.What))}
	for _, line := range f.Play[:min(len(f.Play), maxShown)] {
		lines = append(lines, "    "+cmdline.Text(line))
	}
	if more := len(f.Play) - maxShown; more > 0 {
		lines = append(lines, fmt.Sprintf("    and %d more", more))
	}
	lines = append(lines, fmt.Sprintf("  %s, in %s", cmdline.Count(f.Inputs, "input"), cmdline.Text(f.Log)))
	if flags := verifyFlags[f.Kind]; flags != "" && program != "" {
		lines = append(lines, fmt.Sprintf("  see it with: %s replay verify %s%s", shell.Quote(program), cmdline.Text(shell.Quote(f.Log)), flags))
	}
	return strings.Join(lines, "\n")
}
