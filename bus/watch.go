package bus

import (
	"context"
	"iter"
)

// Watcher follows the answers to queries. A node and a Go client are watchers.
type Watcher interface {
	// Watch yields a query's answer at once, and again whenever it has changed. Seq is that of the last
	// message before the answer, and a refusal by the game is a Reply like any other. An error is the last
	// thing that it yields. It ends with none when the game has quit.
	Watch(ctx context.Context, query Message) iter.Seq2[Reply, error]
}

// Watched is a query's answer as of a seq.
type Watched[A any] struct {
	Seq    uint64
	Answer A
}

// Watch yields the answer at once, and again after each change, once that is on disk. Changes
// may be merged, but the last is never left out. It ends when the game has quit.
//
// While the game refuses the query, it yields that refusal with its Seq, and goes on. Any other error ends it.
func (q Query[Q, A]) Watch(ctx context.Context, w Watcher, question Q) iter.Seq2[Watched[A], error] {
	return func(yield func(Watched[A], error) bool) {
		m, err := encoded(&q.handle, w, question)
		if err != nil {
			yield(Watched[A]{}, err)
			return
		}
		for reply, err := range w.Watch(ctx, m) {
			watched := Watched[A]{Seq: reply.Seq}
			refused := reply.Err != nil
			if refused {
				err = reply.Err
			} else if err == nil {
				watched.Answer, err = decode[A](&q.handle, w, reply.Data)
			}
			if !yield(watched, err) || err != nil && !refused {
				return
			}
		}
	}
}
