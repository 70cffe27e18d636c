package jetstream

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/reprise/reprise/internal/durable"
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
	// check is asked whether the stream is still the one that was read, before another writer's records are copied.
	check func(context.Context, mark) error

	surplus *surplus // set while the folder holds more than the stream, and so copies nothing
	mark    atomic.Pointer[mark]

	next     uint64 // the record to read; 0 if that is still to be found
	first    uint64 // where the stream's first session begins
	careful  bool   // the folder's newest log is damaged, and is copied from its start
	lostAt   uint64 // the record at which it last had to seek again
	hole     bool   // records are missing since the last commit, as when a server has lost the end of its file
	admitted bool   // the folder was found to be a copy of this stream
	joiner   joiner
	unsynced int
	catalog  record // the latest that was read
}

func newFollower(s *space, f *folder) *follower {
	follower := &follower{space: s, folder: f, mirror: logfile.NewMirror(f.sessionsDir()), begun: func() {}, check: func(context.Context, mark) error { return nil }}
	follower.mark.Store(new(mark))
	return follower
}

// latest returns how far the stream is known to have reached. Any goroutine may call it.
func (f *follower) latest() mark { return *f.mark.Load() }

// catchUp copies at least as far as a record, unless the folder has a surplus. To find
// that out, it asks only a replica that has the fence with the number fenced, or a later one.
func (f *follower) catchUp(ctx context.Context, to, fenced uint64) error {
	for {
		if err := f.seek(ctx, fenced); err != nil || f.surplus != nil || f.next > to {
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
		if err := f.seek(ctx, 0); err != nil || f.surplus != nil {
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
		if err := f.advance(ctx, r); err != nil {
			return 0, err
		}
		if err := f.apply(r); err != nil || f.next == 0 {
			return 0, err
		}
		size += len(r.data) + headerRoom
	}
	return size, context.Cause(ctx)
}

// advance moves the mark to a record that is about to be copied.
func (f *follower) advance(ctx context.Context, r record) error {
	last, next := f.latest(), mark{number: r.number, writer: r.header.Get(headerWriter)}
	if next.number > last.number && next.writer != last.writer {
		if err := f.check(ctx, last); err != nil {
			return err
		}
	}
	if next.number >= last.number {
		f.mark.Store(&next)
	}
	return nil
}

// seekAgain gives up the place in the stream, but not twice at one record.
func (f *follower) seekAgain(r record) error {
	if f.lostAt == r.number {
		return f.incomplete(r)
	}
	f.next, f.lostAt = 0, r.number
	return nil
}

func (f *follower) incomplete(r record) error {
	return fmt.Errorf("%w: messages before number %d were removed from the stream %s: leave retention to the game's nodes\n%s", state.ErrDamaged, r.number, f.space.streamName(), restoreAdvice)
}

func (f *follower) apply(r record) error {
	f.hole, f.next = f.hole || r.number != f.next, r.number+1
	if r.kind == kindSaves {
		f.catalog = r
	}
	if r.kind != kindStart && r.kind != kindMore || r.number < f.first {
		return nil
	}
	c, whole, err := f.joiner.add(r)
	if !whole {
		return err
	}
	if !f.admitted { // the stream was empty when this began
		return f.seekAgain(r)
	}
	if c.Offset == 0 && logfile.IsSessionName(c.Session) {
		if err := f.folder.acknowledge(c.Session, false); err != nil {
			return err
		}
	}
	if err = f.mirror.Write(c); errors.Is(err, logfile.ErrGap) && !f.careful {
		f.next, f.careful = 0, true
		return nil
	} else if errors.Is(err, logfile.ErrGap) {
		return f.incomplete(r)
	} else if err != nil {
		return err
	}
	if f.hole = false; c.Offset == 0 {
		f.begun()
	}
	if f.unsynced += len(c.Data); f.unsynced >= syncBytes {
		f.unsynced = 0
		if file, err := durable.OpenFileWithin(0, f.folder.logPath(c.Session), os.O_WRONLY); err == nil {
			_ = file.Sync() // the mirror syncs again, and reports a failure
			file.Close()
		}
	}
	return nil
}
