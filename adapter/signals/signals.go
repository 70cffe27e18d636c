// Package signals turns the operating system's requests to stop into the quit
// event, so that a game saves and seals its log before it ends.
package signals

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
)

const parentPoll = 200 * time.Millisecond

// Listener is an [application.Adapter] for signals.
type Listener struct {
	signals chan os.Signal
	asked   chan struct{}
	ask     func() // closes asked, once
	stopped chan struct{}

	leaveDesktop func()
}

// Listen catches signals from now until [Listener.Stop]. Call it before opening
// the node, so that a signal during start-up waits for the game.
//
// SIGINT, SIGTERM and SIGHUP ask the game to quit. After that, a SIGINT or
// SIGTERM exits the process at once, with 128 plus the signal's number,
// and leaves the session to be recovered. SIGPIPE is dropped, so that the loss
// of whoever reads the process's output does not cut a save short.
//
// On Windows, Ctrl-C and Ctrl-Break are SIGINT, and closing the console is SIGTERM.
// Logging off, shutting down and taskkill without /f ask the game to quit too. A logoff
// or shutdown is held up until Stop, for at most 30 s. A closed console
// leaves 5 s. If the process is killed before its save, the next start recovers the game.
func Listen() *Listener {
	l := &Listener{signals: make(chan os.Signal, 8), asked: make(chan struct{}), stopped: make(chan struct{})}
	l.ask = sync.OnceFunc(func() { close(l.asked) })
	signal.Notify(l.signals, os.Interrupt, syscall.SIGTERM, brokenPipe)
	if !signal.Ignored(hangUp) { // as it is under nohup
		signal.Notify(l.signals, hangUp)
	}
	go l.watch()
	l.leaveDesktop = l.watchDesktop()
	return l
}

func (l *Listener) watch() {
	signalled := false
	for s := range l.signals {
		switch {
		case s == brokenPipe:
		case !signalled:
			signalled = true
			l.ask()
		case s != hangUp: // a closing terminal sends more than one
			fmt.Fprintln(os.Stderr, "second signal: exiting at once; the next start recovers the game from its log")
			os.Exit(128 + int(s.(syscall.Signal)))
		}
	}
	close(l.stopped)
}

// WatchParent also asks the game to quit when the process that started this one
// has ended, however it ended. Call it early: a parent that is already gone may
// go unnoticed.
func (l *Listener) WatchParent() {
	parent := os.Getppid()
	go func() {
		if awaitExit(parent, l.stopped) {
			l.ask()
		}
	}()
}

// Asked is closed once the game has been asked to quit. It is for a process
// that takes no adapters, such as a guest.
func (l *Listener) Asked() <-chan struct{} { return l.asked }

// Attach implements [application.Adapter].
func (l *Listener) Attach(ctx context.Context, game bus.Caller) error {
	select {
	case <-l.asked:
		return application.PublishQuit(ctx, game)
	case <-ctx.Done():
		return nil
	}
}

// Stop gives the signals their usual effect again. Call it once.
func (l *Listener) Stop() {
	signal.Stop(l.signals)
	close(l.signals)
	<-l.stopped
	l.leaveDesktop()
}
