package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/reprise/reprise"
)

// asGame is the variable that makes this program horde's command line, and so the children that the explorer starts.
const asGame = "BENCH_AS_GAME"

// child is another process.
type child struct {
	cmd    *exec.Cmd
	stderr bytes.Buffer
	done   chan struct{}
	err    error
}

// start runs a program, and discards its standard output unless out is set.
func start(out *os.File, program string, args ...string) *child {
	return startCommand(out, exec.Command(program, args...))
}

func startCommand(out *os.File, cmd *exec.Cmd) *child {
	c := &child{cmd: cmd, done: make(chan struct{})}
	if c.cmd.Stderr = &c.stderr; out != nil {
		c.cmd.Stdout = out
	}
	check(c.cmd.Start())
	children.Store(c.cmd.Process, nil)
	go func() {
		c.err = c.cmd.Wait()
		children.Delete(c.cmd.Process)
		close(c.done)
	}()
	return c
}

func startGame(out *os.File, args ...string) *child {
	cmd := exec.Command(must(os.Executable()), args...)
	cmd.Env = append(os.Environ(), asGame+"=1")
	return startCommand(out, cmd)
}

// wait waits for the process to end with one of the exit codes.
func (c *child) wait(codes ...int) {
	<-c.done
	if code := c.cmd.ProcessState.ExitCode(); !slices.Contains(codes, code) {
		check(fmt.Errorf("%v ended with status %d, not %v: %s", c.cmd.Args[1:], code, codes, &c.stderr))
	}
}

// kill ends the process as a crash does.
func (c *child) kill() {
	check(c.cmd.Process.Kill())
	<-c.done
}

// poll calls f at an interval until it returns false, or the process ends.
func (c *child) poll(every time.Duration, f func() (again bool)) {
	for f() {
		select {
		case <-c.done:
			return
		case <-time.After(every):
		}
	}
}

// url waits until the process has announced its node in dir.
func (c *child) url(dir string) (url string) {
	c.poll(200*time.Microsecond, func() bool {
		url, _ = reprise.URL(dir)
		return url == ""
	})
	if url == "" {
		c.wait()
	}
	return url
}

// resident returns the process's resident memory in MiB, or 0 if it has ended.
func (c *child) resident() float64 { return resident(c.cmd.Process.Pid) }

func resident(pid int) float64 {
	memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0
	}
	return float64(memory.RSS) / (1 << 20)
}

// cpu returns the processor time that the process has used.
func (c *child) cpu() time.Duration { return processorTime(c.cmd.Process.Pid) }

func processorTime(pid int) time.Duration {
	used := must((&process.Process{Pid: int32(pid)}).Times())
	return time.Duration((used.User + used.System) * float64(time.Second))
}
