//go:build !js

// Package flock locks files against other processes. It is github.com/gofrs/flock,
// except in a browser, which that package does not serve.
package flock

import "github.com/gofrs/flock"

// Flock is a lock on a file, which is shared or exclusive while it is held.
type Flock = flock.Flock

// New returns a lock that is not yet held. Its options say how the file is opened.
var (
	New            = flock.New
	SetFlag        = flock.SetFlag
	SetPermissions = flock.SetPermissions
)
