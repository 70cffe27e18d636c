package replay

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"
)

const (
	// followEvery is how often [Log.Follow] looks for more.
	followEvery = 50 * time.Millisecond
	// rolloverWait is how long it waits for the file that a sealed log names as its next.
	rolloverWait = 5 * time.Second
)

// Follow is [Log.Messages] for a game that is running: it waits for more, and
// goes on through rollovers. It ends with ctx, at f.To, or when the game's
// process does. It calls idle before each wait.
func (l *Log) Follow(ctx context.Context, f Filter, idle func()) iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		session, err := logOf(l.kept().Shelf.Open(l.kept().Name))
		for rest := f; session != nil; session, err = session.await(ctx, idle) {
			last := session.Info().LastSeq
			if !forward(session.Messages(ctx, rest), yield) || f.To != 0 && f.To <= last {
				session.Close()
				return
			}
			rest.From, rest.Parents = max(rest.From, last+1), false
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// forward passes a sequence on, and reports whether it ended well.
func forward[T any](from iter.Seq2[T, error], yield func(T, error) bool) bool {
	for item, err := range from {
		if !yield(item, err) || err != nil {
			return false
		}
	}
	return true
}

// await returns the log once it has grown. If it never will, await closes it,
// and returns the session that it rolled over into, or nil.
func (l *Log) await(ctx context.Context, idle func()) (*Log, error) {
	grew, err := l.Refresh()
	for !grew && err == nil && l.Info().Live {
		if err = pause(ctx, idle); err == nil {
			grew, err = l.Refresh()
		}
	}
	if grew && err == nil {
		return l, nil
	}
	defer l.Close()
	for waited := time.Duration(0); err == nil && l.Info().Next > l.kept().Name && waited < rolloverWait; waited += followEvery {
		if next, err := l.Session(l.Info().Next); !errors.Is(err, fs.ErrNotExist) {
			return next, err
		}
		err = pause(ctx, idle)
	}
	return nil, err
}

func pause(ctx context.Context, idle func()) error {
	idle()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(followEvery):
		return nil
	}
}
