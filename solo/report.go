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
	_, err := writeReport(node.Behind(n), to)
	return err
}

// writeReport returns the session that it has reported. For a node that has not started, that is the newest.
func writeReport(n *node.Node, to io.Writer) (session string, err error) {
	if n.Live != nil {
		_ = n.Live.Sync() // a log that has failed is still worth sending, up to there
	}
	from, session, err := shelf.Find(n.Options.Dir)
	if err != nil {
		return "", err
	}
	if n.Live != nil {
		session = n.Live.Name()
	}
	_, err = report.Write(to, from, session, report.Options{Game: n.Game})
	return session, err
}
