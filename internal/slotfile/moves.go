package slotfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/lineage"
	"github.com/reprise/reprise/state"
)

// moves is a run of renames in one folder. Everything that needs disk space is
// done while planning, before the first of them.
type moves struct {
	dir   string
	temps []string
	steps []move
}

type move struct{ from, to string }

// rename is replaced by tests that make it fail.
var rename = durable.RenameWithin

// temp returns a free temporary path. Writers take turns in a folder, so the
// names are fixed, and what a crash leaves behind does not pile up. A name
// whose file cannot be removed yet is passed over.
func (m *moves) temp(name string) string {
	for n := 1; ; n++ {
		path := filepath.Join(m.dir, ".save-"+name+".tmp")
		if n > 1 {
			path += strconv.Itoa(n)
		}
		if err := durable.RemoveWithin(0, path); !errors.Is(err, ErrBusy) {
			m.temps = append(m.temps, path)
			return path
		}
	}
}

func (m *moves) clean() {
	for _, path := range m.temps {
		_ = durable.RemoveWithin(durable.Moment, path) // or else a later write does
	}
}

func (m *moves) add(from, to string) { m.steps = append(m.steps, move{from, to}) }

// addCopy plans for a copy of from to appear at to. Moving it instead would
// leave a moment, and so a crash, with no slot of that name.
func (m *moves) addCopy(from, to string) error {
	source, err := durable.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	temp, err := durable.OpenFile(m.temp("old"), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = io.Copy(temp, source)
	m.add(temp.Name(), to)
	return errors.Join(err, temp.Sync(), temp.Close())
}

// run makes the moves, and then calls finish, which puts temp in place. If any of
// that fails, it takes back the moves before it.
func (m *moves) run(temp string, finish func() error) error {
	for i, step := range m.steps {
		if err := rename(durable.Patience, step.from, step.to); err != nil {
			if !exists(step.from) { // it moved, and only the folder's sync failed
				i++
			}
			return m.undo(m.steps[:i], err)
		}
	}
	err := finish()
	if err == nil || !exists(temp) {
		return err
	}
	return m.undo(m.steps, err)
}

func (m *moves) undo(done []move, cause error) error {
	for _, step := range slices.Backward(done) {
		if stuck := rename(durable.Patience, step.to, step.from); stuck != nil {
			m.temps = nil // one of them may hold a slot
			return errors.Join(cause, stuck)
		}
	}
	return cause
}

// oldSlots returns the paths of NAME-1 to NAME-keep, but not those that another
// program pins. If it pins them all, the next number stands in.
func (f File) oldSlots(keep int) (paths []string) {
	for n := 1; n <= keep || len(paths) == 0; n++ {
		if path := locate(filepath.Dir(f.path), rotatedName(f.slot, n)); !durable.IsPinned(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// rotate plans for f to become NAME-1, and for older ones to move up as far as
// the first free number. If there is none, the oldest that can be spared is
// dropped. But if it is damaged, or newer than ours, the slot being saved, it is
// kept as a backup.
func (f File) rotate(m *moves, ours state.Meta, keep int) error {
	paths := f.oldSlots(keep)
	path, keep := func(n int) string { return paths[n-1] }, len(paths)
	last := 1
	for last < keep && exists(path(last)) {
		last++
	}
	if exists(path(last)) {
		games := []lineage.Lineage{lineage.Of(ours), lineageAt(f.path)}
		for n := 1; n <= keep; n++ {
			games = append(games, lineageAt(path(n)))
		}
		last = max(spareOf(games)-1, 1)
	}
	switch oldest, err := At(path(last)).Meta(); {
	case errors.Is(err, fs.ErrNotExist):
	case err == nil && checkNewer(oldest, ours) == nil:
		m.add(path(last), m.temp("dropped"))
	default:
		m.add(path(last), backupPath(path(last)))
	}
	for n := last; n > 1; n-- {
		m.add(path(n-1), path(n))
	}
	return m.addCopy(f.path, path(1))
}

// lineageAt returns the lineage of a slot's file. One that cannot be read is the best at nothing.
func lineageAt(path string) lineage.Lineage {
	meta, err := At(path).Meta()
	if err != nil {
		return lineage.Lineage{Panics: math.MaxUint64}
	}
	return lineage.Of(meta)
}

// spareOf picks the game to drop from a list that runs from new to old. It is the
// oldest in which no move was made, or else the oldest. But it is never the one with the
// most play: of all, of those with the fewest panics, or of those from before play was counted.
func spareOf(games []lineage.Lineage) int {
	furthest, soundest, longest := 0, 0, 0
	for n, game := range games {
		if game.Compare(games[furthest]) > 0 {
			furthest = n
		}
		if best := games[soundest]; cmp.Or(cmp.Compare(best.Panics, game.Panics), game.Compare(best)) > 0 {
			soundest = n
		}
		if game.Uncounted > 0 && game.Time > games[longest].Time {
			longest = n
		}
	}
	oldest := 0
	for n := len(games) - 1; n >= 2; n-- { // the first two are the new slot and the one that it replaces
		switch game := games[n]; {
		case n == furthest || n == soundest || n == longest:
		case game.Play == 0 && game.Uncounted == 0 && game.Panics == 0:
			return n
		case oldest == 0:
			oldest = n
		}
	}
	return oldest
}

// backupPath returns the first of PATH.1.bak, PATH.2.bak and so on that is free.
func backupPath(path string) string {
	for n := 1; ; n++ {
		if backup := fmt.Sprintf("%s.%d%s", path, n, backupExtension); !exists(backup) {
			return backup
		}
	}
}
