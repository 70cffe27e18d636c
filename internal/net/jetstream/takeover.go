package jetstream

import (
	"context"
	"errors"
	"maps"
)

// takeOver fences the stream, and makes the folder and the cluster equal: each gets what the other has more.
func (s *standby) takeOver(ctx context.Context, h *Host) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(h.alive, func() { cancel(context.Cause(h.alive)) })()

	if err := h.fence(ctx); err != nil {
		return err
	}
	if err := s.space.lookPatiently(ctx, s.follower.latest()); err != nil {
		return err
	}
	if err := errors.Join(s.follower.catchUp(ctx, h.writer.term, h.writer.term), s.follower.mirror.Close()); err != nil {
		return err
	}
	seq, err := s.folder.lastSeq()
	if err != nil {
		return err
	}
	c, err := s.inherit(ctx, h.writer.term, seq)
	if err != nil {
		return err
	}
	// The catalog goes first. Its seq tells other nodes how far the log must
	// reach, in case this one dies halfway through its upload.
	more := s.follower.surplus
	h.writer.seq.Store(seq)
	if err := h.saves.begin(c, more != nil); err != nil {
		return err
	}
	if more != nil {
		if err := h.upload(more); err != nil {
			return err
		}
		s.options.Logger.Warn("restored the cluster from this folder", "seq", seq)
	}
	return h.begin()
}

// inherit brings the folder's saves up to the cluster's, and returns the catalog
// to go on from. It refuses if that shows more of the game than the folder's log,
// which ends at seq, and its saves now hold.
func (s *standby) inherit(ctx context.Context, term, seq uint64) (catalog, error) {
	c, err := s.space.lastCatalog(ctx, term)
	if err != nil {
		return c, err
	}
	more := s.follower.surplus
	if err := s.folder.bind(s.space, c.files == nil || more != nil && more.session != ""); err != nil {
		return c, err
	}
	if more == nil && s.follower.hole && !s.folder.hostedLast() {
		return c, s.space.behind("the stream %s has lost its last messages", s.space.streamName())
	}
	if c.seq > seq {
		return c, s.space.behind("the game has reached seq %d, but the cluster's log ends earlier", c.seq)
	}
	stored, err := fetch(ctx, s.space.stored)
	if err != nil {
		return c, err
	}
	local, err := s.shelf.digests()
	if err != nil {
		return c, err
	}
	if c.files == nil && !s.follower.admitted && seq == 0 && len(local) == 0 {
		state, err := fetch(ctx, s.space.extent)
		if err == nil && (len(stored) > 0 || state.FirstSeq > 1) {
			err = s.space.behind("a game has run in the namespace %q, but its log is gone", s.space.subjects)
		}
		return c, err
	}

	tie := s.folder.read()
	if c.isBefore(tie) { // the folder's saves stand, and only what it has mislaid is fetched
		mislaid := maps.Clone(c.files)
		maps.DeleteFunc(mislaid, func(file string, o object) bool {
			return local[file] != "" || tie.Saves[file] == "" || !s.space.holds(stored, o)
		})
		c.seq = tie.Seq
		return c, patiently(ctx, func() error { return s.shelf.download(ctx, mislaid) })
	}
	for file, o := range c.files {
		if local[file] != o.Digest && !s.space.holds(stored, o) {
			return c, s.space.behind("the object store %s has lost %s", s.space.objectsName(), file)
		}
	}
	return c, patiently(ctx, func() error { return s.shelf.restore(ctx, c) })
}
