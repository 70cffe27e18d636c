package briscola

import (
	"errors"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// again is how version 1.0 began another deal, without asking the other player.
// It stays so that the logs of that version replay. Only its tables have no claims.
var again = bus.NewCommand[bus.None]("table", "again", bus.ForPlayers)

func (t *Table) dealAtOnce(ctx *lifecycle.Context, _ bus.None) error {
	switch {
	case t.Seats[0].Claim != "":
		return errors.New("send table.ready: both players must want another deal")
	case !t.over():
		return errNotOver
	}
	t.deal(ctx)
	t.announce(ctx)
	return nil
}
