package jetstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/state"
)

// A record is one message of the stream. Its subject ends in its kind.
const (
	kindFence = "fence" // empty: it only takes a number
	kindStart = "start" // .SESSION: a piece of a session's first commit
	kindMore  = "more"  // .SESSION: a piece of a later one
	kindSaves = "saves" // a catalog
)

const (
	headerWriter = "Reprise-Writer" // on every record: the id of its host
	headerPiece  = "Reprise-Piece"  // the commit's offset and last seq, the piece's index, and how many there are

	// maxCommit is well above the largest block or keyframe.
	maxCommit = 2 << 30
)

type record struct {
	number        uint64 // in the stream
	kind, session string
	header        natsgo.Header
	data          []byte
}

func (s *space) record(number uint64, subject string, header natsgo.Header, data []byte) record {
	kind, session, _ := strings.Cut(strings.TrimPrefix(subject, s.subject("")), ".")
	return record{number, kind, session, header, data}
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

// sessionsIn lists the sessions that begin in the stream, oldest first.
func sessionsIn(st js.StreamState) []string {
	sessions := slices.Sorted(maps.Keys(st.Subjects))
	for i, subject := range sessions {
		sessions[i] = subject[strings.LastIndexByte(subject, '.')+1:]
	}
	return sessions
}

// piece is a record's place in a commit. The pieces of one are consecutive records.
type piece struct {
	offset       int64
	seq          uint64
	index, count int
}

func (p piece) String() string { return fmt.Sprint(p.offset, p.seq, p.index, p.count) }

func (r record) piece() (p piece, err error) {
	if _, err := fmt.Sscan(r.header.Get(headerPiece), &p.offset, &p.seq, &p.index, &p.count); err != nil || p.index < 0 || p.index >= p.count {
		return p, r.damaged("is no piece of a commit")
	}
	return p, nil
}

func (r record) damaged(how string) error {
	return fmt.Errorf("%w: message %d of the log's stream %s; only a host may publish there", state.ErrDamaged, r.number, how)
}

// joiner puts pieces together. It drops those of a commit that its host did not finish.
type joiner struct {
	next int
	data []byte
}

func (j *joiner) add(r record) (c eventlog.Commit, whole bool, err error) {
	p, err := r.piece()
	if err != nil {
		return c, false, err
	}
	if p.index == 0 {
		*j = joiner{}
	}
	if p.index != j.next {
		return c, false, nil // the stream has lost the start of this commit to retention
	}
	if j.next, j.data = j.next+1, append(j.data, r.data...); len(j.data) > maxCommit {
		return c, false, r.damaged("makes a commit too long")
	}
	if j.next < p.count {
		return c, false, nil
	}
	c, *j = eventlog.Commit{Session: r.session, Offset: p.offset, Seq: p.seq, Data: j.data}, joiner{}
	return c, true, nil
}

// The most that one read asks for.
const (
	readRecords = 1024
	readBytes   = 4 << 20
)

// read returns some records from a number on, or none at the end. It asks any
// replica directly: a consumer would die with its server, just when it is needed.
func (s *space) read(ctx context.Context, from uint64) ([]record, error) {
	records, err := s.ask(ctx, fmt.Appendf(nil, `{"seq":%d,"batch":%d,"max_bytes":%d}`, from, readRecords, readBytes))
	if len(records) > 0 { // a slow link makes progress too
		return records, nil
	}
	return nil, err
}

// ask returns one replica's answer to a direct request for records. With an error, it is the start of that.
func (s *space) ask(ctx context.Context, request []byte) (records []record, err error) {
	conn := s.api.Conn()
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer replies.Unsubscribe() //nolint:errcheck // fails only on a closed connection
	if err := conn.PublishRequest("$JS.API.DIRECT.GET."+s.streamName(), replies.Subject, request); err != nil {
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
