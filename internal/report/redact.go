package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Copies returns the places that have a secret and are not marked, in a data folder's slots and in some of its sessions.
func Copies(dir string, sessions []string, game *lifecycle.Game) ([]secret.Copy, error) {
	from, _, err := shelf.Find(dir)
	if err != nil {
		return nil, err
	}
	kept, err := from.Sessions()
	if err != nil {
		return nil, err
	}
	sessions = slices.DeleteFunc(kept, func(name string) bool { return !slices.Contains(sessions, name) })
	src, err := openSource(from, sessions, game)
	if err != nil {
		return nil, err
	}
	defer src.close()
	if src.marks.Empty() {
		return nil, nil
	}
	r, err := learn(src)
	if err == nil {
		err = r.pass(nil, nil)
	}
	return r.editor.Copies(), err
}

// redactAll adds the files without their secrets. What cannot be decoded is left out.
func (p *packer) redactAll(src *source, withSlots bool) error {
	r, err := learn(src)
	if err != nil {
		return err
	}
	if !withSlots {
		r.slots, r.unreadSlots = nil, nil
	}
	if err := r.pass(p.addRedactedLog, p.addRedactedSlot); err != nil {
		return err
	}
	if len(p.contents.Sessions) == 0 {
		return fmt.Errorf("%s: %w: none of it can be read, so the game's secrets cannot be left out of it", src.shelf.Path(src.sessions[0]), state.ErrDamaged)
	}
	out := &shelf.LeftOut{Marked: append([]string{}, r.editor.Places()...), Copies: []string{}, Unread: append([]string{}, slices.Concat(r.unreadLogs, r.unreadSlots)...)}
	for _, c := range r.editor.Copies() {
		out.Copies = append(out.Copies, c.Place)
	}
	p.contents.LeftOut = out
	return nil
}

func (p *packer) addRedactedLog(l *redactedLog) error {
	header := l.Reader.Header()
	header.Secrets, header.Redacted = l.Marks.Text(), true
	header.Find = nil // it may quote a secret
	err := p.addLog(l.Shelf.Path(l.Name), header.Session, func(w io.Writer) error {
		stream, err := logfile.NewStream(w, header)
		if err != nil {
			return err
		}
		if err := l.writeTo(stream); err != nil {
			return err
		}
		info := l.Reader.Info()
		info.Sealed = info.Sealed && l.whole
		return stream.End(info)
	})
	if err != nil {
		return err
	}
	return p.addCrash(header.Session, l.crash)
}

func (p *packer) addRedactedSlot(slot filedSlot) error {
	data, err := slotfile.Image(slot.Slot)
	if err != nil {
		return err
	}
	return p.addSlot(slot.file, func(w io.Writer) error { _, err := w.Write(data); return err })
}

// filedSlot is a slot, and the name of its file.
type filedSlot struct {
	*state.Slot
	file string
}

// edited returns a slot without its secrets. Its file keeps its name, unless that has one too.
func (s filedSlot) edited(x *machine.Redactor) filedSlot {
	slot := x.Slot(s.Slot)
	if s.file == slotfile.FileName(s.Meta.Slot) {
		return filedSlot{slot, slotfile.FileName(slot.Meta.Slot)}
	}
	// Somebody has copied the file under a name of their own, which is then the slot's.
	stem := x.Text("the name of a slot", strings.TrimSuffix(s.file, layout.SlotExt), secret.InData)
	if slot.Meta.Slot != s.Meta.Slot { // it may spell the secret as files do
		stem = slot.Meta.Slot + " - Copy"
	}
	return filedSlot{slot, stem + layout.SlotExt}
}

// redaction is two passes over a source: one that learns its secrets, and one that replaces them.
type redaction struct {
	*source
	editor *secret.Editor
	slots  []filedSlot // read once, since the game may be running

	unreadLogs, unreadSlots []string
}

