package cmdline

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"
)

// IsTerminal reports whether a reader or writer is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Style colours text, if it is true. Each colour adds the same number of bytes,
// so a [Table] stays aligned if every cell of a column has one.
type Style bool

// StyleOf returns the style for a stream: colour on a terminal, unless NO_COLOR
// is set or the terminal is dumb.
func StyleOf(w io.Writer) Style {
	return Style(IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (s Style) paint(code, text string) string {
	if !s {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bold marks what matters most.
func (s Style) Bold(text string) string { return s.paint("01", text) }

// Dim marks what matters least.
func (s Style) Dim(text string) string { return s.paint("02", text) }

// Red marks failures and old values.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green marks success and new values.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow marks warnings.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

// Cyan marks names.
func (s Style) Cyan(text string) string { return s.paint("36", text) }

// Table aligns tab-separated cells, two spaces apart. Flush it when done.
func Table(w io.Writer) *Columns { return &Columns{table: tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// Columns is a table that is being written. A long one is aligned a megabyte at a time, and holds no more.
type Columns struct {
	table *tabwriter.Writer
	held  int
	err   error
}

func (c *Columns) Write(text []byte) (int, error) {
	n, err := c.table.Write(text)
	c.err = cmp.Or(c.err, err)
	if c.held += n; c.held > 1<<20 && bytes.HasSuffix(text, []byte("\n")) {
		return n, c.Flush()
	}
	return n, c.err
}

// Flush writes what is held, and returns the first error so far.
func (c *Columns) Flush() error {
	c.held, c.err = 0, cmp.Or(c.err, c.table.Flush())
	return c.err
}

// Row writes one line of a [Table].
func Row(table io.Writer, cells ...string) { fmt.Fprintln(table, strings.Join(cells, "\t")) }
