package jetstream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	js "github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/state"
)

const (
	// transferTimeout bounds the way of one save file to the object store.
	transferTimeout = time.Minute
	// maxChunk is the most that one message carries of it.
	maxChunk = 128 << 10
)

// Saves is the host's store of slots, for a machine.Store. It is that of the
// data folder, except that a change returns only once the cluster has it too.
type Saves struct {
	host  *Host
	shelf *shelf

	mu      sync.Mutex
	catalog catalog
	objects int  // how many names this host has used
	failed  bool // the folder has a change that the cluster did not take
}

// Read returns a slot.
func (s *Saves) Read(slot string) (read *state.Slot, err error) {
	err = s.use(func() (err error) { read, err = s.shelf.store.Read(slot); return err })
	return read, err
}

// Meta describes a slot.
func (s *Saves) Meta(slot string) (meta state.Meta, err error) {
	err = s.use(func() (err error) { meta, err = s.shelf.store.Meta(slot); return err })
	return meta, err
}

// List describes every slot.
func (s *Saves) List() (metas []state.Meta, err error) {
	err = s.use(func() (err error) { metas, err = s.shelf.store.List(); return err })
	return metas, err
}

// ReadProfile returns the records that belong to no slot.
func (s *Saves) ReadProfile() (records []state.Record, err error) {
	err = s.use(func() (err error) { records, err = s.shelf.store.ReadProfile(); return err })
	return records, err
}

// Write saves a slot, and keeps that many older ones.
func (s *Saves) Write(slot *state.Slot, keep int) error {
	return s.change(s.shelf.store.Path(slot.Meta.Slot), func() error { return s.shelf.store.Write(slot, keep) })
}

// WriteProfile replaces the profile.
func (s *Saves) WriteProfile(records []state.Record) error {
	return s.change(slotfile.Folder(s.shelf.folder.dir).Profile().Path(), func() error { return s.shelf.store.WriteProfile(records) })
}

// Delete removes a slot.
func (s *Saves) Delete(slot string) error {
	return s.change(s.shelf.store.Path(slot), func() error { return s.shelf.store.Delete(slot) })
}

// use first takes back a change that failed.
func (s *Saves) use(do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed {
		if err := s.shelf.restore(s.host.alive, s.catalog); err != nil {
			return err
		}
		s.failed = false
	}
	return do()
}

func (s *Saves) change(path string, do func() error) error {
	return s.use(func() error {
		if err := s.host.lease.await(s.host.alive); err != nil {
			return err
		}
		before, err := s.shelf.digests()
		if err != nil {
			return err
		}
		delete(s.shelf.seen, path) // a file's time is too coarse to show a change
		if err := do(); err != nil {
			return err
		}
		if err = s.shelf.noteSpare(before); err == nil {
			err = s.publish(false)
		}
		s.failed = err != nil
		return err
	})
}

// begin goes on from a catalog, and uploads what only the folder has.
func (s *Saves) begin(inherited catalog, restoring bool) error {
	if s.catalog = inherited; s.catalog.files == nil {
		s.catalog.files = map[string]object{}
	}
	if restoring {
		s.catalog.missedAfter, s.catalog.missedBefore = inherited.seq, s.host.writer.seq.Load()
	}
	return s.publish(restoring)
}

// publish uploads the files that the store lacks, and then the catalog if that has changed, or always.
func (s *Saves) publish(always bool) error {
	space, alive := s.shelf.space, s.host.alive
	local, err := s.shelf.digests()
	if err != nil {
		return err
	}
	stored, err := fetch(alive, space.stored)
	if err != nil {
		return fmt.Errorf("copy the saves to the cluster: %w", err)
	}
	next, reusable := catalog{map[string]object{}, s.catalog.edition}, map[string]object{}
	var subjects []string
	for _, o := range s.catalog.files {
		if space.holds(stored, o) {
			chunks, meta := space.subjectsOf(o)
			reusable[o.Digest], subjects = o, append(subjects, chunks, meta)
		}
	}
	for file, digest := range local {
		o, ok := reusable[digest]
		if !ok {
			if o, err = s.upload(file); err != nil {
				return fmt.Errorf("copy %s to the cluster: %w", file, err)
			}
			o.Digest = digest
		}
		next.files[file] = o
	}
	if always || !maps.Equal(next.files, s.catalog.files) {
		next.seq = s.host.writer.seq.Load()
		if err := s.host.write(func() error { return s.host.writer.list(alive, next) }); err != nil {
			return err
		}
	}
	s.catalog = next
	s.host.chores.Go(func() { space.discard(alive, space.unneeded(subjects, next)) })
	if err := s.shelf.noteMatched(next); err != nil {
		s.shelf.logger.Warn("could not note which saves the cluster has", "error", err)
	}
	return nil
}

func (s *Saves) upload(file string) (o object, err error) {
	err = persist(s.host.alive, func(context.Context) error {
		content, err := durable.Open(s.shelf.path(file))
		if err != nil {
			return final{err}
		}
		defer content.Close()
		info, err := content.Stat()
		if err != nil {
			return final{err}
		}
		// A try that a server's death has cut short ends soon, and a large one has time.
		ctx, cancel := context.WithTimeout(s.host.alive, min(requestTimeout*time.Duration(1+info.Size()>>20), transferTimeout))
		defer cancel()
		s.objects++
		stored, err := s.shelf.space.objects.Put(ctx, js.ObjectMeta{
			Name: fmt.Sprintf("%s-%d", s.host.writer.id, s.objects),
			Opts: &js.ObjectMetaOptions{ChunkSize: uint32(min(maxChunk, s.shelf.space.pieceSize()))},
		}, content)
		if err == nil {
			o = object{Name: stored.Name, Chunks: stored.NUID}
		}
		return err
	})
	return o, err
}

// sweep removes what earlier hosts left in the store, whole or in part, and no
// catalog names. They are fenced, so no later one will. The write after the look
// proves that there was no later host, whose uploads would have looked the same.
func (s *Saves) sweep() {
	space, alive := s.shelf.space, s.host.alive
	s.mu.Lock() // so that this host has no upload under way
	looking, cancel := context.WithTimeout(alive, requestTimeout)
	defer cancel()
	stored, _ := space.stored(looking) // the next host tries again
	subjects := space.unneeded(slices.Collect(maps.Keys(stored)), s.catalog)
	s.mu.Unlock()
	if len(subjects) > 0 && s.host.write(func() error { return s.host.writer.prove(alive) }) == nil {
		space.discard(alive, subjects)
	}
}
