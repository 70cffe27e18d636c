//go:build !windows

package processtest

import (
	"os"
	"os/exec"
)

// Shell returns a command that runs a line as if it had been pasted into the system's shell.
func Shell(line string) *exec.Cmd { return exec.Command("sh", "-c", line) }

func (p *Process) signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }
