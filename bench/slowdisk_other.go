//go:build !linux

package main

import (
	"errors"
	"time"
)

func delaySyncs(time.Duration) error { return errors.ErrUnsupported }
