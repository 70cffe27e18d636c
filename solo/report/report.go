// Package report lets a game with no command line write a player's report. It is
// apart from package solo, so that a game which offers none need not link it.
package report

import (
	"io"

	"github.com/reprise/reprise/internal/node"
	"github.com/reprise/reprise/internal/node/reporting"
	"github.com/reprise/reprise/solo"
)

// Write writes the one file that a player sends in: this session up to now, those
// that led to it, and the saves, without the values that the game marks as secret. It
// is what the command "report" writes, and every tool reads it. For a *reprise.Node, give its Node.
//
// The game goes on meanwhile. Write also works once the node has stopped, in order or not.
func Write(to io.Writer, n *solo.Node) error {
	_, err := reporting.Write(node.Behind(n), to)
	return err
}
