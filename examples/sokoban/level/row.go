package level

import (
	"regexp"
	"strconv"
	"strings"
)

const (
	floors    = " -_\u00a0" // the last comes with levels copied from a web page
	pieces    = "@+$*."
	cellChars = "#" + pieces + floors
	// rowChars adds run-length marks, and the tabs that readBoard refuses.
	rowChars = cellChars + "0123456789()|\t"
)

var (
	// numbered matches titles made of a row's characters, such as "#12" and "## 3 ##".
	numbered = regexp.MustCompile(`^\s*(#+\s*\(?\d[\d.\s-]*\)?|#+\s+\d+\s+#+|\d+\s+#+)\s*$`)
	// walled matches a line that starts and ends as a row does, and has no word in it.
	walled = regexp.MustCompile(`^[\s_-]*[#*].*[#*][\s_-]*$`)
	word   = regexp.MustCompile(`[\pL\d]{2}`)
	run    = regexp.MustCompile(`(\d*)\(([^()]*)\)|(\d+)([^\d()|])`)
)

// isRow reports whether a line can only be meant as a row.
func isRow(line string) bool {
	return strings.Trim(line, rowChars) == "" && strings.ContainsAny(line, "#*") && !numbered.MatchString(line)
}

// boardLength returns how many of the first lines belong to one board. A line
// that is not a row still belongs to it if the board is unfinished and goes on
// below, so that a slip of the finger is reported where it is.
func boardLength(lines []string) int {
	if !isRow(lines[0]) && !isMistypedRow(lines[0]) {
		return 0
	}
	n := 1
	for n < len(lines) && (isRow(lines[n]) || isMistypedRow(lines[n])) {
		n++
	}
	if n+1 < len(lines) && strings.Contains(lines[n], "#") && isRow(lines[n+1]) && !isDecoration(lines[:n]) {
		if _, problem := readBoard(lines[:n]); problem != nil {
			return n + 1
		}
	}
	return n
}

// isMistypedRow reports whether a line is a row but for a stray character or two.
func isMistypedRow(line string) bool {
	return walled.MatchString(line) && strings.Contains(line, "#") && !word.MatchString(line) && !numbered.MatchString(line)
}

// isDecoration reports whether lines that look like rows are only a rule or an
// empty comment: too few to enclose anything, and with no piece in them.
func isDecoration(lines []string) bool {
	if len(lines) > 2 {
		return false
	}
	all := strings.Join(lines, "")
	return !strings.Contains(all, "#") || !strings.ContainsAny(all, pieces+"|")
}

// readBoard turns a board's lines into checked rows. A flaw's row counts lines.
func readBoard(lines []string) ([]string, *flaw) {
	var rows []string
	var lineOf []int
	for i, line := range lines {
		line = strings.TrimRight(line, " \t")
		for column, c := range []rune(line) {
			if c == '\t' {
				return nil, flawf(i, "column %d is a tab, whose width is unknown: use spaces", column+1)
			}
			if !strings.ContainsRune(rowChars, c) {
				return nil, flawf(i, "column %d is %q, which is not a cell: use #@+$*. or a space", column+1, c)
			}
		}
		for row := range strings.SplitSeq(strings.TrimSuffix(line, "|"), "|") {
			row = plainFloors.Replace(row)
			row = strings.TrimRight(expand(row), " ")
			if len(row) > maxSide || len(rows) == maxSide {
				return nil, flawf(i, "the level is over %d cells wide or high", maxSide)
			}
			if strings.Trim(row, cellChars) != "" {
				return nil, flawf(i, "a count or bracket has no cell to repeat: write runs as 3# or 2(#-)")
			}
			rows, lineOf = append(rows, row), append(lineOf, i)
		}
	}
	if problem := check(rows); problem != nil {
		return nil, &flaw{lineOf[problem.row], problem.text}
	}
	return rows, nil
}

var plainFloors = strings.NewReplacer("-", " ", "_", " ", "\u00a0", " ")

// expand writes out runs such as "3#" and "2(#-)", innermost first. It stops
// once the row is far too long to be accepted.
func expand(row string) string {
	for len(row) <= 2*maxSide {
		m := run.FindStringSubmatch(row)
		if m == nil {
			break
		}
		count := 1
		if digits := m[1] + m[3]; digits != "" {
			count, _ = strconv.Atoi(digits) // the largest int, if out of range
		}
		row = strings.Replace(row, m[0], strings.Repeat(m[2]+m[4], min(count, maxSide+1)), 1)
	}
	return row
}
