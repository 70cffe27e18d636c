package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/state"
)

const (
	logExt     = layout.LogExt
	sidecarExt = ".inflight"
	keepExt    = ".keep" // after a log's whole name
	tempExt    = ".tmp"
)

// A session's name starts with its number in the folder, so names sort by age
// even when the wall clock steps back. In this, 9 is any digit, and f any hexadecimal one.
const sessionForm = "99999999-99999999T999999Z-ffffff"

// IsSessionName tells the name of a session from one that a person gave a log.
func IsSessionName(name string) bool {
	for i := range min(len(name), len(sessionForm)) {
		allowed := sessionForm[i : i+1]
		switch allowed {
		case "9":
			allowed = "0123456789"
		case "f":
			allowed = "0123456789abcdef"
		}
		if !strings.Contains(allowed, name[i:i+1]) {
			return false
		}
	}
	return len(name) == len(sessionForm)
}

func logPath(dir, session string) string     { return filepath.Join(dir, session+logExt) }
func sidecarPath(dir, session string) string { return filepath.Join(dir, session+sidecarExt) }
func sessionOf(path string) string           { return strings.TrimSuffix(filepath.Base(path), logExt) }

// numberOf returns a session's number, or 0 for any other name.
func numberOf(session string) (n int) {
	if IsSessionName(session) {
		n, _ = strconv.Atoi(session[:8])
	}
	return n
}

// nameAfter names a session that sorts after the others.
func nameAfter(started time.Time, others ...string) string {
	highest := 0
	for _, other := range others {
		highest = max(highest, numberOf(other))
	}
	return fmt.Sprintf("%08d-%s-%06x", highest+1, started.UTC().Format("20060102T150405Z"), rand.IntN(1<<24))
}

// Sessions returns the paths of the logs in dir, oldest first. A folder that
// does not exist has none. Logs that people have named come before the rest, so
// a stray copy is never taken for the newest session.
func Sessions(dir string) ([]string, error) {
	own, strays, err := listLogs(dir)
	return append(strays, own...), err
}

// History returns the logs in dir that follow on from one another, oldest first.
// It leaves out those that people have named, and old ones that are there only
// because of [Keep], with a gap after them.
func History(dir string) ([]string, error) {
	paths, _, err := listLogs(dir)
	start := 0
	for i := 1; i < len(paths) && IsKept(paths[i-1]); i++ {
		if numberOf(sessionOf(paths[i])) > numberOf(sessionOf(paths[i-1]))+1 {
			start = i
		}
	}
	return paths[start:], err
}

func listLogs(dir string) (own, strays []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	for _, entry := range entries {
		session, isLog := strings.CutSuffix(entry.Name(), logExt)
		switch {
		case !isLog || entry.IsDir() || strings.HasPrefix(session, "."):
		case IsSessionName(session):
			own = append(own, logPath(dir, session))
		default:
			strays = append(strays, logPath(dir, session))
		}
	}
	return own, strays, err
}

// prepareFolder returns the newest session, if there is one, having checked that
// a session may follow it from seq.
func prepareFolder(dir string, seq uint64) (newest string, err error) {
	paths, _, err := listLogs(dir)
	if err != nil {
		return "", err
	}
	if len(paths) > 0 {
		newest = sessionOf(paths[len(paths)-1])
		// Whether to go on after a damaged session is for the caller to decide.
		info, err := readInfo(logPath(dir, newest))
		if errors.Is(err, state.ErrNewer) {
			return "", err
		}
		if info.Live {
			return "", fmt.Errorf("session %s is still being written: stop that game, or choose another folder", newest)
		}
		if info.LastSeq > seq {
			return "", fmt.Errorf("session %s reached seq %d, so a new one cannot start from seq %d", newest, info.LastSeq, seq)
		}
	}
	return newest, removeFalseStarts(dir, newest)
}

// removeFalseStarts removes what is left of sessions that died before their log
// got its name.
func removeFalseStarts(dir, newest string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		session, ext, _ := strings.Cut(entry.Name(), ".")
		if session > newest && IsSessionName(session) && slices.Contains([]string{logExt + tempExt, sidecarExt}, "."+ext) {
			_ = durable.RemoveWithin(0, filepath.Join(dir, entry.Name())) // it only takes room
		}
	}
	return err
}

func readInfo(path string) (eventlog.Info, error) {
	r, err := Open(path)
	if err != nil {
		return eventlog.Info{}, err
	}
	defer r.Close()
	return r.Info(), nil
}

// Blocks yields the durable blocks of a folder's sessions, from the one that
// holds seq from, or else the first after it. Seqs may jump forward between two
// sessions. It ends after an error.
func Blocks(dir string, from uint64) iter.Seq2[block.Block, error] {
	return plainBlocks(dir, storedIn(dir, from))
}

func storedIn(dir string, from uint64) iter.Seq2[storedBlock, error] {
	return func(yield func(storedBlock, error) bool) {
		paths, err := sessionsFrom(dir, from)
		if err != nil {
			yield(storedBlock{}, err)
			return
		}
		from := from // the loop may be run again
		for _, path := range paths {
			r, err := Open(path)
			if errors.Is(err, fs.ErrNotExist) {
				continue // pruned meanwhile
			} else if err != nil {
				yield(storedBlock{}, err)
				return
			}
			for b, err := range r.stored(from) {
				if from = b.Last + 1; !yield(b, err) || err != nil {
					r.Close()
					return
				}
			}
			r.Close()
		}
	}
}

// Steps returns a function that is to a folder what [Reader.Steps] is to one log.
func Steps(dir string) func(from uint64) iter.Seq2[*bus.Step, error] {
	return func(from uint64) iter.Seq2[*bus.Step, error] { return stepsIn(dir, storedIn(dir, from), from) }
}

// Holding opens what can be read of the log that holds a seq. It returns nil if none does.
func Holding(dir string, seq uint64) (*Reader, error) {
	paths, _, err := listLogs(dir)
	for _, path := range slices.Backward(paths) {
		r, _, err := Salvage(path)
		if errors.Is(err, state.ErrDamaged) {
			continue
		} else if err != nil {
			return nil, err
		}
		info := r.Info()
		if info.FirstSeq <= seq && seq <= info.LastSeq {
			return r, nil
		}
		if r.Close(); info.LastSeq < seq {
			break
		}
	}
	return nil, err
}

// sessionsFrom leaves out the sessions that end before seq.
func sessionsFrom(dir string, seq uint64) ([]string, error) {
	paths, err := History(dir)
	for i, path := range slices.Backward(paths) {
		if info, err := readInfo(path); err == nil && info.FirstSeq <= seq {
			return paths[i:], nil
		}
	}
	return paths, err
}
