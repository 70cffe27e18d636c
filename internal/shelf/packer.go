package shelf

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/state"
)

// Contents lists what a report holds.
type Contents struct {
	Sessions []string `json:"sessions"` // oldest first
	Slots    []string `json:"slots"`    // file names
}

// Packer writes a report of what is on a shelf.
type Packer struct {
	from     Shelf
	archive  *zip.Writer
	date     time.Time
	contents Contents
}

// NewPacker begins a report, whose entries have the given date.
func NewPacker(to io.Writer, from Shelf, date time.Time) *Packer {
	return &Packer{from, zip.NewWriter(to), date, Contents{Sessions: []string{}, Slots: []string{}}}
}

func (p *Packer) add(dir, name string, write func(io.Writer) error) error {
	entry, err := p.archive.CreateHeader(&zip.FileHeader{Name: path.Join(dir, name), Method: zip.Store, Modified: p.date})
	if err != nil {
		return err
	}
	return write(entry)
}

// AddSession adds a log under its session's name, with the inputs that it died
// on. One that is too damaged to open is added as it is.
func (p *Packer) AddSession(file string) error {
	name, info := file, eventlog.Info{Cut: true}
	var crash *logfile.Crash
	session, err := p.from.Open(file)
	if err == nil {
		name, info = session.Reader.Header().Session, session.Reader.Info()
		crash, err = session.Crash()
		session.File.Close()
	} else if errors.Is(err, state.ErrDamaged) {
		err = nil
	}
	if err != nil {
		return err
	}
	if !IsPlainName(name) {
		return fmt.Errorf("%s: %w: %.80q is not a session's name", p.from.Path(file), state.ErrDamaged, name)
	}
	p.contents.Sessions = append(p.contents.Sessions, name)
	err = p.add(layout.SessionsDir, name+layout.LogExt, func(w io.Writer) error { return p.from.CopyLog(w, file, info) })
	if crash == nil || err != nil {
		return err
	}
	return p.add(layout.SessionsDir, name+CrashExt, func(w io.Writer) error { return json.NewEncoder(w).Encode(crash) })
}

// AddKept adds the logs before a session that are marked to be kept, such as those that were set aside.
func (p *Packer) AddKept(before string) error {
	names, err := p.from.Sessions()
	for _, name := range names {
		if err == nil && name < before && logfile.IsKept(p.from.Path(name)) && !slices.Contains(p.contents.Sessions, name) {
			err = p.AddSession(name)
		}
	}
	return err
}

// Close ends the report, having added the slots if they are wanted.
func (p *Packer) Close(withSlots bool) (*Contents, error) {
	if withSlots {
		files, err := p.from.SlotFiles()
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if err := p.add(layout.SavesDir, file, func(w io.Writer) error { return p.from.CopySlot(w, file) }); err != nil {
				return nil, err
			}
			p.contents.Slots = append(p.contents.Slots, file)
		}
	}
	slices.Sort(p.contents.Sessions)
	return &p.contents, p.archive.Close()
}

// PackDamaged writes a report of a log that does not open. Its parents are not known,
// so the report has the logs before it in its folder: at most so many in all, unless that is 0.
func PackDamaged(to io.Writer, log string, most int, withSlots bool) (*Contents, error) {
	damaged := strings.TrimSuffix(filepath.Base(log), layout.LogExt)
	from := folder{dir: filepath.Dir(log), odd: map[string]string{damaged: log}}
	names, err := from.Sessions()
	names = append(slices.DeleteFunc(names, func(name string) bool { return name >= damaged || !logfile.IsSessionName(name) }), damaged)
	if most > 0 {
		names = names[max(len(names)-most, 0):]
	}
	p := NewPacker(to, from, time.Now())
	for _, name := range names {
		if err == nil {
			err = p.AddSession(name)
		}
	}
	if err != nil {
		return nil, err
	}
	return p.Close(withSlots)
}
