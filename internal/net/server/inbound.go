package server

import (
	"bufio"
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/reprise/reprise/internal/net/protocol"
)

// readBuffer holds a whole control line, and is the most that a publisher sends in one turn.
const readBuffer = 2 * maxControlLine

// carryIn passes what the client sends on to the server. Only plain inputs wait
// at a gate. A sender of batches waits for their receipts instead.
func (l *link) carryIn() {
	r := bufio.NewReaderSize(l.remote, readBuffer)
	if !l.authenticate(r) {
		return
	}
	s := newScanner(l.mount.subjects, l.player != nil)
	if l.player != nil {
		defer l.awaitHandled() // so that its departure comes after its last input
		if l.player.traffic.WaitN(l.ended, connectionCost) != nil {
			return
		}
		l.mount.tellPresence(l.player)
		l.cutWhenSilent()
	}
	for need := 1; ; {
		l.silent.Store(1)
		if _, err := r.Peek(need); err != nil {
			return
		}
		l.silent.Store(0)
		data, _ := r.Peek(r.Buffered())
		c, err := s.scan(data)
		if c.size > 0 && !l.forward(data[:c.size], c) || err != nil {
			return
		}
		_, _ = r.Discard(c.size) // it is buffered, so this cannot fail
		need = len(data) - c.size + 1
	}
}

// authenticate passes on the first line alone, which must be a CONNECT, and waits for the verdict.
func (l *link) authenticate(r *bufio.Reader) bool {
	line, err := r.ReadSlice('\n')
	if err != nil {
		return false
	}
	if _, err := l.pipe.Write(line); err != nil {
		return false
	}
	select {
	case <-l.joined:
		return true
	case <-l.ended.Done():
		return false
	}
}

func (l *link) forward(data []byte, c chunk) bool {
	if l.player != nil && l.player.traffic.WaitN(l.ended, min(c.cost(), playerBytesPerSecond)) != nil {
		return false
	}
	var err error
	switch send := func() { _, err = l.pipe.Write(data) }; {
	case c.inputs == 0:
		send()
	case l.player != nil:
		l.mount.playerGate.pass(c.inputs, send)
	default:
		l.mount.inputGate.pass(c.inputs, send)
	}
	if err != nil {
		return false
	}
	if l.player != nil && c.subscribes {
		l.awaitHandled()
		if view := l.view(); view == nil || view.NumSubs > maxPlayerSubscriptions {
			return false
		}
	}
	return true
}

// awaitHandled returns once the server has handled all that was passed on. The pipe has no buffer, so it takes nothing more before that.
func (l *link) awaitHandled() { _, _ = l.pipe.Write(nil) }

// chunk describes a stretch of what a client sends.
type chunk struct {
	size       int
	operations int
	inputs     int // the whole cost of the messages for the host's inbox that end in it
	subscribes bool
}

func (c chunk) cost() int { return c.size + c.operations*operationCost }

// scanner finds the operations in a client's bytes. It reads no more of the
// protocol than their boundaries: the server judges the rest.
type scanner struct {
	inputPrefixes [][]byte

	// The current message.
	payload int // bytes that are still to come
	cost    int // 0 unless it is for the host's inbox
}

func newScanner(s protocol.Subjects, player bool) scanner {
	if player {
		return scanner{inputPrefixes: [][]byte{nil}} // it publishes nothing else
	}
	return scanner{inputPrefixes: [][]byte{[]byte(s.Game()), []byte(s.In())}}
}

var errProtocol = errors.New("not the NATS protocol")

// scan describes the start of data, up to an unfinished control line or an error.
func (s *scanner) scan(data []byte) (c chunk, err error) {
	for c.size < len(data) {
		if s.payload > 0 {
			n := min(s.payload, len(data)-c.size)
			c.size += n
			if s.payload -= n; s.payload == 0 {
				c.inputs += s.cost
			}
			continue
		}
		end := bytes.IndexByte(data[c.size:], '\n')
		if end < 0 {
			break
		}
		if err := s.operation(bytes.TrimSuffix(data[c.size:c.size+end], []byte("\r")), &c); err != nil {
			return c, err
		}
		c.size += end + 1
		c.operations++
	}
	return c, nil
}

func (s *scanner) operation(line []byte, c *chunk) error {
	if bytes.IndexByte(line, '\r') >= 0 {
		return errProtocol // the server would cut such a line elsewhere, and disagree about what follows
	}
	var arguments []byte
	switch {
	case hasVerb(line, "PUB"):
		arguments = line[len("PUB"):]
	case hasVerb(line, "HPUB"):
		arguments = line[len("HPUB"):]
	default:
		c.subscribes = c.subscribes || hasVerb(line, "SUB")
		return nil
	}
	arguments = bytes.Trim(arguments, " \t")
	last := len(arguments)
	for last > 0 && arguments[last-1] != ' ' && arguments[last-1] != '\t' {
		last--
	}
	size, err := strconv.ParseUint(string(arguments[last:]), 10, 30)
	if err != nil {
		return errProtocol
	}
	s.payload, s.cost = int(size)+len("\r\n"), 0
	if slices.ContainsFunc(s.inputPrefixes, func(prefix []byte) bool { return bytes.HasPrefix(arguments, prefix) }) {
		s.cost = len(line) + s.payload + operationCost
	}
	return nil
}

func hasVerb(line []byte, verb string) bool {
	return len(line) >= len(verb) && bytes.EqualFold(line[:len(verb)], []byte(verb))
}
