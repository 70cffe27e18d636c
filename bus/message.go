// Package bus is the vocabulary of a game: typed events, commands, queries and
// signals, and the Message and Step that carry them.
//
//	var (
//		Move  = bus.NewCommand[Direction]("player", "move") // app.player.move
//		Moved = bus.NewEvent[Point]("player", "moved")
//	)
//
// Inside a handler they are raised through its context, and join the running
// step. From outside they are sent through a [Caller]: a node, a client or a test.
package bus

import (
	"fmt"
	"iter"
	"time"

	"github.com/reprise/reprise/state"
)

// MaxPayload is the largest payload in bytes. With its headers it fits the
// default limit of a stock NATS server.
const MaxPayload = 1_000_000

// MaxAnswer is the largest answer in bytes. One above [MaxPayload] reaches
// components, guests, Go clients and callers in the host's process. Players and
// plain NATS clients get [ErrTooLarge] in its place.
const MaxAnswer = 64_000_000

// Kind says what a message expects of its receivers.
type Kind uint8

// The zero Kind on an input means "whatever the game declares for this topic".
const (
	KindEvent   Kind = iota + 1 // something happened; any number of listeners
	KindCommand                 // do something; one handler, which may refuse
	KindQuery                   // say something; one handler, which changes nothing
	KindAnswer                  // the reply to the message whose seq is its Cause
)

var kindNames = [...]string{"", "event", "command", "query", "answer"}

// String returns the name used in the Reprise-Kind header.
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("kind %d", k)
	}
	return kindNames[k]
}

// Sources say who sent a message. Whatever receives an input sets its source,
// so a sender cannot forge one.
const (
	SourceHost    = "host"    // raised by the host's components or its lifecycle
	SourceClock   = "clock"   // a tick or a timer
	SourceTask    = "task"    // a task's progress or result
	SourceAdapter = "adapter" // the engine or the operating system
	SourceOwner   = "owner"   // a caller in the process, or a NATS client with the owner's credential

	ClientPrefix = "client:" // a Go client; its name follows
	GuestPrefix  = "guest:"  // a guest; its name follows
	PlayerPrefix = "player:" // an untrusted player; the user name follows
)

// Everyone is the Audience of an event that every player may see.
const Everyone = "*"

// Message is one event, command, query or answer.
type Message struct {
	Seq   uint64 // its place in the game's one order, from 1, with no gaps
	Cause uint64 // the seq of the message that led to it, or 0
	Kind  Kind
	Topic string // "domain.verb": the subject without its namespace

	Source   string
	From     state.SaveID // the component that raised it, if one did
	To       state.SaveID // the one component that receives it, or zero for all
	Audience string       // which players see it: none if empty, [Everyone], or one user name

	Data []byte // the payload: JSON, kept byte for byte
	Blob []byte // bulk that is logged but not published, such as a slot's records

	Err      *Error // set if a receiver refused it or failed on it
	Deferred bool   // its reply is an answer in a later step

	// An input may carry either of two marks that make a resend apply once:
	// an ID, unique for its source, or its number N, from 1, in a Stream.
	ID     string
	Stream string
	N      uint64
}

// Step is one input and everything that followed from it.
type Step struct {
	Time     time.Duration // on the logged clock, which starts with the game's process
	Messages []Message     // the input first, then its outputs, in seq order

	// NewIDs counts the SaveIDs that the step drew, so that a changed build which
	// applies the input again can give its components the same ones.
	NewIDs uint64

	// Captured says that Capture holds every record that changed since the
	// last capture, so the state after this step is known exactly.
	Captured bool
	Capture  []state.Record
}

// Input returns the message that started the step.
func (s *Step) Input() *Message { return &s.Messages[0] }

// LastSeq returns the seq of the step's last message.
func (s *Step) LastSeq() uint64 { return s.Messages[len(s.Messages)-1].Seq }

// Reply is what the sender of an input gets back.
type Reply struct {
	Seq  uint64 // of the input; 0 if it was turned away and never logged
	Data []byte // the answer, if there is one
	Err  *Error
}

// Replies yields the replies that a step settles: the one to its own input,
// unless that was deferred, and those to deferred inputs of earlier steps.
func (s *Step) Replies() iter.Seq[Reply] {
	return func(yield func(Reply) bool) {
		in := s.Input()
		answered := false
		for i := range s.Messages {
			m := &s.Messages[i]
			if m.Kind != KindAnswer || m.Cause > in.Seq {
				continue
			}
			answered = answered || m.Cause == in.Seq
			if !yield(Reply{Seq: m.Cause, Data: m.Data, Err: m.Err}) {
				return
			}
		}
		if !answered && !in.Deferred {
			yield(Reply{Seq: in.Seq, Err: in.Err})
		}
	}
}
