package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/layout"
)

const (
	logExt     = layout.LogExt
	sidecarExt = ".inflight"
	tempExt    = ".tmp"
)

// A session's name starts with its number in the folder, so names sort by age
// even when the wall clock steps back.
var sessionName = regexp.MustCompile(`^(\d{8})-\d{8}T\d{6}Z-[0-9a-f]{6}$`)

// IsSessionName tells the name of a session from one that a person gave a log.
func IsSessionName(name string) bool { return sessionName.MatchString(name) }

func logPath(dir, session string) string     { return filepath.Join(dir, session+logExt) }
func sidecarPath(dir, session string) string { return filepath.Join(dir, session+sidecarExt) }
func sessionOf(path string) string           { return strings.TrimSuffix(filepath.Base(path), logExt) }

// nameAfter names a session that sorts after the others.
func nameAfter(started time.Time, others ...string) string {
	highest := 0
	for _, other := range others {
		if match := sessionName.FindStringSubmatch(other); match != nil {
			n, _ := strconv.Atoi(match[1])
			highest = max(highest, n)
		}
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

func listLogs(dir string) (own, strays []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	for _, entry := range entries {
		session, isLog := strings.CutSuffix(entry.Name(), logExt)
		switch {
		case !isLog || entry.IsDir() || strings.HasPrefix(session, "."):
		case sessionName.MatchString(session):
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
		// Whether to go on after an unreadable session is for the caller to decide.
		info, _ := readInfo(logPath(dir, newest))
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
		if session > newest && sessionName.MatchString(session) && slices.Contains([]string{logExt + tempExt, sidecarExt}, "."+ext) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // it only takes room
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
	return func(yield func(block.Block, error) bool) {
		paths, err := sessionsFrom(dir, from)
		if err != nil {
			yield(block.Block{}, err)
			return
		}
		next, more := from, true
		for _, path := range paths {
			r, err := Open(path)
			if errors.Is(err, fs.ErrNotExist) {
				continue // pruned meanwhile
			} else if err != nil {
				yield(block.Block{}, err)
				return
			}
			func() {
				defer r.Close()
				for b, err := range r.Blocks(next) {
					if next, more = b.Last+1, yield(b, err) && err == nil; !more {
						return
					}
				}
			}()
			if !more {
				return
			}
		}
	}
}

// sessionsFrom leaves out the sessions that end before seq.
func sessionsFrom(dir string, seq uint64) ([]string, error) {
	paths, _, err := listLogs(dir)
	for i, path := range slices.Backward(paths) {
		if info, err := readInfo(path); err == nil && info.FirstSeq <= seq {
			return paths[i:], nil
		}
	}
	return paths, err
}
