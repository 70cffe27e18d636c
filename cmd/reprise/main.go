// Reprise is the toolbox: it reads the logs and saves of any game, talks to a
// running node, starts a new game, and checks one's code for what would not replay.
package main

import (
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/internal/tools/newcmd"
	"github.com/reprise/reprise/internal/tools/notices"
	"github.com/reprise/reprise/internal/tools/vet"
	"github.com/reprise/reprise/internal/tools/web"
)

func main() { cli.Main(nil, extras()) }

// extras are the commands that no game's binary needs to carry.
func extras() cli.Option {
	return cli.Commands(newcmd.Command(), vet.Command(), web.Command(), notices.Command())
}
