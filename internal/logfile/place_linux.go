package logfile

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// leadsTo reports whether a path leads to a file. It asks for the inode alone: once
// a file's times have been read, Linux renews them at the next write, which slows its sync by a third.
func leadsTo(path string, file os.FileInfo) bool {
	var found unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO, &found) == nil {
		want := file.Sys().(*syscall.Stat_t)
		if found.Ino == want.Ino && unix.Mkdev(found.Dev_major, found.Dev_minor) == uint64(want.Dev) { //nolint:unconvert // Dev is narrower on some processors
			return true
		}
	}
	return statLeadsTo(path, file) // an old kernel or a sandbox has no statx
}
