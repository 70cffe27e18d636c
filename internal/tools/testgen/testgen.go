// Package testgen writes a short log as a test that uses package gametest.
//
// script.go turns the log's inputs into calls, and calls.go spells each. source.go finds
// the names that the game's source gives its topics, and literal.go spells values with them.
package testgen

import (
	"cmp"
	"context"
	"fmt"
	"go/format"
	"go/token"
	"strconv"
	"strings"
	"unicode"

	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// Options say what test to write, and for where.
type Options struct {
	// Dir is the folder of the package that the test goes into. File is its name there, if it has one.
	Dir, File string
	// Game is a Go expression for the game. By default one is looked for in the source.
	Game string
	// From and To limit it to the steps that hold these seqs, and those between. Zero is an open end.
	From, To uint64
	// Log is the path by which the test opens the log, if it has to.
	Log string
}

// Test is a Go file with one test.
type Test struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	// Fault is what the test is about. It is empty if the log shows none.
	Fault string `json:"fault,omitempty"`
	// NeedsLog says that the test reads [Options.Log].
	NeedsLog bool `json:"needs_log"`
	// Notes say what a person has to know or do.
	Notes []string `json:"notes,omitempty"`
}

// Write returns the test that gives a game the inputs of a log, up to its first fault.
func Write(ctx context.Context, game *lifecycle.Game, log *replay.Log, o Options) (*Test, error) {
	s := &script{log: log, options: o, written: map[uint32]bool{}}
	var unread error
	if s.source, unread = readSource(o.Dir, o.File); unread != nil {
		s.note("the test has plain topics and JSON, since the game's source cannot be read in %s: %v", o.Dir, unread)
	}
	if err := s.findGame(game.Name); err != nil {
		return nil, err
	}
	if err := s.read(ctx, machine.WithApplication(game)); err != nil {
		return nil, err
	}
	if header := log.Header(); header.Secrets != "" && !header.Redacted {
		s.note("the log has the game's secrets, so the test may too: to leave them out, write it from a report")
	}

	s.Name = s.source.unusedName(testName(o.File))
	comment := "Written from a log that shows no fault: end this test with a check of what should have happened."
	if s.Fault != "" {
		comment = "Written from a log with this fault: " + s.Fault
	}
	body := fmt.Sprintf("// %s\nfunc %s(t *%s) {\n%s}\n", oneLine(comment), s.Name, s.source.qualify("testing", "T"), s.body())
	text, err := s.source.file(body)
	if err == nil {
		text, err = format.Source(text)
	}
	s.Source = string(text)
	return &s.Test, err
}

func (s *script) findGame(name string) error {
	if s.game = s.options.Game; s.game != "" {
		return s.source.importFor(s.game)
	}
	var complete bool
	if s.game, complete = s.source.game(name); !complete {
		s.game = cmp.Or(s.game, "game")
		s.note("the test does not compile yet: replace %s with an expression for the game. --game gives one, and so does a top-level variable in one of the package's tests", s.game)
	}
	return nil
}

// testName makes TestLostGold of lost_gold_test.go.
func testName(file string) string {
	name := "Test"
	for word := range strings.FieldsFuncSeq(strings.TrimSuffix(file, "_test.go"), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		letters := []rune(word)
		name += string(unicode.ToUpper(letters[0])) + string(letters[1:])
	}
	if name == "Test" || name == "TestMain" || !token.IsIdentifier(name) {
		return "TestFromLog"
	}
	return name
}

// oneLine escapes whatever could end a comment, or hide in it.
func oneLine(text string) (line string) {
	for _, r := range text {
		if strconv.IsPrint(r) {
			line += string(r)
		} else {
			line += strings.Trim(strconv.QuoteRune(r), "'")
		}
	}
	return line
}
