//go:build !windows

package folder

import (
	"fmt"
	"syscall"
)

// identify returns what tells a folder from its copies, or "" if there is no folder.
func identify(dir string) string {
	var stat syscall.Stat_t
	if syscall.Stat(dir, &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%x-%x", stat.Dev, stat.Ino)
}
