package replaycmd

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// certainty is how sure a command is of the records that it prints.
type certainty struct {
	Exact bool          `json:"exact"`
	Basis replay.Basis  `json:"basis"` // the weakest of the parts
	AsOf  uint64        `json:"as_of"` // the earliest
	Parts []replay.Part `json:"parts"`
}

// certaintyOf looks at the processes that own the named components, or at all if none is named.
func certaintyOf(s *replay.State, only *cmdline.Selection) certainty {
	c := certainty{AsOf: s.Through}
	var named []replay.Part
	if only.ID != "" || only.Type != "" {
		for _, r := range only.Pick(s.Records) {
			if part := s.Part(r.Process); !slices.Contains(named, part) {
				named = append(named, part)
			}
		}
	}
	for _, part := range s.Parts {
		if named == nil || slices.Contains(named, part) {
			c.Parts, c.Basis, c.AsOf = append(c.Parts, part), c.Basis.Weaker(part.Basis), min(c.AsOf, part.AsOf)
		}
	}
	c.Exact = c.Basis.Exact()
	return c
}

// brief is what follows a heading. What is recorded needs no word.
func (c certainty) brief() string {
	switch {
	case c.Basis == replay.Recorded:
		return ""
	case c.Exact:
		return " (" + c.Basis.Explain() + ")"
	}
	return " (not exact)"
}

// doubts returns a line for each part that is not exact.
func (c certainty) doubts(game *lifecycle.Game) (lines []string) {
	for _, part := range c.Parts {
		switch {
		case part.Basis.Exact():
		case part.Diverges:
			lines = append(lines, "not exact: "+part.String()+", and replay verify finds where it first diverges")
		case game == nil:
			lines = append(lines, "not exact: "+part.String()+"; captures are sparse here, and the game's own program fills them in")
		default:
			lines = append(lines, "not exact: "+part.String())
		}
	}
	return lines
}

// warnOf writes the doubts to standard error.
func (c certainty) warnOf(cmd *cobra.Command, game *lifecycle.Game) {
	for _, line := range c.doubts(game) {
		warn(cmd, "%s", line)
	}
}
