// Hazard is the game of package hazardtest as a program. HAZARD_DEADLINE in its
// environment replaces the hour that its tasks and barriers are given.
package main

import (
	"cmp"
	"os"
	"time"

	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/internal/testkit/hazardtest"
)

func main() {
	deadline, _ := time.ParseDuration(os.Getenv("HAZARD_DEADLINE"))
	cli.Main(hazardtest.Game(cmp.Or(deadline, time.Hour)))
}
