package gametest

import (
	"errors"
	"io/fs"
	"os"

	"github.com/reprise/reprise/internal/tools/release"
	"github.com/reprise/reprise/lifecycle"
)

// CheckRelease compares the game with a file that has the shapes and names of all
// that its releases have stored. It fails the test for each change that would lose
// or misread that data, with the declaration that mends it, or if there is no file.
//
// To make the file, and to add each release to it, run the test with
// REPRISE_RECORD=1 in the environment. Nothing is written while the check fails.
func CheckRelease(t TB, game *lifecycle.Game, path string) {
	t.Helper()
	const record = "run this test with REPRISE_RECORD=1"
	check := release.Check
	if os.Getenv("REPRISE_RECORD") == "1" {
		check = release.Record
	}
	verdict, err := check(game, path)
	for _, problem := range verdict.Problems {
		t.Errorf("%v", problem)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		t.Fatalf("there is no %s to compare this build with. To make it, %s", path, record)
	case err != nil:
		t.Fatalf("%v", err)
	case len(verdict.Problems) > 0:
		t.Logf("%s", release.Hint(path))
	case !verdict.Recorded:
		t.Logf("this build stores more than %s has. Before you release it, %s", path, record)
	}
}
