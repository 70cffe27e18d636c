package jetstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
)

// lookEvery is how often a running node checks that the cluster still has its game.
const lookEvery = time.Second

var errLost = errors.New("the cluster has lost a part of the game")

func lost(format string, args ...any) error {
	return final{fmt.Errorf("%w: %s\nthe nodes restore it from their folders: start this one again, in the same folder", errLost, fmt.Sprintf(format, args...))}
}

// mark is the latest record that a node knows the stream to have had. After a loss
// the stream gives its number out again, but never to the same writer.
type mark struct {
	number uint64
	writer string // empty if the record was not read
	start  uint64 // for its writer, where the session that it is writing begins
}

// look asks the stream's leader whether it still has a record. The error wraps
// errLost if not, and errForked if a node has objected to the stream.
func (s *space) look(ctx context.Context, m mark) error {
	state, err := s.extent(ctx)
	switch {
	case err != nil:
		return err
	case state.LastSeq < m.number:
		return lost("the stream %s had %d messages, and now ends at number %d", s.streamName(), m.number, state.LastSeq)
	case 0 < m.number && m.number < state.FirstSeq: // retention, unlike a purge, leaves a session
		if state, err = s.state(ctx); err != nil {
			return err
		} else if len(state.Subjects) == 0 {
			return lost("the stream %s was purged", s.streamName())
		}
	case m.writer != "":
		switch msg, err := s.leader.GetMsg(s.streamName(), m.number, natsgo.Context(ctx)); {
		case err != nil && !errors.Is(err, natsgo.ErrMsgNotFound):
			return err
		case err != nil || msg.Header.Get(headerWriter) != m.writer:
			return lost("message %d of the stream %s is not the one that it was", m.number, s.streamName())
		case 0 < m.start && m.start < state.FirstSeq:
			return lost("the stream %s was purged", s.streamName())
		}
	}
	if _, err := s.api.Stream(ctx, "KV_"+s.leaseName()); errors.Is(err, js.ErrStreamNotFound) {
		return lost("the bucket %s is gone", s.leaseName())
	}
	return s.objection(ctx)
}

func (s *space) lookPatiently(ctx context.Context, m mark) error {
	return persist(ctx, func(ctx context.Context) error { return s.look(ctx, m) })
}

func (s *space) lookOnce(ctx context.Context, m mark) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.look(ctx, m)
}

// watch returns nil when ctx ends, or else why the node cannot go on with the stream.
// It wants to hear of a loss twice, since a leader that was just replaced can answer too.
func (s *space) watch(ctx context.Context, latest func() mark, logger *slog.Logger) error {
	for last := error(nil); pause(ctx, lookEvery) == nil; {
		err := s.lookOnce(ctx, latest())
		switch {
		case errors.Is(err, errForked), errors.Is(err, errLost) && errors.Is(last, errLost):
			return err
		case err != nil && last == nil && ctx.Err() == nil && !errors.Is(err, errLost):
			logger.Warn("the cluster does not answer, and the game waits for it", "error", err)
		}
		last = err
	}
	return nil
}
