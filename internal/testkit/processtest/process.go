package processtest

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is long enough for go build with an empty cache
// on a heavily loaded machine.
const Patience = 6 * time.Minute

// Process is a running program. It is killed when its test ends.
type Process struct {
	// URL is that of its node, once [Process.AwaitNode] has returned.
	URL string

	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr Output
	ended          chan struct{}
	killed         atomic.Bool
}

// Start starts the program, with no standard input. A test that fails shows what it printed.
func (b Binary) Start(t testing.TB, args ...string) *Process {
	t.Helper()
	p := b.start(t, args)
	t.Cleanup(func() {
		if result := p.Kill(); t.Failed() {
			t.Logf("%s printed:\n%s%s", p.cmd, result.Stdout, result.Stderr)
		}
	})
	return p
}

func (b Binary) start(t testing.TB, args []string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(b.Path, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = b.Dir, append(os.Environ(), b.Env...)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.WaitDelay = time.Second // for children that outlive it and hold its output open
	require.NoError(t, p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // Wait reports the exit status
	}()
	t.Cleanup(func() { p.Kill() })
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout returns what the process has written to standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has written to standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Await polls until done returns true. It fails if the process ends first.
func (p *Process) Await(what string, done func() bool) {
	p.t.Helper()
	deadline := time.After(Patience)
	for !done() {
		select {
		case <-p.ended:
			require.True(p.t, done(), "the process ended (%v) before %s", p.cmd.ProcessState, what)
			return
		case <-deadline:
			require.FailNow(p.t, "timed out waiting for "+what)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// AwaitOutput waits until the process has written text to either stream.
func (p *Process) AwaitOutput(text string) {
	p.t.Helper()
	p.Await("the output "+text, func() bool {
		return strings.Contains(p.Stdout(), text) || strings.Contains(p.Stderr(), text)
	})
}

// AwaitNode waits until this process, and not a killed forerunner, has written
// dir/node.json. It sets URL.
func (p *Process) AwaitNode(dir string) {
	p.t.Helper()
	var node struct {
		URL string
		PID int
	}
	p.Await("node.json", func() bool {
		data, err := os.ReadFile(filepath.Join(dir, "node.json"))
		return err == nil && json.Unmarshal(data, &node) == nil && node.PID == p.PID()
	})
	p.URL = node.URL
}

// Signal sends a signal. It skips the test on a system that cannot.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	err := p.signal(signal)
	if errors.Is(err, errors.ErrUnsupported) {
		p.t.Skipf("this system cannot send %v", signal)
	}
	require.NoError(p.t, err)
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		require.FailNow(p.t, "timed out waiting for the process to end")
	}
	code := p.cmd.ProcessState.ExitCode()
	if runtime.GOOS == "windows" && p.killed.Load() && code == 1 { // which is what Go has a killed process exit with
		code = -1
	}
	return Result{code, p.Stdout(), p.Stderr()}
}

// Quit sends SIGTERM, and requires exit status 0.
func (p *Process) Quit() Result {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	result := p.Wait()
	require.Zero(p.t, result.Code, result.Stderr)
	return result
}

// Kill ends the process as kill -9 does, if it is still running, and waits for it.
func (p *Process) Kill() Result {
	p.t.Helper()
	if p.cmd.Process.Kill() == nil { // or else it has ended
		p.killed.Store(true)
	}
	return p.Wait()
}
