// Package processtest runs the project's programs as real processes, for tests.
//
//	sokoban := processtest.Build(t, "examples/sokoban")
//	node := sokoban.StartNode(t, dir, "--seed", "1")
//	// ... talk to node.URL ...
//	node.Quit()
//	sokoban.Succeed(t, "replay", "verify", dir)
package processtest

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/reprise/reprise"

// Binary is a program, and how to start it.
type Binary struct {
	Path string
	Dir  string   // the working folder; empty for the test's own
	Env  []string // added to the test's environment
}

// Result is how a process ended.
type Result struct {
	Code           int // -1 if a signal killed it
	Stdout, Stderr string
}

var builds sync.Map // from package to func() (string, error)

// Build compiles a main package, given by its path within the module, once for
// all the tests of a package. If REPRISE_PROGRAMS names a folder, as it does
// under Wine, the program is taken from there.
func Build(t testing.TB, pkg string) Binary {
	t.Helper()
	build, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return compile(pkg) }))
	program, err := build.(func() (string, error))()
	require.NoError(t, err)
	return Binary{Path: program}
}

// compile puts the program beside the test binary, where go test removes it.
func compile(pkg string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	name := path.Base(pkg)
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	if built := os.Getenv("REPRISE_PROGRAMS"); built != "" {
		program, err := filepath.Abs(filepath.Join(built, pkg, name))
		if err == nil {
			_, err = os.Stat(program)
		}
		return program, err
	}
	program := filepath.Join(self+".bin", url.PathEscape(pkg), name)
	pkg = path.Join(module, pkg)
	if _, err := goTool("build", "-buildvcs=false", "-ldflags=-w", "-o", program, pkg); err != nil {
		return "", err
	}
	// go test caches a result for as long as the files that the test read stay
	// the same, and it does not see what the compiler reads.
	folders, err := goTool("list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", pkg)
	for folder := range strings.Lines(folders) {
		_, _ = os.ReadDir(strings.TrimSpace(folder))
	}
	return program, err
}

// NeedGo skips a test that runs the go command where there is none, as under Wine.
func NeedGo(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("it runs the go command, which is not on PATH")
	}
}

func goTool(args ...string) (string, error) {
	out, err := exec.Command("go", args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, out)
	}
	return string(out), nil
}

// Run runs the program to its end.
func (b Binary) Run(t testing.TB, args ...string) Result {
	t.Helper()
	return b.start(t, args).Wait()
}

// Succeed runs the program, requires exit status 0, and returns its standard output.
func (b Binary) Succeed(t testing.TB, args ...string) string {
	t.Helper()
	result := b.Run(t, args...)
	require.Zero(t, result.Code, "%s %q\n%s%s", filepath.Base(b.Path), args, result.Stdout, result.Stderr)
	return result.Stdout
}

// StartNode starts "run --dir dir" with further flags, and waits for its node.json.
func (b Binary) StartNode(t testing.TB, dir string, flags ...string) *Process {
	t.Helper()
	p := b.Start(t, append([]string{"run", "--dir", dir}, flags...)...)
	p.AwaitNode(dir)
	return p
}
