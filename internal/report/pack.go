package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/state"
)

// packer fills an archive from a shelf.
type packer struct {
	*archive
	from     shelf.Shelf
	contents Contents
}

func pack(a *archive, from shelf.Shelf, sessions []string, o Options) (*Contents, error) {
	p := &packer{a, from, Contents{Sessions: []string{}, Slots: []string{}}}
	for _, name := range sessions {
		if err := p.addSession(name); err != nil {
			return nil, err
		}
	}
	slices.Sort(p.contents.Sessions)
	if err := p.addSlots(o); err != nil {
		return nil, err
	}
	return &p.contents, a.close(shelf.Manifest{})
}

// addSession adds a log under its session's name, with the inputs that it died
// on. One that is too damaged to open is added as it is.
func (p *packer) addSession(file string) error {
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
	if !shelf.IsPlainName(name) {
		return fmt.Errorf("%s: %w: %.80q is not a session's name", p.from.Path(file), state.ErrDamaged, name)
	}
	p.contents.Sessions = append(p.contents.Sessions, name)
	err = p.add(layout.SessionsDir, name+layout.LogExt, func(w io.Writer) error { return p.from.CopyLog(w, file, info) })
	if crash == nil || err != nil {
		return err
	}
	return p.add(layout.SessionsDir, name+shelf.CrashExt, func(w io.Writer) error { return json.NewEncoder(w).Encode(crash) })
}

func (p *packer) addSlots(o Options) error {
	if o.NoSlots {
		return nil
	}
	if o.Slots != nil {
		for slot, err := range o.Slots {
			if err == nil {
				err = p.addPlainSlot(slot)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	files, err := p.from.SlotFiles()
	for _, file := range files {
		if err == nil {
			err = p.addSlot(file, func(w io.Writer) error { return p.from.CopySlot(w, file) })
		}
	}
	return err
}

func (p *packer) addPlainSlot(slot *state.Slot) error {
	return p.addSlot(strconv.Itoa(len(p.contents.Slots)+1)+shelf.PlainSlotExt, func(w io.Writer) error {
		data, err := state.Encode(slot)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
}

func (p *packer) addSlot(file string, write func(io.Writer) error) error {
	p.contents.Slots = append(p.contents.Slots, file)
	return p.add(layout.SavesDir, file, write)
}
