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
	timer *time.Timer
	stuck atomic.Pointer[string]

	mu      sync.Mutex
	running *machine.Running // nil once the log's sidecar, which holds a part of it, is unmapped
}

func newWatchdog(logger *slog.Logger, running *machine.Running) *watchdog {
	w := &watchdog{running: running}
	w.timer = time.AfterFunc(stuckAfter, func() { w.report(logger) })
	w.timer.Stop()
	return w
}

func (w *watchdog) arm() { w.timer.Reset(stuckAfter) }

func (w *watchdog) disarm() {
	if !w.timer.Stop() {
		w.stuck.Store(nil)
	}
}

func (w *watchdog) report(logger *slog.Logger) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running == nil {
		return
	}
	if handler := w.running.Function(); handler != "" {
		w.stuck.Store(&handler)
		logger.Error("a handler is stuck, and the game with it", "handler", handler, "component", *w.running.Component, "for", stuckAfter, "stack", stacksIn(strings.TrimSuffix(handler, "-fm")))
	}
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
