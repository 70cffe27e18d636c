package shelf

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/flock"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
)

// slotWait is how long a report waits for a running game to finish a save.
const slotWait = 30 * time.Second

// folder is a folder of logs. If it is a data folder's, slots lie beside it.
type folder struct {
	dir string
	odd map[string]string // the path of a log that was opened by a name of its own
}

func (f folder) Sessions() ([]string, error) {
	paths, err := logfile.Sessions(f.dir)
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(filepath.Base(path), layout.LogExt)
	}
	return paths, err
}

func (f folder) Path(session string) string {
	if path, ok := f.odd[session]; ok {
		return path
	}
	return filepath.Join(f.dir, session+layout.LogExt)
}

func (f folder) Open(session string) (*Session, error) {
	reader, err := logfile.Open(f.Path(session))
	if err != nil {
		return nil, err
	}
	return &Session{Reader: reader, Name: session, Shelf: f, File: reader}, nil
}

func (f folder) CopyLog(to io.Writer, session string, info eventlog.Info) error {
	from, err := durable.Open(f.Path(session))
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

func (f folder) crash(session string) (*logfile.Crash, error) {
	return logfile.Unfinished(f.Path(session))
}

// dataDir returns the data folder that holds this one, or "".
func (f folder) dataDir() string {
	if dir, err := filepath.Abs(f.dir); err == nil && filepath.Base(dir) == layout.SessionsDir {
		return filepath.Dir(dir)
	}
	return ""
}

func (f folder) SlotFiles() ([]string, error) {
	if f.dataDir() == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(filepath.Join(f.dataDir(), layout.SavesDir))
	if os.IsNotExist(err) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return filepath.Ext(name) != layout.SlotExt }), err
}

// CopySlot copies a slot's bytes, damaged or not, while no game is writing it.
func (f folder) CopySlot(to io.Writer, file string) error {
	path := filepath.Join(f.dataDir(), layout.SavesDir, file)
	ctx, cancel := context.WithTimeout(context.Background(), slotWait)
	defer cancel()
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryRLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("%s: wait for its writer: %w", path, err)
	}
	defer lock.Close()
	from, err := durable.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	_, err = io.Copy(to, from)
	return err
}
