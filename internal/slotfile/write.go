package slotfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/state"
)

func (f File) write(slot *state.Slot, keep int) error {
	if keep > maxKeep {
		return fmt.Errorf("cannot keep %d old slots: the limit is %d", keep, maxKeep)
	}
	slot = f.withCarriedShapes(slot)
	return f.change(func() error { return f.writeOver(slot, keep) })
}

// errSwapped is the error of a write during which another program, which takes no lock, replaced the file.
var errSwapped = errors.New("another program replaced it while it was being saved, and that file is kept: save again")

func (f File) writeOver(slot *state.Slot, keep int) error {
	unchanged := watch(f.path)
	var old *contents
	checked := make(chan error)
	go func() {
		var err error
		old, err = f.stored()
		checked <- err
	}()
	next, err := draftOf(slot)
	switch unreadable := <-checked; {
	case err != nil:
		return err
	case errors.Is(unreadable, fs.ErrNotExist):
		return f.install(next, func(*moves) error { return unchanged() })
	case unreadable != nil:
		return unreadable
	}
	if err := checkNewer(old.head.Meta, slot.Meta); err != nil {
		return err
	}
	next.packed = old.packed
	if keep > 0 {
		return f.install(next, func(m *moves) error { return cmp.Or(f.rotate(m, slot.Meta, keep), unchanged()) })
	}
	edits, worthwhile := old.editsFor(next)
	if !worthwhile {
		return f.install(next, func(*moves) error { return unchanged() })
	}
	return f.edit(old, next, edits, unchanged)
}

// edit turns the file, which holds old, into next.
func (f File) edit(old *contents, next *draft, edits []edit, unchanged func() error) error {
	next.head.Stamp, next.head.Dictionary = old.head.Stamp+1, old.head.Dictionary
	return f.update(next, edits, old, unchanged)
}

// checkNewer refuses to let a build overwrite types that it knows only in an
// older version.
func checkNewer(stored, ours state.Meta) error {
	for _, name := range slices.Sorted(maps.Keys(stored.Types)) {
		version, known := ours.Types[name]
		if name == image.SlotVersionName("") && len(ours.Types) > 0 { // a game with no such migration does not list it
			version, known = max(version, 1), true
		}
		if known && version < stored.Types[name] {
			return fmt.Errorf("it was %w: type %q is at version %d there, and at version %d here; use that build, or another slot",
				state.ErrNewer, name, stored.Types[name], version)
		}
	}
	return nil
}

// watch returns a function that fails if a file has come, or is another or has been written, since.
func watch(path string) func() error {
	was, _ := durable.Stat(path)
	return func() error {
		if is, err := os.Stat(path); err == nil && (was == nil || !os.SameFile(was, is) || !was.ModTime().Equal(is.ModTime())) {
			return errSwapped
		}
		return nil
	}
}

// install writes a whole file under a temporary name, and moves it into place
// after any moves that makeRoom plans.
func (f File) install(next *draft, makeRoom func(*moves) error) error {
	m := moves{dir: filepath.Dir(f.path)}
	defer m.clean()
	temp := m.temp("new")
	if err := build(temp, next); err != nil {
		return err
	}
	if err := makeRoom(&m); err != nil {
		return err
	}
	unchanged := watch(f.path)
	return m.run(temp, func() error { return f.takeOver(temp, next, unchanged) })
}

// takeOver makes temp, which holds next, the slot. Windows renames nothing over a file
// that another program has open. Most programs do let it be written, though, so a sound
// file is then changed in place. It is larger than it need be until the next save.
func (f File) takeOver(temp string, next *draft, unchanged func() error) error {
	move := func() error {
		if err := unchanged(); err != nil { // it may be a sync client that is being waited for
			return err
		}
		return rename(0, temp, f.path)
	}
	if err := durable.Retry(durable.Moment, move); !errors.Is(err, ErrBusy) {
		return err
	}
	old, err := f.stored()
	if errors.Is(err, ErrBusy) {
		return err
	} else if err != nil {
		return durable.Retry(durable.Patience, move)
	}
	edits, _ := old.editsFor(next)
	return f.edit(old, next, edits, unchanged)
}
