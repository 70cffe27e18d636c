package jetstream

import (
	"context"
	"slices"
	"strings"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/logfile"
)

// surplus is where a folder's logs go on beyond the stream's end.
type surplus struct {
	session string // the stream's last; empty if it has none
	offset  int64  // how much it has of that
	seq     uint64 // the folder's last
}

// compare finds out which is further, a folder or a stream with the given sessions.
// It returns a surplus if the folder is, and nil if the folder can follow the
// stream. If each has something that the other lacks, the error is a [stranger].
// It takes the word only of a replica that has a fence from reached on.
func (f *folder) compare(ctx context.Context, s *space, inStream []string, reached uint64) (*surplus, error) {
	local, err := f.sessions()
	if err != nil || len(local) == 0 {
		return nil, err
	}
	newest, tie := local[len(local)-1], f.read()
	info := f.info(newest)
	if len(inStream) == 0 {
		if tie.Stream == "" { // a game that moves onto the cluster leaves its past behind
			return nil, nil
		}
		return wholeFolder(ctx, s, info.LastSeq)
	}

	head := inStream[len(inStream)-1]
	i, shared := slices.BinarySearch(inStream, newest)
	acknowledged := slices.Contains(tie.Sessions, newest)
	if newest == head || !shared && acknowledged && (slices.Contains(local, head) || slices.Contains(tie.Sessions, head)) {
		end, err := s.endOf(ctx, head, reached)
		if err != nil || newest == head && info.Bytes <= end {
			return nil, err
		}
		return &surplus{head, end, info.LastSeq}, nil
	}

	// The stream has gone on to a session that the folder lacks.
	refusal := stranger{space: s, log: f.logPath(newest), seq: info.LastSeq}
	if shared {
		if end, err := s.endOf(ctx, newest, reached); err != nil || info.Bytes <= end {
			return nil, err
		}
		i++
	}
	replaced := !shared && slices.ContainsFunc(inStream, func(session string) bool { return numberOf(session) == numberOf(newest) })
	if i < len(inStream) && !replaced {
		next, err := s.firstOf(ctx, inStream[i])
		if err != nil {
			return nil, err
		}
		p, err := next.piece()
		if err != nil || p.seq >= info.LastSeq && (shared || tie.Stream == s.id) {
			return nil, err
		} else if p.seq >= info.LastSeq { // too old to tell, and nothing in it is missed
			return nil, final{refusal}
		}
	}
	refusal.objects = acknowledged && (shared || tie.Stream == s.id || tie.Place == s.place)
	return nil, final{refusal}
}

// wholeFolder is compare for a stream in which no session begins. It may still
// have the end of one, which a folder must reach to take its place.
func wholeFolder(ctx context.Context, s *space, seq uint64) (*surplus, error) {
	ends, err := s.latest(ctx, 0, kindMore+".*")
	for _, r := range ends {
		if p, err := r.piece(); err == nil && p.seq > seq {
			return nil, nil // and following it reports the damage
		}
	}
	if err != nil {
		return nil, err
	}
	return &surplus{seq: seq}, nil
}

// numberOf returns the start of a session's name, which is its place in the game.
func numberOf(session string) string {
	number, _, _ := strings.Cut(session, "-")
	return number
}

// info sums up a log. One that cannot be read counts as empty, and the mirror mends it.
func (f *folder) info(session string) eventlog.Info {
	log, err := logfile.Open(f.logPath(session))
	if err != nil {
		return eventlog.Info{}
	}
	defer log.Close()
	return log.Info()
}

// endOf returns how many bytes of a session's log the stream has in whole commits.
func (s *space) endOf(ctx context.Context, session string, reached uint64) (int64, error) {
	records, err := s.latest(ctx, reached, kindStart+"."+session, kindMore+"."+session)
	records = slices.DeleteFunc(records, func(r record) bool { return r.session != session })
	if err != nil || len(records) == 0 {
		return 0, err
	}
	last := records[len(records)-1]
	p, err := last.piece()
	if err != nil || p.index < p.count-1 {
		return p.offset, err
	}
	end := p.offset + int64(len(last.data))
	if p.index > 0 { // the pieces before the last are of one size
		before, err := s.readSome(ctx, last.number-1)
		if err != nil {
			return 0, err
		}
		end += int64(p.index) * int64(len(before[0].data))
	}
	return end, nil
}
