//go:build unix

// Package tutorial_test follows docs/tutorial.md as a reader would: it writes
// each file, makes each edit, runs each command and checks what it prints.
package tutorial_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/outlinetest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

// codeBlock matches a fenced block, and the name of a file if that stands above it.
var codeBlock = regexp.MustCompile("(?ms)(?:^`([\\w.]+)`:\n\n)?^```(\\w+)\n(.*?)^```$")

type reader struct {
	t          *testing.T
	shell      processtest.Binary
	background []*processtest.Process
}

func TestTheTutorialWorksAsWritten(t *testing.T) {
	r := newReader(t)
	blocks := codeBlock.FindAllStringSubmatch(read(t, "../../docs/tutorial.md"), -1)
	var programs []string
	for _, block := range blocks {
		switch file, language, text := block[1], block[2], block[3]; language {
		case "go":
			r.write(file, text)
			programs = append(programs, text)
		case "diff":
			r.edit(file, text)
		case "console":
			for _, exchange := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, output, _ := strings.Cut(exchange, "\n")
				r.run(command, output)
			}
		}
	}

	data := r.path("data")
	outlinetest.CheckLog(t, outlinetest.Describe(t, nil, data), data)

	require.NotEmpty(t, programs)
	assert.Equal(t, read(t, "walk/main.go"), programs[0])
	assert.LessOrEqual(t, strings.Count(programs[0], "\n"), 40)
	finished, err := filepath.Glob("quest/*.go")
	require.NoError(t, err)
	for _, file := range finished {
		assert.Equal(t, read(t, file), read(t, r.path(filepath.Base(file))), file)
	}
}

func TestTheReadmeShowsTheTutorialsFirstGame(t *testing.T) {
	assert.Contains(t, read(t, "../../README.md"), "```go\n"+read(t, "walk/main.go")+"```\n")
}

// newReader sets the module up so that it builds from the module cache alone.
func newReader(t *testing.T) *reader {
	r := &reader{t: t, shell: processtest.Binary{Path: "sh", Dir: t.TempDir(), Env: []string{"GOFLAGS=-mod=mod -ldflags=-w", "GOWORK=off"}}}
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	const library = "github.com/reprise/reprise"
	r.write("go.mod", fmt.Sprintf("module example.com/quest\nrequire %s v0.0.0\nreplace %[1]s => %q\n", library, checkout))
	r.write("go.sum", read(t, "../../go.sum"))
	return r
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func (r *reader) path(file string) string { return filepath.Join(r.shell.Dir, file) }

func (r *reader) write(file, text string) {
	require.NoError(r.t, os.WriteFile(r.path(file), []byte(text), 0o600))
}

func (r *reader) edit(file, diff string) {
	var before, after string
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	text := read(r.t, r.path(file))
	require.Equal(r.t, 1, strings.Count(text, before), "%s in %s", before, file)
	r.write(file, strings.Replace(text, before, after, 1))
}

func (r *reader) run(command, output string) {
	want := pattern(output)
	switch {
	case command == "go mod tidy": // it needs the network, and -mod=mod does its work
	case command == "wait":
		for _, p := range r.background {
			require.Zero(r.t, p.Wait().Code)
		}
		r.background = nil
	case strings.HasSuffix(command, "&"):
		p := r.shell.Start(r.t, "-c", "exec "+strings.TrimSuffix(command, "&"))
		p.Await(output, func() bool { return want.MatchString(p.Stderr()) })
		r.background = append(r.background, p)
	default:
		result, code := r.shell.Run(r.t, "-c", command), 0
		if strings.Contains(command, "# exits with 1") {
			code = 1
		}
		require.Equal(r.t, code, result.Code, "$ %s\n%s%s", command, result.Stdout, result.Stderr)
		require.True(r.t, want.MatchString(result.Stdout), "$ %s\n%s\nthe page says:\n%s", command, result.Stdout, output)
	}
}

// pattern matches output that has the given lines in order, however they are
// spaced. An ellipsis stands for any text within a line.
func pattern(output string) *regexp.Regexp {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(output)) {
		words := strings.Join(strings.Fields(regexp.QuoteMeta(line)), `\s*`)
		lines = append(lines, `^\s*`+strings.ReplaceAll(words, "…", ".*")+`\s*$`)
	}
	return regexp.MustCompile("(?m)" + strings.Join(lines, "(?s:.*)"))
}
