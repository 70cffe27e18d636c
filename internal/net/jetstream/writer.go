package jetstream

import (
	"context"
	"errors"
	"fmt"
	"sync"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise/internal/logfile"
)

const (
	maxPiece = 512 << 10
	// headerRoom is what a message leaves of the server's payload limit for its headers.
	headerRoom = 1024
)

// writer is the only one that can append to the stream, until another is made.
type writer struct {
	space     *space
	id        string
	term      uint64 // the number of its first record
	pieceSize int

	mu   sync.Mutex
	last uint64
	err  error // once set, last is in doubt, and nothing more is written
}

var errLapsed = errors.New("the lease lapsed during the takeover")

// fence makes a writer, and thereby stops every earlier one. It asks entitled
// after it has seen the stream's end: whoever gets the lease later than that
// writes later too, so a node that was frozen here cannot fence its successor.
func fence(ctx context.Context, s *space, id string, entitled func() bool) (*writer, error) {
	w := &writer{space: s, id: id, pieceSize: min(maxPiece, int(s.api.Conn().MaxPayload())-headerRoom)}
	err := persist(ctx, func(ctx context.Context) error {
		state, err := s.state(ctx)
		if err != nil {
			return err
		}
		if !entitled() {
			return final{errLapsed}
		}
		w.last, w.term = state.LastSeq, state.LastSeq+1
		return w.try(ctx, &natsgo.Msg{Subject: s.subject(kindFence), Header: natsgo.Header{}})
	})
	w.last = w.term
	return w, err
}

func (w *writer) try(ctx context.Context, msg *natsgo.Msg) error {
	msg.Header.Set(headerWriter, w.id)
	_, err := w.space.api.PublishMsg(ctx, msg, js.WithExpectLastSequence(w.last), js.WithRetryAttempts(0))
	return err
}

// write appends records with none between them, and returns once most replicas have them.
func (w *writer) write(ctx context.Context, msgs ...*natsgo.Msg) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, msg := range msgs {
		if w.err != nil {
			break
		}
		w.err = persist(ctx, func(ctx context.Context) error {
			err := w.try(ctx, msg)
			if isConflict(err) {
				return w.judge(ctx, err)
			}
			return err
		})
		w.last++
	}
	return w.err
}

// judge looks at who has taken the next number. If this writer has, an earlier
// try has landed, and only its acknowledgement was lost.
func (w *writer) judge(ctx context.Context, conflict error) error {
	next, err := w.space.stream.GetMsg(ctx, w.last+1, js.WithGetMsgSubject(w.space.subject(">")))
	switch {
	case err != nil:
		return conflict // it is still on its way to the replica that answered
	case next.Sequence != w.last+1 || next.Header.Get(headerWriter) != w.id:
		return final{ErrDeposed}
	}
	return nil
}

func (w *writer) commit(ctx context.Context, c logfile.Commit) error {
	kind := kindMore
	if c.Offset == 0 {
		kind = kindStart
	}
	pieces := make([]*natsgo.Msg, (len(c.Data)+w.pieceSize-1)/w.pieceSize)
	for i := range pieces {
		pieces[i] = &natsgo.Msg{
			Subject: w.space.subject(kind + "." + c.Session),
			Header:  natsgo.Header{headerPiece: {piece{c.Offset, c.Seq, i, len(pieces)}.String()}},
			Data:    c.Data[i*w.pieceSize : min((i+1)*w.pieceSize, len(c.Data))],
		}
	}
	return w.write(ctx, pieces...)
}

var errTooLong = errors.New("the list of saves is too long for the cluster")

// note appends a record that is no part of a log.
func (w *writer) note(ctx context.Context, kind string, data []byte) error {
	if len(data) > w.pieceSize {
		return fmt.Errorf("%w: it takes %d KiB, and the limit is %d KiB; delete some slots", errTooLong, len(data)>>10, w.pieceSize>>10)
	}
	return w.write(ctx, &natsgo.Msg{Subject: w.space.subject(kind), Header: natsgo.Header{}, Data: data})
}
