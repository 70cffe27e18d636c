package jetstream

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"

	js "github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise/internal/logfile"
)

// Source names a game on a cluster, and perhaps one of its sessions.
type Source struct{ URL, Credentials, Namespace, Session string }

// ParseSource reads URL[,URL...][/NAMESPACE[/SESSION]]. It returns false for
// text that is no nats:// or tls:// URL, such as a file's path.
func ParseSource(text string) (source Source, ok bool) {
	if !strings.HasPrefix(text, "nats://") && !strings.HasPrefix(text, "tls://") {
		return source, false
	}
	lastHost := max(strings.LastIndex(text, "://")+len("://"), strings.LastIndexByte(text, '@'))
	host, path, _ := strings.Cut(text[lastHost:], "/")
	source.URL = text[:lastHost] + host
	source.Namespace, source.Session, _ = strings.Cut(path, "/")
	source.Session = strings.TrimSuffix(source.Session, logExt)
	return source, true
}

// Pull copies a session into the data folder dir, as far as it has got, and
// returns the path of its log. The default is the newest.
func Pull(ctx context.Context, from Source, dir string) (path string, err error) {
	err = from.visit(ctx, dir, func(s *space, f *folder, state js.StreamState) error {
		sessions := sessionsIn(state)
		if from.Session != "" && !slices.Contains(sessions, from.Session) {
			return fmt.Errorf("it has no session %.80q: its %d sessions run from %s to %s", from.Session, len(sessions), sessions[0], sessions[len(sessions)-1])
		} else if from.Session != "" {
			sessions = []string{from.Session}
		}
		for _, session := range slices.Backward(sessions) {
			if err := s.copySession(ctx, f, session, state.LastSeq); err != nil {
				return err
			}
			path = f.logPath(session)
			if _, err = os.Stat(path); !errors.Is(err, fs.ErrNotExist) { // or else its host died in its first commit
				break
			}
		}
		return err
	})
	return path, err
}

// PullAll copies every session and save into the data folder dir. Into a folder
// that it has filled before, it copies only what is new.
func PullAll(ctx context.Context, from Source, dir string, logger *slog.Logger) error {
	return from.visit(ctx, dir, func(s *space, f *folder, state js.StreamState) error {
		follower, shelf := newFollower(s, f), newShelf(s, f, logger)
		if err := errors.Join(follower.catchUp(ctx, state.LastSeq, 0), follower.mirror.Close()); err != nil {
			return err
		}
		if more := follower.surplus; more != nil {
			return fmt.Errorf("%s holds more of the game than the cluster, up to seq %d, and was left as it is: start a node in it, which restores the cluster", dir, more.seq)
		}
		return persist(ctx, func(context.Context) error { // the host may save meanwhile
			c, err := s.lastCatalog(ctx, follower.catalog.number)
			if err != nil {
				return final{err}
			}
			return shelf.restore(ctx, c)
		})
	})
}

func (from Source) visit(ctx context.Context, dir string, work func(*space, *folder, js.StreamState) error) error {
	all, err := parseServers(from.URL, from.Credentials)
	if err != nil {
		return err
	}
	f, err := openFolder(dir)
	if err != nil {
		return err
	}
	s, err := connectSpace(all, from.Namespace)
	if err != nil {
		return err
	}
	defer s.close()
	var state js.StreamState
	if enabled, _ := s.api.Conn().ConnectedServerJetStream(); !enabled {
		return fmt.Errorf("%s has no JetStream, and so no logs: if it is a node's own server, give that node's data folder", all)
	}
	if err = persist(ctx, s.open); err == nil {
		state, err = fetch(ctx, s.state)
	}
	if errors.Is(err, js.ErrStreamNotFound) || err == nil && len(state.Subjects) == 0 {
		err = errors.New("no game has run there; name another as in nats://HOST:PORT/NAMESPACE")
	} else if err == nil {
		if state.LastSeq, err = fetch(ctx, s.lastRecord); err == nil {
			err = work(s, f, state)
		}
	}
	if err != nil {
		return fmt.Errorf("the namespace %q at %s: %w", s.subjects, all, err)
	}
	return nil
}

// copySession mirrors one session, from the records up to a number.
func (s *space) copySession(ctx context.Context, f *folder, session string, end uint64) (err error) {
	next, err := s.startOf(ctx, session)
	if err != nil {
		return err
	}
	mirror := logfile.NewMirror(f.sessionsDir())
	defer func() { err = errors.Join(err, mirror.Close()) }()
	var pieces joiner
	for next <= end {
		records, err := s.readSome(ctx, next)
		if err != nil {
			return err
		}
		for _, r := range records {
			next = r.number + 1
			if r.kind == kindMore && r.session > session { // a later one's start alone can come before this one's end
				return nil
			} else if r.session != session {
				continue
			}
			c, whole, err := pieces.add(r)
			if whole {
				err = mirror.Write(c)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
