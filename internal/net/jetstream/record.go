package jetstream

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/state"
)

// A record is one message of the stream. Its subject ends in its kind.
const (
	kindFence = "fence" // empty: it only takes a number
	kindStart = "start" // .SESSION: a piece of a session's first commit
	kindMore  = "more"  // .SESSION: a piece of a later one
	kindSaves = "saves" // a catalog

	kindObjection = "objection" // why no node may go on with the stream
)

const (
	headerWriter  = "Reprise-Writer"  // on every record: the id of its host
	headerPiece   = "Reprise-Piece"   // the commit's offset and last seq, the piece's index, and how many there are
	headerEdition = "Reprise-Edition" // of a catalog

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

const restoreAdvice = `stop every node, delete the log's stream with "nats stream rm", and start the last host first: it restores the stream from its folder`

func (r record) damaged(how string) error {
	return fmt.Errorf("%w: message %d of the log's stream %s; only a host may publish there\n%s", state.ErrDamaged, r.number, how, restoreAdvice)
}

// joiner puts pieces together. It drops those of a commit that its host did not finish.
type joiner struct {
	next   int
	number uint64 // of the last piece
	data   []byte
}

func (j *joiner) add(r record) (c logfile.Commit, whole bool, err error) {
	p, err := r.piece()
	if err != nil {
		return c, false, err
	}
	if p.index == 0 {
		*j = joiner{}
	}
	if p.index != j.next || p.index > 0 && r.number != j.number+1 {
		return c, false, nil // the stream has lost the piece before
	}
	if j.next, j.number, j.data = j.next+1, r.number, append(j.data, r.data...); int64(len(j.data)) > maxCommit {
		return c, false, r.damaged("makes a commit too long")
	}
	if j.next < p.count {
		return c, false, nil
	}
	c, *j = logfile.Commit{Session: r.session, Offset: p.offset, Seq: p.seq, Data: j.data}, joiner{}
	return c, true, nil
}
