//go:build !js

package signals

import "syscall"

const (
	brokenPipe = syscall.SIGPIPE
	hangUp     = syscall.SIGHUP
)
