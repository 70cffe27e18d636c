// Cards serves a card game to browsers. Its players are not trusted, and each
// table is a game of its own, with its own namespace and log, on one server.
//
//	cards serve --dir data
//	cards replay ask data/TABLE --at 40 --as north app.table.get
package main

import (
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/examples/cards/briscola"
)

func main() { cli.Main(briscola.Game, cli.Commands(serveCommand())) }
