package gametest

import (
	"cmp"
	"context"
	"io"
	"path/filepath"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/tools/explore"
	"github.com/reprise/reprise/lifecycle"
)

// Explore lets a new game play itself for about so many tries, as its explore command does, and
// fails the test for each fault. The same seed and count always find the same.
//
// Each find is written as a log to testdata/finds, or to finds in the folder of [Dir]. Of the
// other options, only [Seed] counts. Several copies of the game run at once.
func Explore(t TB, game *lifecycle.Game, tries int, options ...Option) {
	t.Helper()
	if tries < 1 {
		t.Fatalf("Explore needs a number of tries, such as 100_000, and not %d", tries)
	}
	o := gather(options)
	origin, err := explore.NewGame(game, o.boot.Seed, nil, nil)
	if err != nil {
		t.Fatalf("%v", err)
	}
	folder := filepath.Join(cmp.Or(o.dir, "testdata"), layout.FindsDir)
	result, err := explore.Run(context.Background(), origin, folder, explore.Options{Seed: o.boot.Seed, Tries: tries})
	if err != nil {
		t.Fatalf("%v", err)
	}
	for _, find := range result.Found {
		t.Errorf("%s", find.Text(cmdline.StyleOf(io.Discard), ""))
	}
	if len(result.Unaccepted) > 0 {
		t.Logf("the game never accepted %q", result.Unaccepted)
	}
	if len(result.Withheld) > 0 {
		t.Logf("the tasks %q always failed, since Explore.Tasks does not allow them", result.Withheld)
	}
}
