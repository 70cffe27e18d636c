// Package layout knows where logs, reports and slots lie, for those who write them and
// for the tools that are given a path.
package layout

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/durable"
)

// The folders in a data folder, which a report repeats, and the extensions of files.
const (
	SessionsDir = "sessions"
	SavesDir    = "saves"
	FindsDir    = "finds" // of the explorer

	LogExt    = ".rlog"
	SlotExt   = ".db"
	ReportExt = ".zip"
)

// IsDataFolder reports whether path is a game's data folder, as opposed to a
// file or a folder that merely holds logs.
func IsDataFolder(path string) bool {
	stat, err := os.Stat(filepath.Join(path, SessionsDir))
	return err == nil && stat.IsDir()
}

// LogFolder returns the folder of logs in a data folder, or else dir itself.
func LogFolder(dir string) string {
	if IsDataFolder(dir) {
		return filepath.Join(dir, SessionsDir)
	}
	return dir
}

// IsReport reports whether path is a file that starts as a report does.
func IsReport(path string) bool {
	if stat, err := os.Stat(path); err != nil || !stat.Mode().IsRegular() { // opening a pipe would wait
		return false
	}
	file, err := durable.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [4]byte
	_, err = io.ReadFull(file, magic[:])
	return err == nil && string(magic[:]) == "PK\x03\x04"
}

// noLog is an [fs.ErrNotExist] that says what a tool takes.
type noLog string

func (e noLog) Error() string {
	return string(e) + ": give a log file, a report, or the folder that the game ran in"
}

func (noLog) Unwrap() error { return fs.ErrNotExist }

// NoLogs returns the error for a folder that should hold logs.
func NoLogs(dir string) error { return noLog(dir + " holds no logs") }

// IsFolder says whether a path that should lead to logs is a folder. It is an
// error if it is neither that nor a plain file.
func IsFolder(path string) (bool, error) {
	stat, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, noLog("there is no " + path)
	case err != nil:
		return false, err
	case !stat.IsDir() && !stat.Mode().IsRegular():
		return false, fmt.Errorf("%s is not a file or a folder: save the log to a file first", path)
	}
	return stat.IsDir(), nil
}

// FindLogs returns the logs and reports in a folder and the folders under it, by
// name. Given a file, it returns that file. Finding none is an error.
func FindLogs(path string) ([]string, error) {
	if folder, err := IsFolder(path); err != nil {
		return nil, err
	} else if !folder {
		return []string{path}, nil
	}
	found, err := Find(path, LogExt, ReportExt)
	if err == nil && len(found) == 0 {
		err = NoLogs(path)
	}
	return found, err
}

// Find returns the files under dir that have one of the extensions and are not hidden, by name.
func Find(dir string, extensions ...string) (found []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && slices.Contains(extensions, strings.ToLower(filepath.Ext(name))) && !strings.HasPrefix(entry.Name(), ".") {
			found = append(found, filepath.Join(dir, name))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return found, nil
}
