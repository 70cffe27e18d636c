package viewer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// maxOpenSessions is how many sessions keep their summary and their player.
const maxOpenSessions = 4

var errStopping = errors.New("the viewer is stopping")

// sessions keeps the most recently used sessions open.
type sessions struct {
	game   *lifecycle.Game
	root   *replay.Log
	folder bool // the viewer was given one, so its sessions come and go

	mu      sync.Mutex
	open    []*session // the most recent last
	closed  bool
	closing sync.WaitGroup
}

// session is one open log, and what the viewer has worked out about it.
type session struct {
	name    string // as the page knows it
	all     *sessions
	log     *replay.Log
	game    *lifecycle.Game // nil unless its code is at hand
	summary *summary

	// The channel holds the player while nobody uses it; nil until it is needed.
	player chan *replay.Player

	// crash is looked for once while the session is live, and once when it is not.
	crash map[bool]func() *crashAnswer

	users sync.WaitGroup
	stop  context.CancelFunc
}

// hold returns a session by name, or for "" the one to show first. The caller ends its use
// with users.Done.
func (all *sessions) hold(name string) (*session, error) {
	name, err := all.resolve(name)
	if err != nil {
		return nil, err
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed {
		return nil, errStopping
	}
	var s *session
	if i := slices.IndexFunc(all.open, func(s *session) bool { return s.name == name }); i >= 0 {
		s = all.open[i]
		all.open = slices.Delete(all.open, i, i+1)
	} else {
		log, err := all.openLog(name)
		if err != nil {
			return nil, err
		}
		s = all.start(name, log)
	}
	if all.open = append(all.open, s); len(all.open) > maxOpenSessions {
		all.closing.Go(all.open[0].close)
		all.open = slices.Delete(all.open, 0, 1)
	}
	s.users.Add(1)
	return s, nil
}

func (all *sessions) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range all.open {
		all.closing.Go(s.close)
	}
	all.open, all.closed = nil, true
	all.closing.Wait()
}

func (all *sessions) start(name string, log *replay.Log) *session {
	s := &session{name: name, all: all, log: log, summary: newSummary(log), player: make(chan *replay.Player, 1)}
	if game := all.game; game != nil && game.Name == cmp.Or(log.Header().Game, game.Name) {
		s.game = game
	}
	s.player <- nil
	s.crash = map[bool]func() *crashAnswer{true: sync.OnceValue(s.findCrash), false: sync.OnceValue(s.findCrash)}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.users.Go(func() { s.summary.run(ctx) })
	return s
}

func (s *session) close() {
	s.stop()
	s.users.Wait()
	if player := <-s.player; player != nil {
		player.Close()
	}
	s.log.Close()
}

// errNoCode is the error of a request that only a game's own binary can answer.
var errNoCode = errors.New("this needs the game's code: run the view command of the game's own binary")

// play calls use with the session's player, when its turn comes.
func (s *session) play(ctx context.Context, use func(*replay.Player) error) (err error) {
	if s.game == nil {
		return errNoCode
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case player := <-s.player:
		defer func() { s.player <- player }()
		if player == nil {
			if player, err = replay.NewPlayer(s.game, s.log); err != nil {
				return err
			}
		}
		return use(player)
	}
}
