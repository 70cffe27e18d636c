package reprise

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/net/guest"
	"github.com/reprise/reprise/lifecycle"
)

// GuestOptions say how a guest finds its host. Give either URL or Dir.
type GuestOptions struct {
	// URL is the owner's credential, or a cluster's URLs with commas between them.
	URL string
	// Dir is the host's data folder. The guest then finds the host wherever it restarts.
	Dir       string
	Namespace string
	// Credentials is the path of a .creds file or of an NKey seed, for a cluster that takes no password.
	Credentials string

	// Patience is how long the guest looks for a host that has gone. The default
	// is a minute, and a negative one has no end.
	Patience time.Duration
	// CaptureEveryStep records the guest's state after every step, whatever that costs.
	CaptureEveryStep bool
	// Logger is [slog.Default] if nil.
	Logger *slog.Logger
}

// Guest is a process with components of its own in another process's game. It
// keeps nothing on disk: its state is in the host's log and saves.
type Guest struct{ driver *guest.Driver }

// Join runs a game as a guest under its Name, and returns once its components
// have started. A guest that crashed goes on from where it was, having missed nothing.
func Join(game *lifecycle.Game, o GuestOptions) (*Guest, error) {
	options := client.Options{Name: game.Name, Guest: true, Namespace: o.Namespace, Credentials: o.Credentials, Patience: o.Patience, Logger: cmp.Or(o.Logger, slog.Default())}
	if o.Dir != "" {
		options.Locate = func() (string, error) { return URL(o.Dir) }
	}
	driver, err := guest.Join(game, o.URL, options, o.CaptureEveryStep)
	if err != nil {
		return nil, err
	}
	return &Guest{driver}, nil
}

// View calls read between two steps, with a read-only context.
func (g *Guest) View(read func(*lifecycle.Context)) error { return g.driver.View(read) }

// Done is closed once the guest has stopped.
func (g *Guest) Done() <-chan struct{} { return g.driver.Done() }

// Wait waits until the guest has stopped. It returns nil if it left, or quit with the host.
func (g *Guest) Wait() error { return g.driver.Wait() }

// Close leaves the game, which keeps the guest's state for its return, and then is [Guest.Wait].
func (g *Guest) Close() error { return g.driver.Close() }
