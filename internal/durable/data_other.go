//go:build !linux

package durable

import "os"

// SyncData makes a file's contents and size durable. On macOS that takes
// F_FULLFSYNC, and on Windows FlushFileBuffers, which is what Sync calls.
func SyncData(f *os.File) error { return f.Sync() }
