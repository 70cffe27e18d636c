package slotfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/mmap"
	"github.com/reprise/reprise/internal/shell"
	"github.com/reprise/reprise/state"
)

// ErrBusy is wrapped by the error of a read or write that gave up waiting for
// another one, or on Windows for any program that has the file open.
var ErrBusy = durable.ErrBusy

func errBusy() error { return fmt.Errorf("%w for over %v: try again", ErrBusy, lockWait) }

// fault is something wrong with a file's contents.
type fault string

func (f fault) Error() string { return string(f) }
func (fault) Unwrap() error   { return state.ErrDamaged }

func faultf(format string, args ...any) error { return fault(fmt.Sprintf(format, args...)) }

var errNotSlot = faultf("it is not a slot, or its first pages are lost")

// missing is the error for a file that is not there.
type missing struct{ file File }

func (m missing) Error() string {
	if m.file.slot == "" {
		return "there is no file " + m.file.path
	}
	return fmt.Sprintf("there is no slot %q in %s", m.file.slot, filepath.Dir(m.file.path))
}

func (missing) Unwrap() error { return fs.ErrNotExist }

// explain adds the file to an error from reading it, and to damage the way out.
func (f File) explain(err error, headRead bool) error {
	_, damaged := errors.AsType[fault](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return missing{f}
	case !damaged:
		return fmt.Errorf("%s: %w", f.path, err)
	}
	return fmt.Errorf("%s is damaged: %w\n%s", f.path, err, f.advice(headRead))
}

// advice says how to get a damaged slot back. Unless its head could be read,
// the origin that is found may be that of an earlier save.
func (f File) advice(headRead bool) string {
	origin := f.origin()
	folder := filepath.Dir(f.path)
	inSaves := filepath.Base(folder) == savesFolder
	if f.slot == profileName && !inSaves && origin.Session == "" {
		return "restore it from a backup, or move it away to start with a new profile"
	}
	dir, game, slot := "DIR", "GAME", shell.Quote(cmp.Or(f.named(origin).Slot, "NAME"))
	if inSaves {
		dir = filepath.Dir(folder)
	}
	if origin.Game != "" {
		game = shell.Quote(origin.Game)
	}
	if origin.Session == "" {
		return fmt.Sprintf("rebuild it from the log: find a seq with `reprise replay info %s`, then run: %s replay fork %[1]s --at SEQ --dir %[1]s --slot %[3]s", shell.Quote(dir), game, slot)
	}
	log := filepath.Join(dir, layout.SessionsDir, strings.TrimSuffix(origin.Session, layout.LogExt)+layout.LogExt)
	advice := fmt.Sprintf("rebuild it from the log: %s replay fork %s --at %d --dir %s --slot %s", game, shell.Quote(log), origin.Seq, shell.Quote(dir), slot)
	if !headRead {
		advice += "\nthat is the last save of which the file has a trace: the logs may go further"
	}
	return advice
}

// origin returns the metadata of the newest head that is whole anywhere in a
// damaged file, even if no page leads to it.
func (f File) origin() state.Meta {
	var newest head
	_ = guarded(func() error { // an origin that cannot be read is unknown
		file, err := durable.Open(f.path)
		if err != nil {
			return err
		}
		defer file.Close()
		data, err := mmap.ForReading(file)
		if err != nil {
			return err
		}
		defer data.Unmap() //nolint:errcheck // nothing was written
		rest := data[max(0, len(data)-maxSearch):]
		for budget := maxSearch; budget > 0; rest = rest[1:] {
			at := bytes.Index(rest, []byte(headMagic))
			if at < 0 {
				break
			}
			rest = rest[at:]
			size := headSize(rest)
			if h, err := decodeHead(rest[:size]); err == nil && h.Stamp > newest.Stamp {
				newest = *h
			}
			budget -= size + pageSize
		}
		return nil
	})
	return newest.Meta
}
