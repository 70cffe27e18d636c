package signals

import "syscall"

// A browser sends no signals, so a listener there does nothing.
const (
	brokenPipe = syscall.Signal(13)
	hangUp     = syscall.Signal(1)
)
