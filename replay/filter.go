package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Filter picks messages. A message must pass every field that is set.
type Filter struct {
	// Subjects are NATS patterns, of which one must match: "app.arena.*". The
	// leading "app." may be left out, and "app.arena" stands for that whole domain.
	Subjects []string
	// Except are patterns of which none may match.
	Except []string
	// Source is a whole source ("guest:ai"), or the part on either side of its colon.
	// Commas or spaces separate several. Letter case does not count.
	Source string
	Kind   bus.Kind
	// ID is a component that raised the message, was addressed by it, or is
	// named in its payload.
	ID state.SaveID
	// Text is in the subject, the payload or the error, in any letter case and however its JSON
	// is spaced. The error begins with its code. A component's label finds what ID would.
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

// topicPattern drops a pattern's namespace, and completes a domain.
func topicPattern(pattern string) string {
	first, rest, _ := strings.Cut(pattern, ".")
	if (first == bus.DefaultNamespace || first == "*") && (rest == ">" || strings.Contains(rest, ".")) {
		return rest
	}
	if first == bus.DefaultNamespace && bus.CheckName("domain", rest) == nil {
		return rest + ".*"
	}
	return pattern
}

// matcher returns the filter as a function, for one goroutine.
func (f Filter) matcher() (func(*Message) bool, error) {
	wanted, errWanted := topicPatterns(f.Subjects)
	unwanted, errUnwanted := topicPatterns(f.Except)
	guid := []byte(f.ID.String())
	sources, mentions := strings.FieldsFunc(f.Source, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }), mentioning(f.Text)
	return func(m *Message) bool {
		switch {
		case m.Seq < f.From, f.To != 0 && m.Seq > f.To:
		case f.Kind != 0 && m.Kind != f.Kind, f.Refused && m.Err == nil, f.Inputs && m.Seq != m.Input:
		case len(wanted) > 0 && !matchesAny(wanted, m.Topic), matchesAny(unwanted, m.Topic):
		case len(sources) > 0 && !isSource(m.Source, sources):
		case !f.ID.IsZero() && m.From != f.ID && m.To != f.ID && !bytes.Contains(m.Data, guid):
		case f.Text != "" && !mentions(m):
		default:
			return true
		}
		return false
	}, cmp.Or(errWanted, errUnwanted)
}

func isSource(source string, wanted []string) bool {
	role, name, _ := strings.Cut(source, ":")
	return slices.ContainsFunc(wanted, func(want string) bool {
		return strings.EqualFold(want, source) || strings.EqualFold(want, role) || strings.EqualFold(want, name)
	})
}

// label matches how the tools name a component: the start of its SaveID, perhaps after its type.
var label = regexp.MustCompile(`^(?:\S+ )?([0-9a-f]{8}[-0-9a-f]*)…?$`)

// mentioning returns the test for [Filter.Text], for one goroutine.
func mentioning(text string) func(*Message) bool {
	text = strings.ToLower(text)
	var id string
	if parts := label.FindStringSubmatch(text); parts != nil {
		id = parts[1]
	}
	fold := bytes.ToLower
	if strings.ContainsAny(text, `:,{}[]`) { // the tools space JSON in their own ways
		fold = func(text []byte) []byte {
			return slices.DeleteFunc(bytes.ToLower(text), func(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' })
		}
	}
	wanted := fold([]byte(text))
	var buffer []byte
	return func(m *Message) bool {
		if id != "" && (strings.HasPrefix(m.From.String(), id) && !m.From.IsZero() || strings.HasPrefix(m.To.String(), id) && !m.To.IsZero() || bytes.Contains(m.Data, []byte(id))) {
			return true
		}
		buffer = append(append(append(buffer[:0], bus.DefaultNamespace+"."...), m.Topic...), 0)
		if buffer = append(buffer, m.Data...); m.Err != nil {
			buffer = fmt.Appendf(buffer, "\x00%d %s", m.Err.Code, m.Err.Text)
		}
		return bytes.Contains(fold(buffer), wanted)
	}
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
