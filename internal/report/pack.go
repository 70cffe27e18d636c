package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/state"
)

// packer fills an archive, and lists what it has put there.
type packer struct {
	*archive
	contents Contents
}

// addLog adds a log under its session's name. path says where it is from.
func (p *packer) addLog(path, name string, write func(io.Writer) error) error {
	if !shelf.IsPlainName(name) {
		return fmt.Errorf("%s: %w: %.80q is not a session's name", path, state.ErrDamaged, name)
	}
	p.contents.Sessions = append(p.contents.Sessions, name)
	return p.add(layout.SessionsDir, name+layout.LogExt, write)
}

// addCrash adds the inputs that a session died on, if it did.
func (p *packer) addCrash(name string, crash *logfile.Crash) error {
	if crash == nil {
		return nil
	}
	return p.add(layout.SessionsDir, name+shelf.CrashExt, func(w io.Writer) error { return json.NewEncoder(w).Encode(crash) })
}

func (p *packer) addSlot(file string, write func(io.Writer) error) error {
	p.contents.Slots = append(p.contents.Slots, file)
	return p.add(layout.SavesDir, file, write)
}

// copyAll adds the files as they are, damaged or not.
func (p *packer) copyAll(src *source, withSlots bool) error {
	for _, name := range src.sessions {
		if err := p.copyLog(src.shelf, name); err != nil {
			return err
		}
	}
	for i := 0; withSlots && i < len(src.slotFiles); i++ {
		if err := p.addSlot(src.slotFiles[i], func(w io.Writer) error { return src.shelf.CopySlot(w, src.slotFiles[i]) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) copyLog(from shelf.Shelf, file string) error {
	name, info := file, eventlog.Info{Cut: true}
	var crash *logfile.Crash
	session, err := from.Open(file)
	if err == nil {
		name, info = session.Reader.Header().Session, session.Reader.Info()
		crash, err = session.Crash()
		session.File.Close()
	} else if errors.Is(err, state.ErrDamaged) {
		err = nil
	}
	if err == nil {
		err = p.addLog(from.Path(file), name, func(w io.Writer) error { return from.CopyLog(w, file, info) })
	}
	if err != nil {
		return err
	}
	return p.addCrash(name, crash)
}
