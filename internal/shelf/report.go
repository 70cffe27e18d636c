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

// A report is a zip file laid out like a data folder. Its logs are read where they
// lie: they are stored in a report of format 1, and otherwise compressed in pieces.
const (
	// CrashExt ends the name of the entry that holds the inputs on which a session died.
	CrashExt = ".crash.json"

	maxCrashBytes = 64 << 20 // of the inputs that a report keeps from a crash

	// Slots are unpacked onto the disk. Together they may take this much, and so many times the report's length.
	slotAllowance = 256 << 20
	slotRatio     = 32
)

// reportFile is the table of contents of a report's file.
type reportFile struct {
	file     string
	length   int64
	manifest Manifest
	entries  map[string]extent
}

// extent is where an entry lies.
type extent struct {
	offset, size int64   // the size is that after unpacking
	bounds       []int64 // of its pieces, if it is compressed
}

func openReport(file string) (*reportFile, string, error) {
	r, err := readContents(file)
	if errors.Is(err, state.ErrNewer) {
		return nil, "", fmt.Errorf("%s: %w", file, err)
	} else if err != nil {
		return nil, "", fmt.Errorf("%s: %w: not a whole report: %w", file, state.ErrDamaged, err)
	}
	names, _ := r.Sessions()
	if len(names) == 0 {
		return nil, "", fmt.Errorf("%s: %w: a zip file, but not a report: if it holds logs, unzip it and open the folder", file, state.ErrDamaged)
	}
	return r, names[len(names)-1], nil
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
	r := &reportFile{file: file, length: stat.Size(), entries: map[string]extent{}}
	if r.manifest, err = readManifest(&archive.Reader); err != nil {
		return nil, err
	}
	room := uint64(r.length) // entries that overlap would take more than this
	for _, entry := range archive.File {
		offset, err := entry.DataOffset()
		if err != nil {
			return nil, err
		}
		if entry.CompressedSize64 > room || offset+int64(entry.CompressedSize64) > r.length {
			return nil, fmt.Errorf("%.80q is longer than the file", entry.Name)
		}
		room -= entry.CompressedSize64
		if entry.Method == zip.Store {
			r.entries[entry.Name] = extent{offset, int64(entry.CompressedSize64), nil}
		} else if bounds := r.manifest.bounds(entry, offset); bounds != nil {
			r.entries[entry.Name] = extent{offset, int64(entry.UncompressedSize64), bounds}
		}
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
	if at.bounds != nil {
		return io.NewSectionReader(&pieceReader{file: file, extent: at}, 0, at.size), file, nil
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
	names, room := r.list(layout.SavesDir, layout.SlotExt), slotAllowance+slotRatio*r.length
	for i := range names {
		names[i] += layout.SlotExt
		if room -= r.entries[layout.SavesDir+"/"+names[i]].size; room < 0 {
			return nil, fmt.Errorf("%s: its slots unpack to more than the limit of %d MiB plus %d times the report's length\nif you trust it, unzip it and give that folder",
				r.file, slotAllowance>>20, slotRatio)
		}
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
