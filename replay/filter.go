package replay

import (
	"bytes"
	"cmp"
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
	// Except are patterns of which none may match.
	Except []string
	// Source is a whole source ("guest:ai"), or the part on either side of its colon.
	// Commas separate several.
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

// topicPatterns turns subject patterns into patterns of topics. It refuses one
// that no message could match.
func topicPatterns(subjects []string) (patterns []string, err error) {
	for _, subject := range subjects {
		patterns = append(patterns, topicPattern(subject))
		tokens := strings.Split(topicPattern(subject), ".")
		for i, token := range tokens {
			wild := token == "*" || token == ">" && i == len(tokens)-1
			if !wild && bus.CheckName("token", token) != nil || i > 1 || len(tokens) == 1 && token != ">" {
				return nil, fmt.Errorf("%.140q can match no subject: write app.DOMAIN.VERB, with * for one word or a last > for the rest", subject)
			}
		}
	}
	return patterns, nil
}

func matchesAny(patterns []string, topic string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return match(pattern, topic) })
}

// match reports whether a topic matches a NATS pattern, in which
// "*" stands for one token and a final ">" for one or more.
func match(pattern, subject string) bool {
	for {
		want, patternRest, patternMore := strings.Cut(pattern, ".")
		got, subjectRest, subjectMore := strings.Cut(subject, ".")
		switch {
		case want == ">" && !patternMore:
			return true
		case want != "*" && want != got:
			return false
		case !patternMore || !subjectMore:
			return patternMore == subjectMore
		}
		pattern, subject = patternRest, subjectRest
	}
}

// topicPattern drops a pattern's namespace.
func topicPattern(pattern string) string {
	first, rest, _ := strings.Cut(pattern, ".")
	if (first == bus.DefaultNamespace || first == "*") && (rest == ">" || strings.Contains(rest, ".")) {
		return rest
	}
	return pattern
}

// matcher returns the filter as a function, for one goroutine.
func (f Filter) matcher() (func(*Message) bool, error) {
	wanted, errWanted := topicPatterns(f.Subjects)
	unwanted, errUnwanted := topicPatterns(f.Except)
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
		case len(wanted) > 0 && !matchesAny(wanted, m.Topic), matchesAny(unwanted, m.Topic):
		case f.Source != "" && !isSource(m.Source, f.Source):
		case !f.ID.IsZero() && m.From != f.ID && m.To != f.ID && !bytes.Contains(m.Data, guid):
		case f.Text != "" && !mentions(m):
		default:
			return true
		}
		return false
	}, cmp.Or(errWanted, errUnwanted)
}

func isSource(source, wanted string) bool {
	role, name, _ := strings.Cut(source, ":")
	for want := range strings.SplitSeq(wanted, ",") {
		if want != "" && (want == source || want == role || want == name) {
			return true
		}
	}
	return false
}

// Messages yields the messages that pass the filter. The Message and its bytes
// are reused: clone what you keep. A pattern that can match nothing is an error.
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
	matches, err := f.matcher()
	if err != nil {
		return err
	}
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
