package explore

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// A streak is how often a game has taken a command that it may refuse. To lengthen one leads deep
// into play that rough values do not tell apart, such as a whole hand of cards that a player plays.
const (
	longestStreak = 64
	streakMoves   = 512 // that are looked back on
	// An episode that is to lengthen a streak begins at one of the longest few, since the very longest may be a dead end.
	streakEnds = 3
)

func streakOf(topic string) uint64 { return mix(xxh3.HashString(topic), 1) }

// markStreak follows a move in which the game has taken a command.
func (c *scout) markStreak(in *bus.Message) {
	if c.game.Explore.State != nil || len(c.search.lore.of(in.Topic).refusals) == 0 {
		return
	}
	c.at.path.taken = true
	if n := c.at.path.streak(in.Topic); n <= longestStreak {
		c.heard = append(c.heard, mark{streakOf(in.Topic), uint64(n)})
	}
}

// streak counts back as far as a load or a new game, which undoes what came before.
func (p *path) streak(topic string) (n int) {
	for moves := 0; p != nil && moves < streakMoves; p, moves = p.before, moves+1 {
		switch in := p.move.Input; {
		case in == nil:
		case p.taken && in.Topic == topic:
			n++
		case in.Topic == lifecycle.LoadSave.Topic(), in.Topic == lifecycle.NewGame.Topic():
			return n
		}
	}
	return n
}

// inStreak returns a spot in some command's streak, or false if there is none. It is mostly near the end, while that can grow.
func (a *archive) inStreak(random *rand.Rand, commands []string) (spot, bool) {
	var members []int32
	begun := 0
	for _, topic := range commands {
		if g, ok := a.group[streakOf(topic)]; ok {
			if begun++; random.IntN(begun) == 0 {
				members = a.groups[g]
			}
		}
	}
	if len(members) == 0 {
		return spot{}, false
	}
	if len(members) < longestStreak && random.IntN(4) > 0 {
		members = members[max(len(members)-streakEnds, 0):]
	}
	return a.cells[pick(random, members)].spot, true
}
