package logfile

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/flock"
	"github.com/reprise/reprise/state"
)

// Crash is what a process was doing when it died inside a step.
type Crash struct {
	// Steps are the inputs after the end of the log, with their times and seqs
	// but no outputs. The last is the one that never finished.
	Steps []bus.Step
	// Running is the component whose code was running, or zero.
	Running state.SaveID
}

// Unfinished returns nil unless the writer of a log died inside a step. It also
// returns nil if the sidecar is gone or torn, as a power cut can leave it: no
// input in it was ever acknowledged.
func Unfinished(logPath string) (*Crash, error) {
	r, err := Open(logPath)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	path, info := r.sidecarPath(), r.Info()
	if path == "" || info.Sealed || isLocked(path) {
		return nil, nil
	}
	f, err := openSidecar(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	stat, err := f.Stat()
	if err != nil || stat.Size() < entriesAt {
		return nil, err
	}
	cells := make([]byte, entriesAt)
	if _, err := f.ReadAt(cells[claimAt:], claimAt); err != nil {
		return nil, err
	}
	end := int64(binary.NativeEndian.Uint32(cells[endAt:]))
	if end <= entriesAt || end > stat.Size() {
		return nil, nil
	}
	entries := make([]byte, end-entriesAt)
	if _, err := f.ReadAt(entries, entriesAt); err != nil {
		return nil, err
	}
	steps := parseEntries(entries, info.LastSeq)
	if len(steps) == 0 {
		return nil, nil
	}
	return &Crash{Steps: steps, Running: state.SaveID(cells[runningAt:])}, nil
}

// sidecarPath is empty if the header names no session.
func (r *Reader) sidecarPath() string {
	if !IsSessionName(r.header.Run) {
		return ""
	}
	return sidecarPath(filepath.Dir(r.name), r.header.Run)
}

func openSidecar(path string) (*os.File, error) {
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return durable.Open(path)
}

// askSidecar returns how much of the log its writer has committed, or 0 if that
// is not known, and whether that writer is still at work on it.
func (r *Reader) askSidecar() (committed int64, live bool) {
	path := r.sidecarPath()
	f, err := openSidecar(path)
	if err != nil {
		return 0, false
	}
	defer f.Close()
	committed, ok := r.start.salt.readReceipt(f, claimAt)
	return committed, ok && isLocked(path)
}

func isLocked(path string) bool {
	if stat, err := os.Stat(path); err != nil || !stat.Mode().IsRegular() {
		return false
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
