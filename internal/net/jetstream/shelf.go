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
	file, err := os.Open(path)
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

// restore makes the folder's saves those of a catalog. A sound file that
// somebody changed or added here stays, unless the cluster's has changed too:
// then it becomes a backup.
func (s *shelf) restore(ctx context.Context, c catalog) error {
	local, err := s.digests()
	if err != nil {
		return err
	}
	matched := s.folder.tie.Saves
	for file, digest := range local {
		if digest == c[file].Digest {
			continue
		}
		if digest == matched[file] {
			if _, kept := c[file]; !kept {
				err = errors.Join(err, os.Remove(s.path(file)))
			}
			continue
		}
		if _, unsound := slotfile.At(s.path(file)).Read(); unsound == nil && c[file].Digest == matched[file] {
			local[file] = c[file].Digest
			continue
		}
		backup, failure := slotfile.At(s.path(file)).Discard()
		err = errors.Join(err, failure)
		s.logger.Warn("a save in the folder is not the cluster's, and was set aside", "backup", backup)
	}
	matched = maps.Clone(matched)
	maps.DeleteFunc(matched, func(file, _ string) bool { return c[file] == object{} })
	for file, o := range c {
		if err == nil && local[file] != o.Digest {
			err = s.download(ctx, file, o)
		}
		if err == nil {
			matched[file] = o.Digest
		}
	}
	return errors.Join(err, s.noteMatched(matched))
}

// takeBack restores the files that have changed since they had the given digests.
func (s *shelf) takeBack(ctx context.Context, before map[string]string, c catalog) error {
	changed, err := s.digests()
	if err != nil {
		return err
	}
	maps.DeleteFunc(changed, func(file, digest string) bool { return before[file] == digest })
	maps.Copy(s.folder.tie.Saves, changed) // so that they do not count as somebody's own
	return s.restore(ctx, c)
}

func (s *shelf) noteMatched(digests map[string]string) error {
	if maps.Equal(digests, s.folder.tie.Saves) {
		return nil
	}
	s.folder.tie.Saves = digests
	return s.folder.writeTie()
}

func (s *shelf) download(ctx context.Context, file string, o object) error {
	delete(s.seen, s.path(file))
	err := replaceFile(s.path(file), func(w io.Writer) error { return s.space.copyObject(ctx, w, o) })
	if err != nil {
		return fmt.Errorf("copy %s from the cluster: %w", file, err)
	}
	return nil
}

// restorePatiently is restore that outlasts an election.
func (s *shelf) restorePatiently(ctx context.Context, c catalog) error {
	return persist(ctx, func(context.Context) error {
		err := s.restore(ctx, c)
		if _, local := errors.AsType[*fs.PathError](err); local {
			return final{err}
		}
		return err
	})
}