// learn makes the first pass.
func learn(src *source) (*redaction, error) {
	r := &redaction{source: src, editor: secret.NewEditor(&src.marks)}
	for _, file := range src.slotFiles {
		switch slot, err := src.slot(file).Read(); {
		case err == nil:
			r.slots = append(r.slots, filedSlot{slot, file})
		case errors.Is(err, state.ErrDamaged), errors.Is(err, state.ErrNewer):
			r.unreadSlots = append(r.unreadSlots, "a slot that is damaged, or from a newer build") // its name may be a secret
		case !errors.Is(err, fs.ErrNotExist):
			return r, err
		}
	}
	if err := r.pass(nil, nil); err != nil {
		return r, err
	}
	// A copy of a secret may outlive the session that had it in a marked place.
	x := machine.NewRedactor(r.editor)
	for i := 0; i < len(src.others) && r.editor.Err() == nil; i++ {
		_ = r.passLog(x, src.others[i], discard) // none of it goes in
	}
	r.editor.Settle()
	return r, nil
}

func discard(l *redactedLog) error { return l.writeTo(nil) }

// pass takes the editor through every log and slot, and gives the results to the functions that are not nil.
func (r *redaction) pass(takeLog func(*redactedLog) error, takeSlot func(filedSlot) error) error {
	x := machine.NewRedactor(r.editor)
	if r.unreadLogs = nil; takeLog == nil {
		takeLog = discard
	}
	for _, name := range r.sessions {
		if err := r.passLog(x, name, takeLog); err != nil {
			return err
		}
	}
	taken := map[string]bool{}
	for _, slot := range r.slots {
		edited := slot.edited(x)
		// Stand-ins can make two names one. The slot that has always had the name keeps it.
		isTaken := func() bool {
			return taken[edited.file] || edited.file != slot.file && slices.Contains(r.slotFiles, edited.file)
		}
		for n, stem := 2, strings.TrimSuffix(edited.file, layout.SlotExt); isTaken(); n++ {
			edited.file = fmt.Sprintf("%s (%d)%s", stem, n, layout.SlotExt)
		}
		if taken[edited.file] = true; takeSlot != nil {
			if err := takeSlot(edited); err != nil {
				return err
			}
		}
	}
	return r.editor.Err()
}

func (r *redaction) passLog(x *machine.Redactor, name string, take func(*redactedLog) error) error {
	opened := false
	err := r.withLog(name, func(log *shelf.Session, whole bool) error {
		if _, err := log.Reader.Keyframe(log.Reader.Keyframes()[0].Seq); err != nil {
			return err
		}
		opened = true
		l := &redactedLog{Session: log, Redactor: x, whole: whole}
		err := take(l)
		if !l.whole {
			r.unreadLogs = append(r.unreadLogs, fmt.Sprintf("the damaged log %s%s, after seq %d", name, layout.LogExt, x.Seq))
		}
		return err
	})
	if !opened && errors.Is(err, state.ErrDamaged) {
		r.unreadLogs, err = append(r.unreadLogs, "the damaged log "+name+layout.LogExt), nil
	}
	return err
}

// redactedLog is a log on its way through the editor.
type redactedLog struct {
	*shelf.Session
	*machine.Redactor
	whole bool           // no damage has been met
	crash *logfile.Crash // edited too, once it has been written
	to    logfile.Visitor
}

// writeTo edits the log as far as its first damage. to may be nil.
func (l *redactedLog) writeTo(to logfile.Visitor) (err error) {
	l.to = to
	if err = l.Reader.Visit(l); errors.Is(err, state.ErrDamaged) {
		l.whole, err = false, nil
	}
	if err != nil || !l.whole {
		return err
	}
	if l.crash, err = l.Crash(); l.crash != nil {
		for i := range l.crash.Steps {
			l.crash.Steps[i] = *l.Redactor.Step(&l.crash.Steps[i])
		}
	}
	return err
}

func (l *redactedLog) Step(step *bus.Step) error {
	if step = l.Redactor.Step(step); l.to == nil {
		return nil
	}
	return l.to.Step(step)
}

func (l *redactedLog) Keyframe(k *records.Keyframe, whole bool) error {
	if k = l.Redactor.Keyframe(k); l.to == nil {
		return nil
	}
	return l.to.Keyframe(k, whole)
}
