package shelf

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/state"
)

// A report is a zip file laid out like a data folder. Its entries are stored,
// not compressed, so that its logs are read where they lie, and so that a small
// report cannot unpack into something large.
const (
	// CrashExt ends the name of the entry that holds the inputs on which a session died.
	CrashExt = ".crash.json"

	maxCrashBytes = 64 << 20 // of the inputs that a report keeps from a crash
)

// reportFile is the table of contents of a report's file.
type reportFile struct {
	file    string
	entries map[string]extent
}

type extent struct{ offset, size int64 }

func openReport(file string) (*Session, error) {
	r, err := readContents(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: not a whole report: %w", file, state.ErrDamaged, err)
	}
	names, _ := r.Sessions()
	if len(names) == 0 {
		return nil, fmt.Errorf("%s: %w: a zip file, but not a report: if it holds logs, unzip it and open the folder", file, state.ErrDamaged)
	}
	return r.Open(names[len(names)-1])
}

func readContents(file string) (*reportFile, error) {
	stat, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	archive, err := zip.OpenReader(file)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	r := &reportFile{file, map[string]extent{}}
	room := uint64(stat.Size()) // entries that overlap would unpack into more than this
	for _, entry := range archive.File {
		if entry.Method != zip.Store {
			continue
		}
		offset, err := entry.DataOffset()
		if err != nil {
			return nil, err
		}
		if entry.CompressedSize64 > room || offset+int64(entry.CompressedSize64) > stat.Size() {
			return nil, fmt.Errorf("%.80q is longer than the file", entry.Name)
		}
		room -= entry.CompressedSize64
		r.entries[entry.Name] = extent{offset, int64(entry.CompressedSize64)}
	}
	return r, nil
}

// list returns the names of the files in one of the report's folders, without ext.
func (r *reportFile) list(dir, ext string) []string {
	var names []string
	for entry := range r.entries {
		file, inside := strings.CutPrefix(entry, dir+"/")
		if name, matches := strings.CutSuffix(file, ext); inside && matches && IsPlainName(file) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// read opens an entry. The caller closes the file.
func (r *reportFile) read(dir, name string) (*io.SectionReader, *os.File, error) {
	at, ok := r.entries[dir+"/"+name]
	if !ok {
		return nil, nil, fmt.Errorf("%s holds no %.80q: %w", r.file, name, fs.ErrNotExist)
	}
	file, err := os.Open(r.file)
	if err != nil {
		return nil, nil, err
	}
	return io.NewSectionReader(file, at.offset, at.size), file, nil
}

func (r *reportFile) copy(to io.Writer, dir, name string) error {
	entry, file, err := r.read(dir, name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, entry)
	return err
}

func (r *reportFile) Sessions() ([]string, error) {
	return r.list(layout.SessionsDir, layout.LogExt), nil
}

func (r *reportFile) Path(session string) string {
	return r.file + ":" + path.Join(layout.SessionsDir, session+layout.LogExt)
}

func (r *reportFile) Open(session string) (*Session, error) {
	entry, file, err := r.read(layout.SessionsDir, session+layout.LogExt)
	if err != nil {
		return nil, err
	}
	reader, err := logfile.NewReader(entry, entry.Size(), r.Path(session))
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Session{Reader: reader, Name: session, Shelf: r, File: file}, nil
}

func (r *reportFile) CopyLog(to io.Writer, session string, _ eventlog.Info) error {
	return r.copy(to, layout.SessionsDir, session+layout.LogExt)
}

func (r *reportFile) crash(session string) (*logfile.Crash, error) {
	entry, file, err := r.read(layout.SessionsDir, session+CrashExt)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	crash := new(logfile.Crash)
	err = json.NewDecoder(io.LimitReader(entry, maxCrashBytes)).Decode(crash)
	if err == nil && !hasInputs(crash) {
		err = errors.New("it holds no input")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: the record of its crash: %w", r.Path(session), state.ErrDamaged, err)
	}
	return crash, nil
}

func (r *reportFile) SlotFiles() ([]string, error) {
	names := r.list(layout.SavesDir, layout.SlotExt)
	for i := range names {
		names[i] += layout.SlotExt
	}
	return names, nil
}

func (r *reportFile) CopySlot(to io.Writer, file string) error {
	return r.copy(to, layout.SavesDir, file)
}

func hasInputs(crash *logfile.Crash) bool {
	return len(crash.Steps) > 0 && !slices.ContainsFunc(crash.Steps, func(s bus.Step) bool { return len(s.Messages) == 0 })
}

// IsPlainName reports whether name is that of a file, with no folder in it.
func IsPlainName(name string) bool {
	return filepath.IsLocal(name) && !strings.ContainsAny(name, `/\`)
}
