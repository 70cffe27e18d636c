package session

import "sync"

// held keeps effects inside the process until the steps behind them are on
// disk. It has a lock of its own, since the log's goroutine must never wait for
// the session's.
type held struct {
	mu      sync.Mutex
	durable uint64
	effects []effect // by seq
}

type effect struct {
	seq uint64
	run func()
}

// until runs an effect once seq is durable, which may be at once. Calls come in seq order.
func (h *held) until(seq uint64, run func()) {
	h.mu.Lock()
	due := seq <= h.durable
	if !due {
		h.effects = append(h.effects, effect{seq, run})
	}
	h.mu.Unlock()
	if due {
		run()
	}
}

func (h *held) waiting() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.effects) > 0
}

func (h *held) releaseTo(seq uint64) {
	h.mu.Lock()
	h.durable = seq
	due := 0
	for due < len(h.effects) && h.effects[due].seq <= seq {
		due++
	}
	released := h.effects[:due:due]
	h.effects = h.effects[due:]
	h.mu.Unlock()
	for _, e := range released {
		e.run()
	}
	clear(released)
}

func (h *held) durableSeq() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.durable
}
