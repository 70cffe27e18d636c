package jetstream

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sort"

	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/state"
)

// syncBytes is how much is copied between two syncs, so that a takeover has little left to sync.
const syncBytes = 8 << 20

// follower copies the stream into a folder.
type follower struct {
	space  *space
	folder *folder
	mirror *logfile.Mirror
	begun  func() // hears that a session has begun

	next     uint64 // the record to read; 0 if that is still to be found
	careful  bool   // the folder's newest log is damaged, and is copied from its start
	lostAt   uint64 // the record at which it last had to seek again
	admitted bool   // the folder was found to be a copy of this stream
	joiner   joiner
	unsynced int
	catalog  record // the latest that was read
}

func newFollower(s *space, f *folder) *follower {
	return &follower{space: s, folder: f, mirror: logfile.NewMirror(f.sessionsDir()), begun: func() {}}
}

// catchUp copies at least as far as a record.
func (f *follower) catchUp(ctx context.Context, to uint64) error {
	for {
		if err := f.seek(ctx); err != nil || f.next > to {
			return err
		}
		records, err := f.space.readSome(ctx, f.next)
		if err == nil {
			_, err = f.copy(ctx, records)
		}
		if err != nil {
			return err
		}
	}
}

// drain copies until it is about at the stream's end.
func (f *follower) drain(ctx context.Context) error {
	for {
		if err := f.seek(ctx); err != nil {
			return err
		}
		records, err := fetch(ctx, func(ctx context.Context) ([]record, error) { return f.space.read(ctx, f.next) })
		if err != nil {
			return err
		}
		size, err := f.copy(ctx, records)
		if err != nil || f.next != 0 && len(records) < readRecords && size < readBytes {
			return err
		}
	}
}

// copy returns about how many bytes the records took.
func (f *follower) copy(ctx context.Context, records []record) (size int, err error) {
	for _, r := range records {
		if err := f.apply(r); err != nil || f.next == 0 {
			return 0, err
		}
		size += len(r.data) + headerRoom
	}
	return size, context.Cause(ctx)
}

// seekAgain gives up the place in the stream, but not twice at one record.
func (f *follower) seekAgain(r record) error {
	if f.lostAt == r.number {
		return fmt.Errorf("%w: messages before number %d were removed from the stream %s: leave retention to the game's nodes", state.ErrDamaged, r.number, f.space.streamName())
	}
	f.next, f.lostAt = 0, r.number
	return nil
}

func (f *follower) apply(r record) error {
	if r.number != f.next { // retention has overtaken this copy
		return f.seekAgain(r)
	}
	f.next++
	if r.kind == kindSaves {
		f.catalog = r
	}
	if r.kind != kindStart && r.kind != kindMore {
		return nil
	}
	c, whole, err := f.joiner.add(r)
	if !whole {
		return err
	}
	if !f.admitted { // the stream was empty when this began
		return f.seekAgain(r)
	}
	if err = f.mirror.Write(c); errors.Is(err, logfile.ErrGap) && !f.careful {
		f.next, f.careful = 0, true
		return nil
	} else if err != nil {
		return err
	}
	if c.Offset == 0 {
		f.begun()
	}
	if f.unsynced += len(c.Data); f.unsynced >= syncBytes {
		f.unsynced = 0
		if file, err := os.OpenFile(f.folder.logPath(c.Session), os.O_WRONLY, 0); err == nil {
			_ = file.Sync() // the mirror syncs again, and reports a failure
			file.Close()
		}
	}
	return nil
}

// seek finds the first record that the folder may lack, if that is not known.
func (f *follower) seek(ctx context.Context) error {
	if f.next != 0 {
		return nil
	}
	stream, err := fetch(ctx, f.space.state)
	if err != nil {
		return err
	}
	sessions := sessionsIn(stream)
	newest, err := f.folder.admit(f.space, sessions)
	if err != nil {
		return err
	}
	f.admitted, f.joiner = len(sessions) > 0, joiner{}
	if newest == "" {
		f.next = max(stream.FirstSeq, 1)
		return nil
	}
	next, err := f.space.startOf(ctx, newest)
	if err == nil && !f.careful {
		next, err = f.skipCopied(ctx, newest, next, stream.LastSeq)
	}
	if err == nil {
		f.next = next
	}
	return err
}

// skipCopied returns where the last commit begins that the folder has of a
// session, so that a node that restarts does not read a long one again.
func (f *follower) skipCopied(ctx context.Context, session string, start, end uint64) (next uint64, failure error) {
	log, err := logfile.Open(f.folder.logPath(session))
	if err != nil {
		return start, nil // the mirror mends it
	}
	defer log.Close()
	next = start
	sort.Search(int(end-start), func(i int) bool {
		r, err := f.space.find(ctx, start+uint64(i)+1, kindMore+"."+session)
		if failure = errors.Join(failure, err); r.number == 0 {
			return true
		}
		p, err := r.piece()
		if err != nil || p.offset >= log.Info().Bytes {
			return true
		}
		next = max(next, r.number-uint64(p.index))
		return false
	})
	return next, failure
}
