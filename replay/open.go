package replay

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/reprise/reprise/eventlog"
)

// The layout of a data folder, which a report repeats.
const (
	sessionsDir = "sessions"
	savesDir    = "saves"
	logExt      = ".rlog"
	slotExt     = ".db"
)

// slotWait is how long a report waits for a running game to finish a save.
const slotWait = 30 * time.Second

// Open opens a log file, the newest session of a data folder or of a folder of
// logs, or the session that a report was made of.
func Open(path string) (*Log, error) {
	stat, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case stat.IsDir():
		return openNewest(path)
	case !stat.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file or a folder: save the log to a file first", path)
	case IsReport(path):
		return openReport(path)
	}
	name := strings.TrimSuffix(filepath.Base(path), logExt)
	return folder{dir: filepath.Dir(path), odd: map[string]string{name: path}}.open(name)
}

// IsDataFolder reports whether path is a game's data folder, as opposed to a
// file or a folder that merely holds logs.
func IsDataFolder(path string) bool {
	stat, err := os.Stat(filepath.Join(path, sessionsDir))
	return err == nil && stat.IsDir()
}

func openNewest(path string) (*Log, error) {
	f := folder{dir: path}
	if IsDataFolder(path) {
		f.dir = filepath.Join(path, sessionsDir)
	}
	names, err := f.sessions()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errNoLogs(path)
	}
	return f.open(names[len(names)-1])
}

func errNoLogs(path string) error {
	return fmt.Errorf("%s holds no logs: give a %s file, a report, or the folder that the game ran in (%w)", path, logExt, fs.ErrNotExist)
}

// Find returns the logs and reports in a folder and the folders under it, by
// name. Given a file, it returns that file. Finding none is an error.
func Find(path string) ([]string, error) {
	if stat, err := os.Stat(path); err != nil {
		return nil, err
	} else if !stat.IsDir() {
		return []string{path}, nil
	}
	var found []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		ext := strings.ToLower(filepath.Ext(name))
		if err == nil && !entry.IsDir() && (ext == logExt || ext == ReportExt) && !strings.HasPrefix(entry.Name(), ".") {
			found = append(found, filepath.Join(path, name))
		}
		return err
	})
	if err == nil && len(found) == 0 {
		err = errNoLogs(path)
	}
	return found, err
}

// folder is a folder of logs. If it is a data folder's, slots lie beside it.
type folder struct {
	dir string
	odd map[string]string // the path of a log that was opened by a name of its own
}

func (f folder) sessions() ([]string, error) {
	paths, err := eventlog.Sessions(f.dir)
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(filepath.Base(path), logExt)
	}
	return paths, err
}

func (f folder) path(session string) string {
	if path, ok := f.odd[session]; ok {
		return path
	}
	return filepath.Join(f.dir, session+logExt)
}

func (f folder) open(session string) (*Log, error) {
	reader, err := eventlog.Open(f.path(session))
	if err != nil {
		return nil, err
	}
	return &Log{Reader: reader, name: session, shelf: f, file: reader}, nil
}

func (f folder) copyLog(to io.Writer, session string, info eventlog.Info) error {
	from, err := os.Open(f.path(session))
	if err != nil {
		return err
	}
	defer from.Close()
	if info.Cut { // the stump is evidence
		_, err = io.Copy(to, from)
	} else {
		_, err = io.CopyN(to, from, info.Bytes)
	}
	return err
}

func (f folder) crash(session string) (*eventlog.Crash, error) {
	return eventlog.Unfinished(f.path(session))
}

// dataDir returns the data folder that holds this one, or "".
func (f folder) dataDir() string {
	if dir, err := filepath.Abs(f.dir); err == nil && filepath.Base(dir) == sessionsDir {
		return filepath.Dir(dir)
	}
	return ""
}

func (f folder) slotFiles() ([]string, error) {
	if f.dataDir() == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(filepath.Join(f.dataDir(), savesDir))
	if os.IsNotExist(err) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return filepath.Ext(name) != slotExt }), err
}

// copySlot copies a slot's bytes, damaged or not, while no game is writing it.
func (f folder) copySlot(to io.Writer, file string) error {
	path := filepath.Join(f.dataDir(), savesDir, file)
	ctx, cancel := context.WithTimeout(context.Background(), slotWait)
	defer cancel()
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryRLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("%s: wait for its writer: %w", path, err)
	}
	defer lock.Close()
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	_, err = io.Copy(to, from)
	return err
}
