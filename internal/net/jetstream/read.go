package jetstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
)

// The most that one read asks for.
const (
	readRecords = 1024
	readBytes   = 4 << 20
)

// read returns some records from a number on, or none at the end.
func (s *space) read(ctx context.Context, from uint64) ([]record, error) {
	return s.readFrom(ctx, s.streamName(), "", from)
}

// readFrom is read for any stream, and for one subject if that is given. It asks
// any replica directly: a consumer would die with its server, just when it is needed.
func (s *space) readFrom(ctx context.Context, stream, subject string, from uint64) ([]record, error) {
	records, err := s.ask(ctx, stream, fmt.Appendf(nil, `{"seq":%d,"next_by_subj":%q,"batch":%d,"max_bytes":%d}`, from, subject, readRecords, readBytes))
	if len(records) > 0 { // a slow link makes progress too
		return records, nil
	}
	return nil, err
}

// ask returns one replica's answer to a direct request for records. With an error, it is the start of that.
func (s *space) ask(ctx context.Context, stream string, request []byte) (records []record, err error) {
	conn := s.api.Conn()
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer replies.Unsubscribe() //nolint:errcheck // fails only on a closed connection
	if err := conn.PublishRequest("$JS.API.DIRECT.GET."+stream, replies.Subject, request); err != nil {
		return nil, err
	}
	for previous := "0"; ; {
		msg, err := replies.NextMsgWithContext(ctx)
		if err != nil {
			return records, err
		}
		switch status := msg.Header.Get("Status"); status {
		case "":
			if msg.Header.Get(js.LastSequenceHeader) != previous {
				return records, errors.New("a part of the server's answer was lost")
			}
			previous = msg.Header.Get(js.SequenceHeader)
			number, _ := strconv.ParseUint(previous, 10, 64)
			records = append(records, s.record(number, msg.Header.Get(js.SubjectHeader), msg.Header, msg.Data))
		case "204", "404":
			return records, nil
		default:
			return nil, fmt.Errorf("read the stream: %s %s", status, msg.Header.Get("Description"))
		}
	}
}

// readSome is read that waits for a record that is known to exist.
func (s *space) readSome(ctx context.Context, from uint64) ([]record, error) {
	return fetch(ctx, func(ctx context.Context) ([]record, error) {
		records, err := s.read(ctx, from)
		if err == nil && len(records) == 0 {
			err = fmt.Errorf("the stream has no message %d", from)
		}
		return records, err
	})
}

// find returns the first record from a number on whose subject ends as given. Any
// replica may answer, so one of the latest can be missed. Its number is 0 if there is none.
func (s *space) find(ctx context.Context, from uint64, ending string) (record, error) {
	return fetch(ctx, func(ctx context.Context) (record, error) {
		msg, err := s.stream.GetMsg(ctx, max(from, 1), js.WithGetMsgSubject(s.subject(ending)))
		if errors.Is(err, js.ErrMsgNotFound) {
			return record{}, nil
		} else if err != nil {
			return record{}, err
		}
		return s.record(msg.Sequence, msg.Subject, msg.Header, msg.Data), nil
	})
}

// startOf returns the number of the first record of a session that the stream has.
func (s *space) startOf(ctx context.Context, session string) (uint64, error) {
	first, err := s.firstOf(ctx, session)
	return first.number, err
}

func (s *space) firstOf(ctx context.Context, session string) (record, error) {
	return fetch(ctx, func(ctx context.Context) (record, error) {
		msg, err := s.stream.GetMsg(ctx, 1, js.WithGetMsgSubject(s.subject(kindStart+"."+session)))
		if errors.Is(err, js.ErrMsgNotFound) { // on a replica that is behind
			return record{}, fmt.Errorf("the stream does not have the session %s", session)
		} else if err != nil {
			return record{}, err
		}
		return s.record(msg.Sequence, msg.Subject, msg.Header, msg.Data), nil
	})
}

// lastRecord returns the number of the last record. A stream that has lost some still counts those.
func (s *space) lastRecord(ctx context.Context) (uint64, error) {
	msg, err := s.leader.GetLastMsg(s.streamName(), s.subject(">"), natsgo.Context(ctx))
	if err != nil {
		return 0, err
	}
	return msg.Sequence, nil
}

// latest returns, in order, the last fence and the last record of each subject that ends as given.
// Replicas can be behind, so it takes the word only of one where one of them is from reached on.
func (s *space) latest(ctx context.Context, reached uint64, endings ...string) ([]record, error) {
	subjects := []string{s.subject(kindFence)}
	for _, ending := range endings {
		subjects = append(subjects, s.subject(ending))
	}
	request, err := json.Marshal(map[string][]string{"multi_last": subjects})
	if err != nil {
		return nil, err
	}
	return fetch(ctx, func(ctx context.Context) ([]record, error) {
		records, err := s.ask(ctx, s.streamName(), request)
		if err == nil && reached > 0 && (len(records) == 0 || records[len(records)-1].number < reached) {
			err = errors.New("the replica is behind")
		}
		return records, err
	})
}
