package logfile

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/state"
)

// Prune removes the oldest logs of dir that are past the retention, with their
// sidecars, and returns their paths. It is safe beside a running game. It never
// removes a log that recovery needs, one that a person has named, or one that
// [Keep] has marked. It stops at one that another program pins, so as to leave no gap.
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
	spare, err := countSpare(paths)
	if err != nil {
		return nil, err
	}
	for _, path := range paths[:min(expired, spare)] {
		if IsKept(path) {
			continue
		}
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

// countSpare returns how many logs, from the oldest, recovery can do without. It
// needs the newest log that has steps, and the seqs that its last keyframe names.
// A log with no steps is a start that died, and one that cannot be read may have
// to be set aside: either sends recovery to the log before it.
func countSpare(paths []string) (int, error) {
	found, needs := false, uint64(0)
	for i, path := range slices.Backward(paths) {
		r, err := Open(path)
		if errors.Is(err, state.ErrNewer) {
			return 0, err // only the build that wrote it knows what it needs
		} else if err != nil {
			continue
		}
		v, info := r.seen.Load(), r.Info()
		wasFound := found
		if !found && info.Messages > 0 {
			if last, err := r.rebuild(v, len(v.marks)-1); err == nil {
				found, needs = true, last.keyframe.Needs
			}
		}
		r.Close()
		switch {
		case wasFound && info.LastSeq < needs:
			return i + 1, nil
		case found && (needs == 0 || info.FirstSeq <= needs):
			return i, nil
		}
	}
	return 0, nil
}

// Keep durably marks a log, with an empty file beside it, so that [Prune] passes
// over it. Removing that file undoes it.
func Keep(logPath string) error {
	if _, err := os.Stat(logPath); err != nil {
		return err
	}
	return advise(createWhole(RealDisk{}, logPath+keepExt, writes(nil)))
}

// IsKept reports whether [Keep] has marked a log.
func IsKept(logPath string) bool {
	_, err := os.Lstat(logPath + keepExt)
	return !errors.Is(err, fs.ErrNotExist)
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
	if err := durable.RemoveWithin(durable.Moment, path); err != nil || sidecar == "" {
		return err
	}
	if err := durable.RemoveWithin(durable.Moment, sidecar); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
