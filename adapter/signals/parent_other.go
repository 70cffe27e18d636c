//go:build !windows

package signals

import (
	"os"
	"time"
)

// awaitExit reports whether the parent ended before stop. An orphan gets a new parent.
func awaitExit(parent int, stop <-chan struct{}) bool {
	for os.Getppid() == parent {
		select {
		case <-stop:
			return false
		case <-time.After(parentPoll):
		}
	}
	return true
}
