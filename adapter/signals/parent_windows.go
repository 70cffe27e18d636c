package signals

import (
	"errors"
	"time"

	"golang.org/x/sys/windows"
)

// awaitExit reports whether the parent ended before stop. An orphan keeps its
// parent's id on Windows, so this looks at the process itself.
func awaitExit(parent int, stop <-chan struct{}) bool {
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(parent))
	if err != nil {
		return errors.Is(err, windows.ERROR_INVALID_PARAMETER) // there is no such process
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // nothing was written
	for {
		if event, err := windows.WaitForSingleObject(handle, 0); event != uint32(windows.WAIT_TIMEOUT) {
			return err == nil
		}
		select {
		case <-stop:
			return false
		case <-time.After(parentPoll):
		}
	}
}
