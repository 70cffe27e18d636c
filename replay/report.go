package replay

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

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/state"
)

// A report is a zip file laid out like a data folder. Its entries are stored,
// not compressed, so that its logs are read where they lie, and so that a small
// report cannot unpack into something large.
const (
	// ReportExt is the extension of a report's file.
	ReportExt = ".zip"

	crashExt = ".crash.json"

	maxCrashBytes = 64 << 20 // of the inputs that a report keeps from a crash
)

// ReportOptions say what goes into a report.
type ReportOptions struct {
	// Sessions is the most sessions to include, newest first. Zero means all.
	Sessions int
	// NoSlots leaves the saved games out.
	NoSlots bool
}

// Contents lists what a report holds.
type Contents struct {
	Sessions []string `json:"sessions"` // oldest first
	Slots    []string `json:"slots"`    // file names
}

// WriteReport bundles this session, its parents and the slots into one file
// that [Open] opens. It takes nothing else from the data folder, so it holds no
// credential. The game may be running.
func (l *Log) WriteReport(w io.Writer, o ReportOptions) (*Contents, error) {
	count := 0
	sessions, err := l.lineage(func(*Log) bool { count++; return count == o.Sessions })
	if err != nil && !errors.Is(err, state.ErrDamaged) { // a damaged parent ends the line
		return nil, err
	}
	contents := &Contents{Sessions: []string{}, Slots: []string{}}
	archive := zip.NewWriter(w)
	add := func(name string, write func(io.Writer) error) error {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: l.Header().Started})
		if err != nil {
			return err
		}
		return write(entry)
	}
	for _, name := range sessions {
		session, err := l.shelf.open(name)
		if err != nil {
			return nil, err
		}
		contents.Sessions = append(contents.Sessions, session.Header().Session)
		if err := errors.Join(session.bundle(add), session.Close()); err != nil {
			return nil, err
		}
	}
	if !o.NoSlots {
		files, err := l.shelf.slotFiles()
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if err := add(path.Join(savesDir, file), func(w io.Writer) error { return l.shelf.copySlot(w, file) }); err != nil {
				return nil, err
			}
			contents.Slots = append(contents.Slots, file)
		}
	}
	return contents, archive.Close()
}

// bundle adds the log to a report under its session's name, with the inputs
// that it died on.
func (l *Log) bundle(add func(name string, write func(io.Writer) error) error) error {
	name := l.Header().Session
	if !isPlainName(name) {
		return fmt.Errorf("%s: %w: %.80q is not a session's name", l.Path(), state.ErrDamaged, name)
	}
	name = path.Join(sessionsDir, name)
	if err := add(name+logExt, func(w io.Writer) error { return l.shelf.copyLog(w, l.name, l.Info()) }); err != nil {
		return err
	}
	crash, err := l.Crash()
	if crash == nil {
		return err
	}
	return add(name+crashExt, func(w io.Writer) error { return json.NewEncoder(w).Encode(crash) })
}

func isPlainName(name string) bool {
	return filepath.IsLocal(name) && !strings.ContainsAny(name, `/\`)
}

// IsReport reports whether the file at path starts as a report does.
func IsReport(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [4]byte
	_, err = io.ReadFull(file, magic[:])
	return err == nil && string(magic[:]) == "PK\x03\x04"
}

// reportFile is the table of contents of a report's file.
type reportFile struct {
	file    string
	entries map[string]extent
}

type extent struct{ offset, size int64 }

func openReport(file string) (*Log, error) {
	r, err := readContents(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: not a whole report: %w", file, state.ErrDamaged, err)
	}
	names, _ := r.sessions()
	if len(names) == 0 {
		return nil, fmt.Errorf("%s: %w: a zip file, but not a report: if it holds logs, unzip it and open the folder", file, state.ErrDamaged)
	}
	return r.open(names[len(names)-1])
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
		if name, matches := strings.CutSuffix(file, ext); inside && matches && isPlainName(file) {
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

func (r *reportFile) sessions() ([]string, error) { return r.list(sessionsDir, logExt), nil }

func (r *reportFile) path(session string) string {
	return r.file + ":" + path.Join(sessionsDir, session+logExt)
}

func (r *reportFile) open(session string) (*Log, error) {
	entry, file, err := r.read(sessionsDir, session+logExt)
	if err != nil {
		return nil, err
	}
	reader, err := eventlog.NewReader(entry, entry.Size(), r.path(session))
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Log{Reader: reader, name: session, shelf: r, file: file}, nil
}

func (r *reportFile) copyLog(to io.Writer, session string, _ eventlog.Info) error {
	return r.copy(to, sessionsDir, session+logExt)
}

func (r *reportFile) crash(session string) (*eventlog.Crash, error) {
	entry, file, err := r.read(sessionsDir, session+crashExt)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	crash := new(eventlog.Crash)
	err = json.NewDecoder(io.LimitReader(entry, maxCrashBytes)).Decode(crash)
	if err == nil && !hasInputs(crash) {
		err = errors.New("it holds no input")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: the record of its crash: %w", r.path(session), state.ErrDamaged, err)
	}
	return crash, nil
}

func (r *reportFile) slotFiles() ([]string, error) {
	names := r.list(savesDir, slotExt)
	for i := range names {
		names[i] += slotExt
	}
	return names, nil
}

func (r *reportFile) copySlot(to io.Writer, file string) error { return r.copy(to, savesDir, file) }
