package jetstream

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/savestore"
)

// shelf is the save files of a data folder.
type shelf struct {
	space  *space
	folder *folder
	store  *savestore.Store
	logger *slog.Logger
	seen   map[string]sighting
}

// sighting spares hashing a file that has not changed.
type sighting struct {
	info   fs.FileInfo
	digest string
}

func newShelf(s *space, f *folder, logger *slog.Logger) *shelf {
	return &shelf{space: s, folder: f, store: savestore.New(f.dir), logger: logger, seen: map[string]sighting{}}
}

func (s *shelf) path(file string) string {
	return filepath.Join(s.folder.dir, filepath.FromSlash(file))
}

// digests returns the digest of each file that is there.
func (s *shelf) digests() (map[string]string, error) {
	data := slotfile.Folder(s.folder.dir)
	files, err := data.Files()
	if err != nil {
		return nil, err
	}
	digests, seen := map[string]string{}, map[string]sighting{}
	for _, f := range append(files, data.Profile()) {
		sight, err := s.look(f.Path())
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		file, _ := filepath.Rel(s.folder.dir, f.Path())
		digests[filepath.ToSlash(file)], seen[f.Path()] = sight.digest, sight
	}
	s.seen = seen
	return digests, nil
}

func (s *shelf) look(path string) (sighting, error) {
	file, err := durable.Open(path)
	if err != nil {
		return sighting{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return sighting{}, err
	}
	if old, ok := s.seen[path]; ok && os.SameFile(old.info, info) && old.info.Size() == info.Size() && old.info.ModTime().Equal(info.ModTime()) {
		return old, nil
	}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return sighting{info, fmt.Sprintf("%x", hash.Sum(nil))}, err
}

// restore makes the folder's saves those of a catalog, unless it has had a later
// one. A sound file that somebody changed or added here stays, unless the
// cluster's has changed too: then it becomes a backup.
func (s *shelf) restore(ctx context.Context, c catalog) error {
	t := s.folder.read()
	if c.isBefore(t) {
		return nil
	}
	local, err := s.digests()
	if err != nil {
		return err
	}
	matched := maps.Clone(t.Saves)
	if c.mayHaveMissed(t) {
		clear(matched)
	}
	wanted := maps.Clone(c.files)
	for file, digest := range local {
		o, kept := c.files[file]
		switch {
		case digest == o.Digest:
			delete(wanted, file)
			matched[file] = digest
		case digest == matched[file] || digest == t.Spare[file]:
			if matched[file] = digest; !kept {
				err = errors.Join(err, durable.Remove(s.path(file)))
			}
		case o.Digest == matched[file] && s.isSound(file):
			delete(wanted, file)
		default:
			backup, failure := slotfile.At(s.path(file)).Discard()
			err = errors.Join(err, failure)
			s.logger.Warn("a save in the folder is not the cluster's, and was set aside", "backup", backup)
		}
	}
	if err == nil && len(wanted) > 0 {
		if err = s.folder.note(func(t *tie) { t.Saves, t.Spare = matched, digestsOf(wanted) }); err == nil {
			err = s.download(ctx, wanted)
		}
	}
	if err != nil {
		return err
	}
	return s.noteMatched(c)
}

func (s *shelf) isSound(file string) bool {
	_, err := slotfile.At(s.path(file)).Read()
	return err == nil
}

func digestsOf(files map[string]object) map[string]string {
	digests := map[string]string{}
	for file, o := range files {
		digests[file] = o.Digest
	}
	return digests
}

func (s *shelf) noteMatched(c catalog) error {
	return s.folder.note(func(t *tie) { t.Saves, t.Seq, t.Spare = digestsOf(c.files), c.seq, nil })
}

// noteSpare notes the files that the game has changed since they had the given
// digests. One that somebody put there, and the game has only moved, is not spare.
func (s *shelf) noteSpare(before map[string]string) error {
	changed, err := s.digests()
	if err != nil {
		return err
	}
	matched, foreign := s.folder.read().Saves, map[string]bool{}
	for file, digest := range before {
		foreign[digest] = foreign[digest] || digest != matched[file]
	}
	maps.DeleteFunc(changed, func(file, digest string) bool { return digest == before[file] || foreign[digest] })
	return s.folder.note(func(t *tie) { t.Spare = changed })
}

func (s *shelf) download(ctx context.Context, files map[string]object) error {
	for file, o := range files {
		delete(s.seen, s.path(file))
		if err := replaceFile(s.path(file), func(w io.Writer) error { return s.space.copyObject(ctx, w, o) }); err != nil {
			return fmt.Errorf("copy %s from the cluster: %w", file, err)
		}
	}
	return nil
}
