package updatetest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/tools/release"
)

func TestTheReleaseCheckPassesEachReleaseAndNamesAnyMissingDeclaration(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "shapes.txt")
	requireNamed := func(b Build) {
		check := &complaints{T: t}
		gametest.CheckRelease(check, b.Game(), path)
		assert.Contains(t, check.text, b.Without.Text, "release %d, without what release %d declared", b.Release, b.Without.Release)
	}
	for r := range Releases {
		for i, d := range Declarations {
			if d.Release == r {
				requireNamed(Build{Release: r, Without: &Declarations[i]})
			}
		}
		verdict, err := release.Record(Build{Release: r}.Game(), path)
		require.NoError(t, err)
		require.Empty(t, verdict.Problems, "release %d", r)
	}
	for i := range Declarations {
		requireNamed(Build{Release: Releases - 1, Without: &Declarations[i]})
	}
}

func TestTheCheckOfSavesNamesAMoveThatIsNotDeclared(t *testing.T) {
	left := play(t, Build{Release: ComponentMoved - 1})
	check := &complaints{T: t}
	gametest.CheckSaves(check, Build{Release: ComponentMoved, Without: &Declarations[len(Declarations)-1]}.Game(), filepath.Join(left.Dir(), "saves"))
	assert.Contains(t, check.text, "a lifecycle.MigrateSlot that calls Move")
}
