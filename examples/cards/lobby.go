package main

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/bus/nats/embedded"
	"github.com/reprise/reprise/examples/cards/briscola"
	"github.com/reprise/reprise/lifecycle"
)

const (
	defaultTables = 200
	idLength      = 20
	idleTimeout   = 15 * time.Minute // a table that is empty for so long is saved and closed, until a player returns
)

var errNoTable = bus.ErrNoHandler.Withf("there is no such table")

// lobby opens tables and hands out their seats. A table's id is its namespace,
// the name of its data folder, and the invitation to its second seat.
type lobby struct {
	dir    string
	limit  int // of open tables, for new games; those in progress have as many again
	server *embedded.Server
	log    *slog.Logger
	secret []byte // every password is derived from it

	mu   sync.Mutex
	open map[string]*table // nil once the lobby is closed
}

type table struct {
	*reprise.Node
	idle *time.Timer
}

func newLobby(dir string, limit int, server *embedded.Server, log *slog.Logger) (*lobby, error) {
	path := filepath.Join(dir, "secret")
	secret, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(secret) == 0 {
		secret = []byte(rand.Text())
		err = errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, secret, 0o600))
	}
	return &lobby{dir: dir, limit: limit, server: server, log: log, secret: secret, open: map[string]*table{}}, err
}

// sign returns what only this lobby can derive from a text.
func (l *lobby) sign(text string) string {
	mac := hmac.New(sha256.New, l.secret)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func (l *lobby) password(id, user string) string { return l.sign(id + "." + user) }

// claim stands for a browser's key in the game, whose log must hold nothing that opens a seat.
func (l *lobby) claim(key string) string { return l.sign("key " + cmp.Or(key, rand.Text())) }

// create opens a new table, with the house in the second seat if it is wanted.
// The same claim gets the same table, so a request may be sent again.
func (l *lobby) create(ctx context.Context, first briscola.Sitting, house bool) (id string, err error) {
	if err := first.Check(); err != nil {
		return "", err
	}
	id = first.Claim[:idLength]
	node, err := l.find(id, true)
	if err == nil {
		err = briscola.Sit.Call(ctx, node, first)
	}
	if err == nil && house {
		err = briscola.Sit.Call(ctx, node, briscola.Sitting{Seat: 1, Name: "The house", House: true, Claim: "house"})
	}
	return id, err
}

// find returns a table's node, and opens it first if it is not running.
func (l *lobby) find(id string, create bool) (*reprise.Node, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.open[id]; t != nil {
		return t.Node, nil
	}
	if bus.CheckName("table", id) != nil {
		return nil, errNoTable
	}
	dir := filepath.Join(l.dir, id)
	_, err := os.Stat(filepath.Join(dir, "sessions"))
	inProgress := err == nil
	if !inProgress && !create {
		return nil, errNoTable
	}
	if l.open == nil || !l.makeRoom(inProgress) {
		return nil, bus.ErrOverloaded.Withf("every table is in use: try again later")
	}
	node, err := reprise.Open(briscola.Game, reprise.Options{
		Dir: dir, Server: l.server, Namespace: id, Logger: l.log.With("table", id),
		Authorize: func(user, password string) bool { return hmac.Equal([]byte(password), []byte(l.password(id, user))) },
	})
	if err != nil {
		return nil, err
	}
	t := &table{node, time.AfterFunc(idleTimeout, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.retire(id)
	})}
	node.Observe(func(*bus.Step) { t.idle.Reset(idleTimeout) })
	l.open[id] = t
	return node, nil
}

// makeRoom reports whether one more table may open. New games never keep out one in progress.
func (l *lobby) makeRoom(inProgress bool) bool {
	if !inProgress {
		return len(l.open) < l.limit
	}
	for id := range l.open {
		if len(l.open) >= 2*l.limit {
			l.retire(id)
		}
	}
	return len(l.open) < 2*l.limit
}

// retire closes a table, unless a player is at it. The caller holds the lock.
func (l *lobby) retire(id string) {
	t := l.open[id]
	if t == nil || t.inUse() {
		return // a departure is a step, and sets the timer again
	}
	delete(l.open, id)
	if err := t.close(); err != nil {
		l.log.Error("could not close a table", "table", id, "error", err)
	}
}

func (t *table) inUse() (used bool) {
	_ = t.View(func(ctx *lifecycle.Context) { used = len(ctx.Players()) > 0 }) // fails only if the game has stopped
	return used
}

func (t *table) close() error {
	defer t.idle.Stop()
	return t.Close()
}

func (l *lobby) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var errs []error
	for _, t := range l.open {
		errs = append(errs, t.close())
	}
	l.open = nil
	return errors.Join(errs...)
}
