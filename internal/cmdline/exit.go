// Package cmdline holds what every command shares: exit codes, JSON output,
// terminal-safe text, and the ways to name and pick components.
package cmdline

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/reprise/reprise/state"
)

// ErrDiffers ends a command that has already printed a divergence or a
// difference. It sets the exit status and is not printed.
var ErrDiffers = errors.New("differs")

// ErrFailed is wrapped by the error of a command that was used correctly and
// could not do its job, such as a node whose last save failed.
var ErrFailed = errors.New("failed")

// SystemFailure marks an error of the file system as [ErrFailed]. A file that is
// missing or in the way stays wrong use.
func SystemFailure(err error) error {
	_, system := errors.AsType[*fs.PathError](err)
	if system && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) && !errors.Is(err, ErrFailed) {
		return fmt.Errorf("%w: %w", ErrFailed, err)
	}
	return err
}

// ExitCode returns the status for a command's error: 0 fine, 1 diverged,
// differs or failed, 2 wrong use or a file from a newer build, 3 damaged file.
func ExitCode(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, state.ErrDamaged):
		return 3
	case errors.Is(err, state.ErrNewer):
		return 2
	case errors.Is(err, ErrDiffers), errors.Is(err, ErrFailed):
		return 1
	default:
		return 2
	}
}
