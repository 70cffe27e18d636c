package ebiten

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// blank is a window with no optional method.
type blank struct{}

func (blank) Update() error              { return nil }
func (blank) Draw(*ebiten.Image)         {}
func (blank) Layout(int, int) (int, int) { return 1, 1 }

type halves struct{}

func (halves) LayoutF(width, height float64) (float64, float64) { return width / 2, height / 2 }

type finisher struct{ calls int }

func (f *finisher) DrawFinalScreen(ebiten.FinalScreen, *ebiten.Image, ebiten.GeoM) { f.calls++ }

func TestTheGameHasAnOptionalMethodExactlyWhenTheWindowDoes(t *testing.T) {
	f := &finisher{}
	for _, window := range []ebiten.Game{
		blank{},
		struct {
			blank
			halves
		}{},
		struct {
			blank
			*finisher
		}{finisher: f},
		struct {
			blank
			halves
			*finisher
		}{finisher: f},
	} {
		engine, node := open(t, t.TempDir(), false)
		game := engine.Game(node, window)

		_, want := window.(ebiten.LayoutFer)
		layout, has := game.(ebiten.LayoutFer)
		if require.Equal(t, want, has, "%T", window); has {
			width, height := layout.LayoutF(3, 5)
			assert.Equal(t, []float64{1.5, 2.5}, []float64{width, height})
		}
		_, want = window.(ebiten.FinalScreenDrawer)
		final, has := game.(ebiten.FinalScreenDrawer)
		if require.Equal(t, want, has, "%T", window); has {
			final.DrawFinalScreen(nil, nil, ebiten.GeoM{})
		}
		require.NoError(t, game.Update())
		assert.Equal(t, 1, look(t, node).Ticks, "%T", window)
	}
	assert.Equal(t, 2, f.calls)
}

// If this fails after an upgrade, withExtras hides something new.
func TestEbitengineLooksForNoOtherMethod(t *testing.T) {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/hajimehoshi/ebiten/v2").Output()
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "*.go"))
	require.NoError(t, err)
	var sought []string
	assertion := regexp.MustCompile(`\bgame\.\(([^)]*)`)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range assertion.FindAllSubmatch(source, -1) {
			sought = append(sought, string(match[1]))
		}
	}
	assert.ElementsMatch(t, []string{"LayoutFer", "FinalScreenDrawer"}, sought)
}

func TestTheAdapterLinksNoNATS(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(packages), "reprise/lifecycle")
	assert.NotRegexp(t, "nats|cobra|bbolt", string(packages))
}

type fragile struct{ blank }

func (fragile) Draw(*ebiten.Image) { panic("no sprites") }

func TestAPanicInTheWindowBecomesAnError(t *testing.T) {
	engine, node := open(t, t.TempDir(), false)
	game := engine.Game(node, fragile{})
	require.NoError(t, game.Update())
	game.Draw(nil)
	assert.ErrorContains(t, game.Update(), "panic: no sprites")
}
