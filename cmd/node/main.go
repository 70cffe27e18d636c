// Node, built as reprise-node, is a node with no game code. It keeps the bus,
// the log, the scenes and the saves of a game that lives in other processes.
package main

import (
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/lifecycle"
)

// A game with no source of scenes accepts any scene's name.
func main() { cli.Main(&lifecycle.Game{Name: "reprise-node"}) }
