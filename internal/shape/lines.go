package shape

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/codec"
)

// line is a line of text, with those that are indented under it.
type line struct {
	number, indent int
	words          []string // a quoted one still has its quotes
	under          []*line
}

// syntaxError is the panic with which reading a text ends early.
type syntaxError struct{ error }

func (l *line) fail(format string, args ...any) {
	panic(syntaxError{fmt.Errorf("line %d: %w", l.number, fmt.Errorf(format, args...))})
}

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case syntaxError:
		*err = cause.error
	default:
		panic(cause)
	}
}

// readLines returns the lines that are not indented, without comments and blank lines.
func readLines(text string) []*line {
	token := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|:|[^\s:]+`)
	open := []*line{{indent: -1}}
	for i, text := range strings.Split(text, "\n") {
		l := &line{number: i + 1, indent: len(text) - len(strings.TrimLeft(text, " \t")), words: token.FindAllString(text, -1)}
		if len(l.words) == 0 || l.words[0][0] == '#' {
			continue
		}
		for open[len(open)-1].indent >= l.indent {
			open = open[:len(open)-1]
		}
		if len(open) > codec.MaxDepth {
			l.fail("it is indented more than %d deep", codec.MaxDepth)
		}
		parent := open[len(open)-1]
		parent.under, open = append(parent.under, l), append(open, l)
	}
	return open[0].under
}

// next takes the line's next word as it is written.
func (l *line) next() (word string) {
	if len(l.words) == 0 {
		l.fail("it ends too early")
	}
	word, l.words = l.words[0], l.words[1:]
	return word
}

func (l *line) name() string { return l.unquote(l.next()) }

func (l *line) unquote(word string) string {
	if !isText(word) {
		return word
	}
	name, err := strconv.Unquote(word)
	if err != nil {
		l.fail("%.60s is not quoted properly", word)
	}
	return name
}

func (l *line) count(word string) int {
	n, err := strconv.Atoi(word)
	if err != nil || n < 0 {
		l.fail("want a number, found %.60q", word)
	}
	return n
}

// take takes the next word if it is the given one.
func (l *line) take(word string) bool {
	if len(l.words) == 0 || l.words[0] != word {
		return false
	}
	l.words = l.words[1:]
	return true
}

func (l *line) expect(word string) {
	if !l.take(word) {
		l.fail("want %q, found %.60q", word, strings.Join(l.words, " "))
	}
}

// end refuses a line of which some words, or some lines under it, have not been taken.
func (l *line) end() {
	if len(l.words) > 0 {
		l.fail("%.60q has no meaning here", strings.Join(l.words, " "))
	}
	if len(l.under) > 0 {
		l.under[0].fail("it is indented too far")
	}
}

// children takes the lines under the line.
func (l *line) children() (under []*line) {
	under, l.under = l.under, nil
	return under
}
