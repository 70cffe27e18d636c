//go:build !linux

package logfile

import "os"

func leadsTo(path string, file os.FileInfo) bool { return statLeadsTo(path, file) }
