package notices_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/internal/tools/notices"
)

// game is a module with a page, and two libraries. It links the second only with the tag "extra".
var game = map[string]string{
	"go.mod": `module game
go 1.26
require (
	example.com/lib v1.2.0
	example.com/extra v0.1.0
)
replace example.com/lib => ./lib
replace example.com/extra => ./extra
`,
	"main.go":              "package main\nimport (\"embed\"; _ \"net\"; _ \"example.com/lib/used\")\n//go:embed page/*/*.js\nvar page embed.FS\nfunc main() { page.Open(\"\") }\n",
	"extra.go":             "//go:build extra\n\npackage main\nimport _ \"example.com/extra\"\n",
	"page/vendor/chart.js": "",
	"page/vendor/LICENSE":  "the chart's licence",

	"lib/go.mod":           "module example.com/lib\n",
	"lib/LICENSE.txt":      "the library's licence\r\n",
	"lib/NOTICE":           "the library's notice",
	"lib/used/license.go":  "package used\n",
	"lib/used/COPYING":     "the library's licence",
	"lib/unused/unused.go": "package unused\n",
	"lib/unused/LICENSE":   "a licence for what is not linked",

	"extra/go.mod":   "module example.com/extra\n",
	"extra/extra.go": "package extra\n",
	"extra/NOTICE":   "a notice is no licence",
}

// build returns the game's folder, and its program.
func build(t *testing.T, flags ...string) (dir string, programs []string) {
	processtest.NeedGo(t)
	t.Setenv("GOWORK", "off")
	dir, files := t.TempDir(), fstest.MapFS{}
	for name, text := range game {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	require.NoError(t, os.CopyFS(dir, files))
	program := filepath.Join(t.TempDir(), "game")
	out, err := exec.Command("go", append([]string{"build", "-C", dir, "-o", program, "-ldflags=-s -w"}, flags...)...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return dir, []string{program}
}

func TestTheNoticesAreThoseOfWhatIsLinked(t *testing.T) {
	for _, system := range []string{"", "js/wasm"} {
		t.Run(system, func(t *testing.T) {
			goos, goarch, _ := strings.Cut(system, "/")
			t.Setenv("GOOS", goos)
			t.Setenv("GOARCH", goarch)
			dir, programs := build(t)
			found, err := notices.Gather(t.Context(), dir, programs, nil)
			require.NoError(t, err)
			var files []string
			for _, n := range found {
				files = append(files, n.Of+": "+n.File)
			}
			assert.Equal(t, []string{
				"Go: LICENSE", "Go: PATENTS", "Go: src/vendor/golang.org/x/net/LICENSE", "Go: src/vendor/golang.org/x/net/PATENTS",
				"example.com/lib v1.2.0: LICENSE.txt", "example.com/lib v1.2.0: NOTICE", "example.com/lib v1.2.0: used/COPYING",
				"game: page/vendor/LICENSE",
			}, files)
			text := notices.Text(found)
			assert.Contains(t, text, "The Go Authors")
			assert.Regexp(t, `LICENSE.txt\n.*used/COPYING\n-+\n\nthe library's licence\n`, text)
			assert.Equal(t, 1, strings.Count(text, "the library's licence"))
		})
	}
}

func TestWhatHasNoLicenceIsAnError(t *testing.T) {
	dir, programs := build(t, "-tags=extra")
	_, err := notices.Gather(t.Context(), dir, programs, nil)
	require.ErrorContains(t, err, "there is no licence file for example.com/extra v0.1.0\n")
	own := []string{"example.com/extra"}
	_, err = notices.Gather(t.Context(), dir, programs, own)
	require.NoError(t, err)

	require.NoError(t, os.Rename(filepath.Join(dir, "page/vendor/LICENSE"), filepath.Join(dir, "LICENSE")))
	_, err = notices.Gather(t.Context(), dir, programs, own)
	assert.ErrorContains(t, err, "there is no licence file for the files in page/vendor of game\n")
}

func TestAProgramMustBeOfTheSourceAtHand(t *testing.T) {
	dir, programs := build(t)
	mod := filepath.Join(dir, "go.mod")
	require.NoError(t, os.WriteFile(mod, []byte(strings.Replace(game["go.mod"], "v1.2.0", "v1.3.0", 1)), 0o600))
	_, err := notices.Gather(t.Context(), dir, programs, nil)
	assert.ErrorContains(t, err, "it links example.com/lib v1.2.0, and the source here does not")
	_, err = notices.Gather(t.Context(), dir, []string{mod}, nil)
	assert.ErrorContains(t, err, "it is not a Go program")
}
