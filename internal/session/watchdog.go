package session

import (
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/internal/machine"
)

// stuckAfter is how long the game's code may hold the loop before it is reported.
const stuckAfter = 5 * time.Second

// watchdog names a hook or handler that does not return. Go cannot stop one, so
// the rest is up to the operator.
type watchdog struct {
	logger *slog.Logger
	mark   func()        // is called for a stuck step, before that is reported
	steps  atomic.Uint64 // how many have begun

	mu      sync.Mutex
	running *machine.Running // nil once the log's sidecar, which holds a part of it, is unmapped
	seen    uint64           // the step that was under way at the last check, or 0,
	since   time.Duration    // and when it was first seen
	stuck   string           // the handler that was reported in it
}

// check is called at each beat of the pulse, with the time for which the process has run.
func (w *watchdog) check(awake time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch step, handler := w.current(); {
	case step != w.seen:
		w.seen, w.since, w.stuck = step, awake, ""
	case step != 0 && w.stuck == "" && awake-w.since >= stuckAfter:
		w.stuck = handler
		w.mark()
		w.logger.Error("a handler is stuck, and the game with it", "handler", handler, "component", *w.running.Component, "for", stuckAfter, "stack", stacksIn(strings.TrimSuffix(handler, "-fm")))
	}
}

// current returns the step that is in the game's code, if one is.
func (w *watchdog) current() (step uint64, handler string) {
	if w.running != nil {
		handler = w.running.Function()
	}
	if handler == "" {
		return 0, ""
	}
	return w.steps.Load(), handler
}

// stuckIn names the handler that was reported, while its step lasts.
func (w *watchdog) stuckIn() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if step, _ := w.current(); step != w.seen {
		return ""
	}
	return w.stuck
}

// stacksIn returns the stack of each goroutine that is in a function.
func stacksIn(function string) string {
	dump := make([]byte, 4<<20)
	stacks := strings.Split(string(dump[:runtime.Stack(dump, true)]), "\n\n")
	return strings.Join(slices.DeleteFunc(stacks, func(stack string) bool { return !strings.Contains(stack, function+"(") }), "\n\n")
}

func (w *watchdog) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = nil
}
