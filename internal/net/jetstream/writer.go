package jetstream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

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
	space *space
	id    string
	term  uint64 // the number of its first record

	mark atomic.Pointer[mark] // its last record
	seq  atomic.Uint64        // the log's last

	mu  sync.Mutex
	err error // once set, the mark is in doubt, and nothing more is written
}

// pieceSize is the most that one message carries, on the server that the node is connected to now.
func (s *space) pieceSize() int {
	return min(maxPiece, max(minPayload, int(s.api.Conn().MaxPayload()))-headerRoom)
}

var errLapsed = errors.New("the lease lapsed during the takeover")

// fence makes a writer, and thereby stops every earlier one. It asks entitled
// after it has seen the stream's end: whoever gets the lease later than that
// writes later too, so a node that was frozen here cannot fence its successor.
func fence(ctx context.Context, s *space, entitled func() bool) (*writer, error) {
	w := &writer{space: s, id: rand.Text()}
	err := persist(ctx, func(ctx context.Context) error {
		state, err := s.extent(ctx)
		if err != nil {
			return err
		}
		if !entitled() {
			return final{errLapsed}
		}
		w.term = state.LastSeq + 1
		return w.try(ctx, &natsgo.Msg{Subject: s.subject(kindFence), Header: natsgo.Header{}}, state.LastSeq)
	})
	w.mark.Store(&mark{number: w.term, writer: w.id})
	return w, err
}

func (w *writer) latest() mark { return *w.mark.Load() }

func (w *writer) try(ctx context.Context, msg *natsgo.Msg, after uint64) error {
	msg.Header.Set(headerWriter, w.id)
	_, err := w.space.api.PublishMsg(ctx, msg, js.WithExpectLastSequence(after), js.WithRetryAttempts(0))
	return err
}

// write appends records with none between them, and returns once most replicas have them.
func (w *writer) write(ctx context.Context, msgs ...*natsgo.Msg) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := 0; i < len(msgs) && w.err == nil; i++ {
		m := w.latest()
		w.err = persist(ctx, func(ctx context.Context) error {
			err := w.try(ctx, msgs[i], m.number)
			if isConflict(err) {
				return w.judge(ctx, m.number+1, err)
			}
			return err
		})
		if m.number++; i == 0 && strings.HasPrefix(msgs[i].Subject, w.space.subject(kindStart)) {
			m.start = m.number
		}
		if w.err == nil {
			w.mark.Store(&m)
		}
	}
	return w.err
}

// judge looks at who has taken a number. If this writer has, an earlier
// try has landed, and only its acknowledgement was lost.
func (w *writer) judge(ctx context.Context, number uint64, conflict error) error {
	next, err := w.space.stream.GetMsg(ctx, number, js.WithGetMsgSubject(w.space.subject(">")))
	switch {
	case err != nil:
		return conflict // it is still on its way to the replica that answered
	case next.Subject == w.space.subject(kindObjection):
		return w.space.forked(next.Data)
	case next.Sequence != number || next.Header.Get(headerWriter) != w.id:
		return final{ErrDeposed}
	}
	return nil
}

func (w *writer) commit(ctx context.Context, c logfile.Commit) error {
	kind := kindMore
	if c.Offset == 0 {
		kind = kindStart
	}
	size := w.space.pieceSize()
	pieces := make([]*natsgo.Msg, (len(c.Data)+size-1)/size)
	for i := range pieces {
		pieces[i] = &natsgo.Msg{
			Subject: w.space.subject(kind + "." + c.Session),
			Header:  natsgo.Header{headerPiece: {piece{c.Offset, c.Seq, i, len(pieces)}.String()}},
			Data:    c.Data[i*size : min((i+1)*size, len(c.Data))],
		}
	}
	err := w.write(ctx, pieces...)
	if err == nil {
		w.seq.Store(c.Seq)
	}
	return err
}

// prove writes a fence, which shows that no other writer has come since this one.
func (w *writer) prove(ctx context.Context) error {
	return w.write(ctx, &natsgo.Msg{Subject: w.space.subject(kindFence), Header: natsgo.Header{}})
}

var errTooLong = errors.New("the list of saves is too long for the cluster")

// list appends a catalog.
func (w *writer) list(ctx context.Context, c catalog) error {
	data, _ := json.Marshal(c.files) // it holds only strings
	if size := w.space.pieceSize(); len(data) > size {
		return fmt.Errorf("%w: it takes %d KiB, and the limit is %d KiB; delete some slots", errTooLong, len(data)>>10, size>>10)
	}
	return w.write(ctx, &natsgo.Msg{Subject: w.space.subject(kindSaves), Header: natsgo.Header{headerEdition: {c.header()}}, Data: data})
}
