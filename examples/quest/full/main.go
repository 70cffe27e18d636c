// Full is Quest with a NATS server and every tool.
package main

import (
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/examples/quest"
)

func main() { cli.Main(quest.Game()) }
