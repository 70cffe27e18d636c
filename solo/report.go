package solo

import (
	"io"

	"github.com/reprise/reprise/internal/node"
	"github.com/reprise/reprise/internal/report"
	"github.com/reprise/reprise/internal/shelf"
)

// Report writes the one file that a player sends in: this session up to now, those
// that led to it, and the saves, without the values that the game marks as secret. It
// is what the command "report" writes, and every tool reads it.
//
// The game goes on meanwhile. Report also works once the node has stopped, in order or not.
func (n *Node) Report(to io.Writer) error {
	_ = n.Sync() // a log that has failed is still worth sending, up to there
	inner := node.Behind(n)
	from, _, err := shelf.Find(inner.Options.Dir)
	if err != nil {
		return err
	}
	_, err = report.Write(to, from, n.live().Name(), report.Options{Game: inner.Game})
	return err
}
