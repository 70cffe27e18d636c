package explore

import (
	"fmt"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
)

// script is play from an [Origin] on. Unlike a log's inputs, any of its moves can be left out:
// ticks, timers and the results of tasks follow by themselves.
type script []move

// move lets time pass, and then sends an input. Either may be missing.
type move struct {
	Wait  time.Duration `json:",omitzero"`
	Input *bus.Message  `json:",omitempty"` // it is shared, and never changed
	Tasks fate          `json:",omitzero"`
	// Late says that nothing falls due by itself, since the script has each tick and timer as a log recorded it.
	Late bool `json:",omitzero"`
}

// fate is what becomes of the pending tasks during a move.
type fate uint8

const (
	finish fate = iota
	hold
	fail
)

// fromOutside reports whether a move sends what somebody outside has chosen to send, or crashes the game.
func (m move) fromOutside() bool {
	return m.Input != nil && m.Input.Source != bus.SourceClock && m.Input.Source != bus.SourceTask
}

func (s script) inputs() (n int) {
	for _, m := range s {
		if m.fromOutside() {
			n++
		}
	}
	return n
}

// lines tells the script to a person. They are not safe for a terminal.
func (s script) lines() (lines []string) {
	var wait time.Duration
	for i, m := range s {
		if wait += m.Wait; wait > 0 && (m.fromOutside() || m.Tasks == fail || i == len(s)-1) {
			lines, wait = append(lines, fmt.Sprint("wait ", wait.Round(time.Millisecond), m.aside(!m.fromOutside()))), 0
		}
		if m.fromOutside() {
			lines = append(lines, tell(m.Input)+m.aside(true))
		}
	}
	return lines
}

func (m move) aside(wanted bool) string {
	switch {
	case wanted && m.Tasks == fail:
		return ", and the pending tasks fail"
	case wanted && m.Tasks == hold && !m.Late:
		return ", and the pending tasks take their time"
	}
	return ""
}

func tell(in *bus.Message) string {
	if machine.IsResume(in) {
		return "crash and recover"
	}
	text := fmt.Sprintf("%s %.200s", subject(in.Topic), in.Data)
	if !in.To.IsZero() {
		text += " to " + in.To.String()
	}
	if in.Source != bus.SourceOwner {
		text += " from " + in.Source
	}
	return text
}

func subject(topic string) string { return bus.DefaultNamespace + "." + topic }

// path is a script that shares its beginning with others. The empty one is nil.
type path struct {
	before *path
	move   move
	moves  int32
	size   int32 // in memory, of this move alone
	stamp  int32 // see [archive.weigh]
	taken  bool  // the move counts for a streak
}

func (p *path) len() int32 {
	if p == nil {
		return 0
	}
	return p.moves
}

// then returns a longer path. shared says that others have the move's input too.
func (p *path) then(m move, shared bool) *path {
	next := &path{before: p, move: m, moves: p.len() + 1, size: pathSize}
	if m.Input != nil && !shared {
		next.size += sentSize + int32(len(m.Input.Data))
	}
	return next
}

// since returns the moves that lead here from an earlier point of the path.
func (p *path) since(start *path) script {
	s := make(script, p.len()-start.len())
	for i := len(s) - 1; i >= 0; i, p = i-1, p.before {
		s[i] = p.move
	}
	return s
}
