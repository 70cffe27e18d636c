package reprise

import (
	"log/slog"
	"path"
	"runtime"
	"slices"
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

// findHandler finds, in a dump of all goroutines, the function of the game that
// a step has called. A frame is two lines: the call, and then its file.
func findHandler(dump string) (handler, stack string) {
	for stack := range strings.SplitSeq(dump, "\n\n") {
		lines := strings.Split(stack, "\n")
		guard := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "/reprise/lifecycle.protect(") })
		if guard < 0 || guard+1 == len(lines) {
			continue
		}
		machine := path.Dir(lines[guard+1])
		for call := guard - 2; call > 0; call -= 2 {
			if open := strings.LastIndexByte(lines[call], '('); open > 0 && path.Dir(lines[call+1]) != machine {
				return lines[call][:open], stack
			}
		}
	}
	return "", ""
}

func (w *watchdog) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = nil
}
