package report

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// source is what a report is made of, and all that is known of the secrets in it.
type source struct {
	shelf     shelf.Shelf
	sessions  []string // oldest first
	others    []string // the sessions on the shelf that do not go in
	slotFiles []string
	marks     secret.Marks
	headless  []string // those of sessions whose header, and so whose marks, cannot be read

	saves   string // the folder that has slotFiles
	release func()
	live    map[string]*shelf.Session // they stay open, so that each pass ends at the same step
}

// openSource gathers the marks of secrets: from every log on the shelf, whether it goes
// in or not, since a later build may have marked what an earlier one has logged.
func openSource(from shelf.Shelf, sessions []string, game *lifecycle.Game) (_ *source, err error) {
	src := &source{shelf: from, sessions: sessions, release: func() {}, live: map[string]*shelf.Session{}}
	defer func() {
		if err != nil {
			src.close()
		}
	}()
	all, err := from.Sessions()
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(all, sessions)))) {
		included := slices.Contains(sessions, name)
		if !included {
			src.others = append(src.others, name)
		}
		if err := src.readLogMarks(name, included); err != nil {
			return nil, err
		}
	}
	if err := src.readSlotMarks(); err != nil {
		return nil, err
	}
	if game != nil {
		machine.AddMarks(&src.marks, machine.WithApplication(game))
	}
	return src, nil
}

func (src *source) close() {
	for _, log := range src.live {
		log.File.Close()
	}
	src.release()
}

// withLog calls use with as much of a log as opens, and says whether that is all.
func (src *source) withLog(name string, use func(log *shelf.Session, whole bool) error) error {
	if log := src.live[name]; log != nil {
		return use(log, true)
	}
	log, err := src.shelf.Open(name)
	whole := err == nil
	if errors.Is(err, state.ErrDamaged) {
		if intact, _, failed := logfile.Salvage(src.shelf.Path(name)); failed == nil {
			log, err = &shelf.Session{Reader: intact, File: intact, Shelf: src.shelf, Name: name}, nil
		}
	}
	if err != nil {
		return err
	}
	if log.Reader.Info().Live {
		src.live[name] = log
	} else {
		defer log.File.Close()
	}
	return use(log, whole)
}

// readLogMarks reads a log's own marks, and those of its guests. It fails if that would take a newer build.
func (src *source) readLogMarks(name string, included bool) error {
	var texts []string
	intact := false
	err := src.withLog(name, func(log *shelf.Session, whole bool) error {
		texts, intact = marksIn(log.Reader, included), whole
		return nil
	})
	switch {
	case err == nil && intact:
	case err == nil, errors.Is(err, state.ErrDamaged):
		header, err := logfile.ReadHeader(src.shelf.Path(name))
		if texts = append(texts, header.Secrets); err != nil && included {
			src.headless = append(src.headless, name)
		}
	case included:
		return err
	case !errors.Is(err, fs.ErrNotExist): // which a running game has pruned
		return fmt.Errorf("%w\nthat log may mark secrets that the others hold: make the report with the build that wrote it, or move it out of the folder", err)
	}
	for _, text := range texts {
		if err := src.marks.Read(text); err != nil {
			return fmt.Errorf("session %s: %w, so no report of it would be safe", name, err)
		}
	}
	return nil
}

// marksIn returns the marks that a log starts with, and if asked, those of the guests that join later.
func marksIn(log *logfile.Reader, withJoinings bool) []string {
	texts, keyframes := []string{log.Header().Secrets}, log.Keyframes()
	if first, err := log.Keyframe(keyframes[0].Seq); err == nil {
		texts = append(texts, machine.KeyframeMarks(first)...)
	}
	if !withJoinings {
		return texts
	}
	var from uint64
	if last, err := log.Keyframe(keyframes[len(keyframes)-1].Seq); err == nil && !machine.MayHaveHadGuestMarks(last) {
		from = last.Seq + 1
	}
	for step, err := range log.Steps(from) {
		if err != nil {
			break // what follows is not searched either
		}
		if text := machine.JoiningMarks(step.Input()); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// dropHeadless takes out the logs that may have had the only marks, and says what a report then lacks.
func (src *source) dropHeadless() (*shelf.LeftOut, error) {
	if src.headless == nil {
		return nil, nil
	}
	const why = "its header, which would say where the game's secrets lie, is damaged: the game's own program can include it, with `GAME report`"
	if src.sessions = slices.DeleteFunc(src.sessions, func(name string) bool { return slices.Contains(src.headless, name) }); len(src.sessions) == 0 {
		return nil, fmt.Errorf("%s: %w: %s", src.shelf.Path(src.headless[0]), state.ErrDamaged, why)
	}
	out := &shelf.LeftOut{Marked: []string{}, Copies: []string{}}
	for _, name := range src.headless {
		out.Unread = append(out.Unread, fmt.Sprintf("the log %s%s (%s)", name, layout.LogExt, why))
	}
	return out, nil
}

func (src *source) readSlotMarks() (err error) {
	if src.slotFiles, err = src.shelf.SlotFiles(); len(src.slotFiles) == 0 {
		return err
	}
	dir, release, err := shelf.Saves(src.shelf)
	if err != nil {
		return err
	}
	src.saves, src.release = filepath.Join(dir, layout.SavesDir), release
	for _, file := range src.slotFiles {
		if err := src.marks.Read(src.slot(file).Shapes()[machine.SlotMarks]); err != nil {
			return fmt.Errorf("the slot %s: %w, so no report of it would be safe", file, err)
		}
	}
	return nil
}

func (src *source) slot(file string) slotfile.File {
	return slotfile.At(filepath.Join(src.saves, file))
}
