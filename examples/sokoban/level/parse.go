package level

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// field matches a line such as "Author: Ada".
	field = regexp.MustCompile(`^(\pL[\pL _-]{0,30}):\s*(.*)$`)
	// commentEnd closes a block that a bare "Comment:" line opened.
	commentEnd = regexp.MustCompile(`(?i)^\s*comment[-_ ]?end:?\s*$`)
)

// flaw is what is wrong with a level, and in which of its rows, from 0.
type flaw struct {
	row  int
	text string
}

func flawf(row int, format string, args ...any) *flaw {
	return &flaw{row, fmt.Sprintf(format, args...)}
}

// parse reads the levels in the text of the file at path.
func parse(path, text string) ([]Level, error) {
	lines := strings.Split(lineEnds.Replace(text), "\n")
	if strings.ContainsRune(text, 0) {
		return nil, fmt.Errorf("%s: the file has NUL bytes: save it as UTF-8 text", path)
	}
	blankComments(lines)

	var levels []Level
	prose := [][]string{nil} // the lines before each level, and after the last
	cells := 0
	for start := 0; start < len(lines); {
		end := start + boardLength(lines[start:])
		if end == start || isDecoration(lines[start:end]) {
			prose[len(levels)] = append(prose[len(levels)], lines[start])
			start = max(end, start+1)
			continue
		}
		rows, problem := readBoard(lines[start:end])
		if problem != nil {
			return nil, fmt.Errorf("%s:%d: %s", path, start+problem.row+1, problem.text)
		}
		for _, row := range rows {
			cells += len(row)
		}
		if cells > maxCells {
			return nil, fmt.Errorf("%s:%d: the levels have over %d cells: split the file", path, start+1, maxCells)
		}
		levels = append(levels, Level{Name: stem(path), Rows: rows})
		prose = append(prose, nil)
		start = end
	}

	for i := range levels {
		levels[i].Title = title(prose, i)
		if len(levels) > 1 {
			levels[i].Name += fmt.Sprintf("/%d", i+1)
		}
	}
	return levels, nil
}

// blankComments empties the lines between "Comment:" and "Comment-End:", which
// may hold diagrams. A block that is never closed hides nothing.
func blankComments(lines []string) {
	open := -1
	for i, line := range lines {
		switch {
		case strings.EqualFold(strings.TrimSpace(line), "comment:"):
			open = i
		case open >= 0 && commentEnd.MatchString(line):
			clear(lines[open : i+1])
			open = -1
		}
	}
}

// title finds the title of level i. A "Title:" line wins. Files put those
// either all above their levels or all below, which the last level shows.
// Otherwise it is the last remark above the level, or else one just below.
func title(prose [][]string, i int) string {
	above, below := prose[i], prose[i+1]
	last := prose[len(prose)-1]
	if titleField(last) != "" {
		return cmp.Or(titleField(below), remark(above))
	}
	if remark(prose[0]) == "" && titleField(prose[0]) == "" && remark(last) != "" {
		return cmp.Or(titleField(above), remark(below))
	}
	return cmp.Or(titleField(above), remark(above))
}

// titleField returns the value of the last "Title:" line.
func titleField(lines []string) (title string) {
	for _, line := range lines {
		if m := field.FindStringSubmatch(bare(line)); m != nil && strings.EqualFold(m[1], "title") {
			title = m[2]
		}
	}
	return title
}

// remark returns the last line that says something and is not a field.
func remark(lines []string) (text string) {
	for _, line := range lines {
		if line = bare(line); !field.MatchString(line) {
			text = cmp.Or(line, text)
		}
	}
	return text
}

// bare strips the marks that people put around a comment.
func bare(line string) string {
	return strings.Trim(line, " \t;#/*=-'\"\x1a")
}
