package logfile

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/reprise/reprise/eventlog"
)

// Prune removes the oldest logs of dir that are past the retention, with their
// sidecars, and returns their paths. It is safe beside a running game. It never
// removes the newest log that has steps, any after it, or one that a person has
// named.
func Prune(dir string, keep eventlog.Retention) (removed []string, err error) {
	if keep.Sessions < 0 || keep.Age < 0 || keep.Bytes < 0 {
		return nil, errors.New("a retention limit cannot be negative; 0 means no limit")
	}
	if keep == (eventlog.Retention{}) {
		return nil, nil
	}
	paths, _, err := listLogs(dir)
	if err != nil {
		return nil, err
	}
	expired, err := countExpired(keep, paths)
	if err != nil {
		return nil, err
	}
	for _, path := range paths[:min(expired, countSpare(paths))] {
		if err := removeLog(path); err != nil {
			return removed, err
		}
		removed = append(removed, path)
	}
	return removed, nil
}

// countExpired returns how many logs, from the oldest, are past the retention.
func countExpired(keep eventlog.Retention, paths []string) (int, error) {
	var total int64
	expired, tooOld := 0, 0
	for i, path := range slices.Backward(paths) {
		stat, err := os.Stat(path)
		if err != nil {
			return 0, err
		}
		total += stat.Size()
		if keep.Sessions > 0 && len(paths)-i > keep.Sessions || keep.Bytes > 0 && total > keep.Bytes {
			expired = max(expired, i+1)
		}
		// Age removes only an unbroken run from the oldest, whatever the clock did.
		if keep.Age == 0 || time.Since(stat.ModTime()) <= keep.Age {
			tooOld = 0
		} else {
			tooOld = max(tooOld, i+1)
		}
	}
	return max(expired, tooOld), nil
}

// countSpare returns how many logs, from the oldest, recovery can do without.
// One with no steps is a start that died, and one that cannot be read may have
// to be set aside: either sends recovery to the log before it.
func countSpare(paths []string) int {
	for i, path := range slices.Backward(paths) {
		if info, err := readInfo(path); err == nil && info.Messages > 0 {
			return i
		}
	}
	return 0
}

func removeLog(path string) error {
	sidecar := ""
	if r, _, err := openStart(path); err == nil {
		// After a rollover the sidecar speaks of a later log.
		if committed, live := r.askSidecar(); committed > 0 && !live {
			sidecar = r.sidecarPath()
		}
		r.Close()
	}
	if err := os.Remove(path); err != nil || sidecar == "" {
		return err
	}
	if err := os.Remove(sidecar); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
