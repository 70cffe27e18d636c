package processtest

import (
	"os"
	"os/exec"
	"syscall"

	"github.com/reprise/reprise/internal/testkit/windowstest"
)

// Shell returns a command that runs a line as if it had been pasted into the system's shell.
func Shell(line string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /s /c "` + line + `"`}
	return cmd
}

// signal has SIGTERM do what taskkill does without /f: it closes the program's window.
func (p *Process) signal(signal os.Signal) error {
	if signal == syscall.SIGTERM {
		return windowstest.Close(p.PID())
	}
	return p.cmd.Process.Signal(signal)
}
