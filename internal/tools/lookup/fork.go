package lookup

import (
	"context"
	"fmt"

	"github.com/reprise/reprise/replay"
)

// ForkDoubts returns a line for each process whose state is not exact in a slot of the player's moment.
func ForkDoubts(ctx context.Context, player *replay.Player) (lines []string, err error) {
	host, err := player.Basis(ctx)
	if err != nil {
		return nil, err
	}
	s, err := player.StateAt(ctx, player.Seq())
	if err != nil {
		return nil, err
	}
	s.Parts[0].Basis = host // the state's also covers the moment before the step
	if host.Exact() && player.OtherBuild() {
		lines = append(lines, "the host's components agree with the log, but its timers, tasks and random numbers are "+replay.OtherBuild.Explain())
	}
	for _, part := range s.Parts {
		switch part.Basis {
		case replay.Checked:
		case replay.Unchecked, replay.OtherBuild:
			lines = append(lines, part.String())
		default:
			lines = append(lines, fmt.Sprintf("the guest %.80q cannot be replayed here, so the slot has it as the host last heard of it", part.Process))
		}
	}
	return lines, nil
}
