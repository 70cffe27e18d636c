package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Filter picks messages. A message must pass every field that is set.
type Filter struct {
	// Subjects are NATS patterns, of which one must match: "app.arena.*". The
	// leading "app." may be left out.
	Subjects []string
	// Source is a whole source ("guest:ai"), or the part on either side of its colon.
	Source string
	Kind   bus.Kind
	// ID is a component that raised the message, was addressed by it, or is
	// named in its payload.
	ID state.SaveID
	// Text is in the subject, the payload or the error, in any letter case.
	Text    string
	Refused bool
	Inputs  bool // only the messages that start a step

	From, To uint64 // seqs, inclusive; zero leaves that end open
	Parents  bool   // begin in the parent sessions, as far back as From
}

// CheckPattern reports whether a subject pattern is one that a message could match.
func CheckPattern(pattern string) error {
	tokens := strings.Split(topicPattern(pattern), ".")
	for i, token := range tokens {
		wild := token == "*" || token == ">" && i == len(tokens)-1
		if !wild && bus.CheckName("token", token) != nil || i > 1 || len(tokens) == 1 && token != ">" {
			return fmt.Errorf("%.140q can match no subject: write app.DOMAIN.VERB, with * for one word or a last > for the rest", pattern)
		}
	}
	return nil
}

// topicPattern drops a pattern's namespace.
func topicPattern(pattern string) string {
	first, rest, _ := strings.Cut(pattern, ".")
	if (first == bus.DefaultNamespace || first == "*") && (rest == ">" || strings.Contains(rest, ".")) {
		return rest
	}
	return pattern
}

// Matcher returns the filter as a function, for one goroutine.
func (f Filter) Matcher() func(*Message) bool {
	patterns := make([]string, len(f.Subjects))
	for i, pattern := range f.Subjects {
		patterns[i] = topicPattern(pattern)
	}
	guid := []byte(f.ID.String())
	text := bytes.ToLower([]byte(f.Text))
	var buffer []byte
	mentions := func(m *Message) bool {
		buffer = append(append(append(buffer[:0], bus.DefaultNamespace+"."...), m.Topic...), '\n')
		if buffer = append(buffer, m.Data...); m.Err != nil {
			buffer = append(append(buffer, '\n'), m.Err.Text...)
		}
		return bytes.Contains(bytes.ToLower(buffer), text)
	}
	return func(m *Message) bool {
		switch {
		case m.Seq < f.From, f.To != 0 && m.Seq > f.To:
		case f.Kind != 0 && m.Kind != f.Kind, f.Refused && m.Err == nil, f.Inputs && m.Seq != m.Input:
		case len(patterns) > 0 && !slices.ContainsFunc(patterns, func(p string) bool { return bus.Match(p, m.Topic) }):
		case f.Source != "" && !isSource(m.Source, f.Source):
		case !f.ID.IsZero() && m.From != f.ID && m.To != f.ID && !bytes.Contains(m.Data, guid):
		case f.Text != "" && !mentions(m):
		default:
			return true
		}
		return false
	}
}

func isSource(source, want string) bool {
	role, name, _ := strings.Cut(source, ":")
	return want == source || want == role || want == name
}

// steps is Steps, ended by ctx and after the step that holds to, unless to is 0.
func (l *Log) steps(ctx context.Context, from, to uint64) iter.Seq2[*bus.Step, error] {
	return func(yield func(*bus.Step, error) bool) {
		info := l.Info()
		if from = max(from, info.FirstSeq); from > info.LastSeq || to != 0 && to < from {
			return
		}
		for step, err := range l.Steps(from) {
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(step, nil) || to != 0 && step.LastSeq() >= to {
				return
			}
		}
	}
}

// Messages yields the messages that pass the filter. The Message and its bytes
// are reused: clone what you keep.
func (l *Log) Messages(ctx context.Context, f Filter) iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		names, err := l.lineage(func(session *Log) bool { return !f.Parents || session.Info().FirstSeq <= f.From })
		if err == nil {
			err = l.eachSession(names, func(session *Log) error { return session.filter(ctx, f, yield) })
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func (l *Log) filter(ctx context.Context, f Filter, yield func(*Message, error) bool) error {
	matches := f.Matcher()
	var m Message
	for step, err := range l.steps(ctx, f.From, f.To) {
		if err != nil {
			return err
		}
		m.Time, m.Input = step.Time, step.Input().Seq
		for i := range step.Messages {
			if m.Message = step.Messages[i]; matches(&m) && !yield(&m, nil) {
				return errStopped
			}
		}
	}
	return nil
}
