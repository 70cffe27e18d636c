package reprise

import (
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/state"
)

// stuckAfter is how long the game's code may hold the loop before it is reported.
const stuckAfter = 5 * time.Second

// watchdog names a hook or handler that does not return. Go cannot stop one, so
// the rest is up to the operator.
type watchdog struct {
	timer *time.Timer
	stuck atomic.Pointer[string]

	mu      sync.Mutex
	running *state.SaveID // in the log's sidecar; nil once that is unmapped
}

func newWatchdog(logger *slog.Logger, running *state.SaveID) *watchdog {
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
	component, stacks := *w.running, make([]byte, 4<<20)
	handler, stack := findHandler(string(stacks[:runtime.Stack(stacks, true)]))
	if handler != "" {
		w.stuck.Store(&handler)
		logger.Error("a handler is stuck, and the game with it", "handler", handler, "component", component, "for", stuckAfter, "stack", stack)
	}
}

// findHandler finds, in a dump of all goroutines, the function of the game that a step has called.
func findHandler(dump string) (handler, stack string) {
	const machine = "/reprise/lifecycle."
	for stack := range strings.SplitSeq(dump, "\n\n") {
		calls, _, found := strings.Cut(stack, machine+"protect(")
		if !found {
			continue
		}
		for line := range strings.Lines(calls) {
			if open := strings.LastIndexByte(line, '('); open > 0 && line[0] != '\t' && !strings.Contains(line, machine) {
				handler = line[:open]
			}
		}
		return handler, stack
	}
	return "", ""
}

func (w *watchdog) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = nil
}
