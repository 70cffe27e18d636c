package jetstream

import (
	"context"
	"errors"
	"slices"
	"sort"

	js "github.com/nats-io/nats.go/jetstream"
)

// seek finds the first record that the folder may lack, if that is not known, or else its surplus.
func (f *follower) seek(ctx context.Context, fenced uint64) error {
	if f.next != 0 {
		return nil
	}
	stream, err := fetch(ctx, func(ctx context.Context) (js.StreamState, error) {
		stream, err := f.space.state(ctx)
		if err == nil && stream.LastSeq < fenced {
			err = errors.New("the stream's leader was replaced")
		}
		return stream, err
	})
	if err != nil {
		return err
	}
	sessions := sessionsIn(stream)
	if f.surplus, err = f.folder.compare(ctx, f.space, sessions, fenced); err != nil || f.surplus != nil {
		return err
	}
	if stream.Msgs > 0 && stream.LastSeq > f.latest().number {
		f.mark.Store(&mark{number: stream.LastSeq})
	}
	if f.admitted, f.joiner = len(sessions) > 0, (joiner{}); !f.admitted {
		f.next = max(stream.FirstSeq, 1)
		return nil
	}
	f.next, err = f.admit(ctx, stream, sessions)
	return err
}

// admit ties a folder to a stream that is at least as far, and returns the record to read.
func (f *follower) admit(ctx context.Context, stream js.StreamState, sessions []string) (next uint64, err error) {
	local, err := f.folder.sessions()
	if err == nil {
		err = f.folder.bind(f.space, len(local) > 0)
	}
	if err != nil {
		return 0, err
	}
	if len(local) == 0 || !slices.Contains(sessions, local[len(local)-1]) {
		if f.first, err = f.space.startOf(ctx, sessions[0]); err != nil {
			return 0, err
		}
		return stream.FirstSeq, nil
	}
	newest := local[len(local)-1]
	if err := f.folder.acknowledge(newest, false); err != nil {
		return 0, err
	}
	if next, err = f.space.startOf(ctx, newest); err == nil && !f.careful {
		next, err = f.skipCopied(ctx, newest, next, stream.LastSeq)
	}
	if err != nil {
		return 0, err
	}
	return next, nil
}

// skipCopied returns where the last commit begins that the folder has of a
// session, so that a node that restarts does not read a long one again.
func (f *follower) skipCopied(ctx context.Context, session string, start, end uint64) (next uint64, failure error) {
	copied := f.folder.info(session).Bytes
	next = start
	sort.Search(int(end-start), func(i int) bool {
		r, err := f.space.find(ctx, start+uint64(i)+1, kindMore+"."+session)
		if failure = errors.Join(failure, err); r.number == 0 {
			return true
		}
		p, err := r.piece()
		if err != nil || p.offset >= copied {
			return true
		}
		next = max(next, r.number-uint64(p.index))
		return false
	})
	return next, failure
}
