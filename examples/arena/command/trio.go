package command

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise"
)

// grace is how long a child may outlive the game before it is killed.
const grace = 5 * time.Second

// trio hosts the game until it quits, with this same program as guest and as
// client. They find the host through its data folder, so that its password is
// on no command line.
func trio(ctx context.Context, node *reprise.Node, options reprise.Options) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var children sync.WaitGroup
	defer children.Wait()
	defer cancel()

	guest := []string{"join", "ai", "--log-level=warn", "--dir=" + options.Dir}
	if options.CaptureEveryStep {
		guest = append(guest, "--capture=every-step")
	}
	for _, args := range [][]string{guest, {"bot", "--dir=" + options.Dir}} {
		child := exec.CommandContext(ctx, program, args...)
		child.Stderr = os.Stderr
		child.Cancel, child.WaitDelay = nil, grace // each ends by itself when the game quits
		if err := child.Start(); err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "pid %d: %s\n", child.Process.Pid, strings.Join(args, " "))
		children.Go(func() {
			if err := child.Wait(); err != nil && ctx.Err() == nil {
				fmt.Fprintf(os.Stderr, "pid %d has ended (%v); to bring it back, run %s\n", child.Process.Pid, err, child)
			}
		})
	}
	commentate(ctx, node)
	return nil
}
