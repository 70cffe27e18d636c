package session

import (
	"time"

	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/outline"
)

// Describe returns the running game's description, with the topics of the processes that have joined.
func (l *Live) Describe(namespace string, forPlayers bool) *outline.Document {
	game := l.session.config.Game
	l.describing.Do(func() {
		own, _ := machine.Describe(game) // it has started, so it has no faults
		l.description = own.With(machine.DescribeBuiltIn())
	})
	var joined *outline.Description
	l.Look(func(s *Session, _ time.Duration) { joined = s.Host.DescribeJoined() })
	d := l.description.With(joined)
	if forPlayers {
		d = d.ForPlayers()
	}
	return d.Document(game.Name, game.Version, namespace)
}
