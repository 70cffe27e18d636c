// Package reporting writes the report of a node.
package reporting

import (
	"io"

	"github.com/reprise/reprise/internal/node"
	"github.com/reprise/reprise/internal/report"
	"github.com/reprise/reprise/internal/shelf"
)

// Write returns the session that it has reported. For a node that has not started, that is the newest.
func Write(n *node.Node, to io.Writer) (session string, err error) {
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
