//nolint:unused // the check reads these constants from the source
package release

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/shape"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

// Each function stands for one release of a game with a type of ground. The names of the
// types differ, as they may. Those of the constants are the same, since they are local.

func plain() *game {
	type plainGround int
	const (
		water plainGround = iota
		sand
		grass
		numGrounds
	)
	return hero[one[map[plainGround]int]]()
}

func appended() *game {
	type appendedGround int
	const (
		water appendedGround = iota
		sand
		lawn
		rock       appendedGround = math.MaxInt8
		numGrounds                = rock + 1
	)
	return hero[one[map[appendedGround]int]]()
}

func inserted() *game {
	type insertedGround int
	const (
		water insertedGround = iota
		mud
		sand
		grass
	)
	return hero[one[map[insertedGround]int]]()
}

func prefixed() *game {
	type prefixedGround int
	const (
		groundSand prefixedGround = iota
		groundWater
		groundGrass
	)
	return hero[one[map[prefixedGround]int]]()
}

func shortened() *game {
	type shortGround int
	const (
		water shortGround = iota
		sand
	)
	return hero[one[map[shortGround]int]]()
}

func retired() *game {
	type retiredGround int
	const (
		water retiredGround = iota
		_
		grass
	)
	return hero[one[map[retiredGround]int]]()
}

func reused() *game {
	type reusedGround int
	const (
		water reusedGround = iota
		lava
		grass
	)
	return hero[one[map[reusedGround]int]]()
}

func marked() *game {
	type markedGround int
	const (
		water markedGround = 0
		sand  markedGround = 1
		grass markedGround = 9 //reprise:unstored
	)
	return hero[one[map[markedGround]int]]()
}

func worded(changed bool) *game {
	if changed {
		type laterWord string
		const sand laterWord = "beach"
		return payload[one[laterWord]]()
	}
	type word string
	const sand word = "sand"
	return payload[one[word]]()
}

// spelled is a type that spells itself by the list that N gives.
type spelled[N interface{ names() []string }] int

func (s spelled[N]) MarshalText() ([]byte, error) { return []byte((*new(N)).names()[s]), nil }

func (s *spelled[N]) UnmarshalText(text []byte) error {
	if *s = spelled[N](slices.Index((*new(N)).names(), string(text))); *s < 0 {
		return fmt.Errorf("%q is no ground", text)
	}
	return nil
}

type (
	firstNames     none
	reorderedNames none
	otherNames     none
)

func (firstNames) names() []string     { return []string{"water", "sand", "grass"} }
func (reorderedNames) names() []string { return []string{"grass", "mud", "sand", "water"} }
func (otherNames) names() []string     { return []string{"water", "beach", "grass"} }

// misnumbered has had a constant put in front, and its list of names has not.
type misnumbered int

const (
	void misnumbered = iota
	water
	sand
	grass
)

func (m misnumbered) MarshalText() ([]byte, error) { return spelled[firstNames](m).MarshalText() }
func (m *misnumbered) UnmarshalText(text []byte) error {
	return (*spelled[firstNames])(m).UnmarshalText(text)
}

func TestChangesOfConstants(t *testing.T) {
	processtest.NeedGo(t)
	_ = []misnumbered{void, water, sand, grass}
	type numbers = one[map[int]int]
	type first = one[map[spelled[firstNames]]int]
	for name, u := range map[string]update{
		"added at the end, and renamed": passes(plain(), appended()),
		"added in the middle":           passes(plain(), inserted()).fails(".V[key] holds sand as 1, and sand is now 2", "sand insertedGround = 1"),
		"renamed and reordered":         passes(plain(), prefixed()).fails("holds water as 0, and groundWater is now 1"),
		"removed":                       passes(plain(), shortened()).fails("_ shortGround = 2"),
		"retired, and used again":       passes(plain(), retired(), retired(), reused()).fails("holds sand as 1, which is now lava"),
		"marked as unstored":            passes(plain(), marked()),
		"migrated":                      passes(plain(), hero[one[map[misnumbered]int]](migrate[numbers, one[map[misnumbered]int]]())),
		"a string":                      passes(worded(false), worded(true)).fails(`sand laterWord = "sand"`),
		"spelled, and renumbered":       passes(hero[first](), hero[one[map[spelled[reorderedNames]]int]]()),
		"spelled too late":              passes(plain(), hero[one[map[misnumbered]int]]()).fails("holds water as 0, and water is now 1"),
		"a spelling goes":               passes(hero[first](), hero[one[map[spelled[otherNames]]int]]()).fails(`holds the spelling "sand", which is now refused`),
		"spelled in a payload":          passes(payload[one[int]](), payload[one[spelled[firstNames]]]()),
		"in a payload":                  passes(payload[first](), payload[one[map[spelled[otherNames]]int]]()).fails(`go on reading "sand"`),
		"the methods go":                passes(hero[first](), hero[numbers]()).fails("was stored by its spelling"),
		"the standard library's":        passes(hero[struct{ Day time.Weekday }](), hero[struct{ Day int }]()),
	} {
		t.Run(name, func(t *testing.T) { u.run(t, describe) })
	}
}

func TestASpellingMustStillLeadToItsConstant(t *testing.T) {
	processtest.NeedGo(t)
	build, err := machine.Stored(hero[misnumbered]())
	require.NoError(t, err)
	require.NoError(t, addConstants(build))
	file, err := shape.Read("shapes 1\ngame quest\ntype hero\n  v1: int64 spelled\n    sand = \"sand\"\nend")
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(shape.Check(file, build).Problems), `read "sand" as sand`)
}

func TestTheCommandsAndTheirExitCodes(t *testing.T) {
	processtest.NeedGo(t)
	path := filepath.Join(t.TempDir(), "shapes.txt")
	expect := func(g *game, code int, want string, args ...string) {
		t.Helper()
		var out bytes.Buffer
		root := &cobra.Command{Use: "quest", SilenceErrors: true, SilenceUsage: true}
		cmdline.AddJSONFlag(root)
		root.AddCommand(Command(g))
		root.SetOut(&out)
		root.SetArgs(slices.Concat([]string{"release"}, args, []string{path}))
		err := root.Execute()
		assert.Equal(t, code, cmdline.ExitCode(err), err)
		assert.Contains(t, fmt.Sprint(&out, err), want)
	}
	expect(plain(), 2, "quest release record "+path, "check")
	expect(plain(), 0, "has all that this build stores", "record")
	expect(appended(), 0, "Before you release it", "check")
	expect(plain(), 0, `"problems":[],"recorded":true}`, "check", "--json")
	expect(inserted(), 1, "2 changes would lose or misread", "check")
	expect(inserted(), 1, `{"ok":false,`, "record", "--json")

	t.Chdir(t.TempDir())
	expect(plain(), 1, "run it in the game's module", "check")
	t.Setenv("PATH", "")
	expect(plain(), 1, "needs the go command", "check")

	require.NoError(t, os.WriteFile(path, []byte("shapes 2\n"), 0o600))
	expect(plain(), 2, "format 2", "record")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	expect(plain(), 3, "version control", "check")
}
