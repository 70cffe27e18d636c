package shape

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/order"
)

// The text is a tree of lines, which docs/formats.md describes. It has no name of a Go type, and
// nothing in the order in which it was declared, so only a change of what is stored changes it.
const (
	format   = 1
	preamble = `# What the releases of this game have stored. Commit this file, and do not edit it.
# The game's command "release record" brings it up to date.
`
	lastLine = "end"
)

// Text returns the release as its file has it.
func (r Release) Text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%sshapes %d\n", preamble, format)
	for i, p := range r {
		heading := "game"
		if i > 0 {
			heading = "guest"
		}
		fmt.Fprintf(&out, "\n%s %s\n", heading, word(p.Name))
		p.write(&out)
	}
	return out.String() + "\n" + lastLine + "\n"
}

func (p *Process) write(out *strings.Builder) {
	for _, e := range p.sortedEntries() {
		fmt.Fprintf(out, "\n%s\n", strings.TrimSpace(fmt.Sprintf("%s %s %s", e.Class, word(e.Name), e.Scope)))
		for _, part := range e.Parts {
			w := writer{out, map[*codec.Shape]string{}}
			w.shape(1, word(part.Role)+": ", "", part.Shape, "")
		}
		e.writeFacts(out)
	}
	p.writeAuthored(out)
	var changes []string
	for _, c := range p.Changes {
		if c.Now == "" {
			changes = append(changes, fmt.Sprintf("removed %s %s\n", c.Thing, word(c.Former)))
		} else {
			changes = append(changes, fmt.Sprintf("renamed %s %s to %s\n", c.Thing, word(c.Former), word(c.Now)))
		}
	}
	if slices.Sort(changes); changes != nil {
		out.WriteString("\n" + strings.Join(slices.Compact(changes), ""))
	}
}

// Text returns one shape as a slot has it.
func Text(s *codec.Shape) string {
	var out strings.Builder
	w := writer{&out, map[*codec.Shape]string{}}
	w.shape(0, "", "", s, "")
	return out.String()
}

// word quotes a name unless it can stand by itself.
func word(name string) string {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune("_./$-", r)
	}
	if name != "" && !strings.ContainsAny(name[:1], "/$-") && !strings.ContainsFunc(name, odd) {
		return name
	}
	return strconv.Quote(name)
}

// writer writes one shape. What has lines of its own is written once, and referred to from then on.
type writer struct {
	out   *strings.Builder
	paths map[*codec.Shape]string
}

func (w *writer) line(depth int, text string) {
	w.out.WriteString(strings.Repeat("  ", depth) + text + "\n")
}

// shape writes a line such as "Bag: []*struct", and those that belong under it.
func (w *writer) shape(depth int, label, path string, s *codec.Shape, notes string) {
	var keys []*codec.Shape
	for ; s.Elem != nil && !s.Spelled && w.paths[s] == "" && !holdsItself(s); s = s.Elem {
		label += prefix(s, &keys)
	}
	like := w.paths[s]
	switch {
	case like != "":
		label += "like " + word(like)
	case s.Spelled && s.Kind != codec.KindText:
		label += string(s.Kind) + " spelled"
	default:
		label += string(s.Kind)
	}
	if like == "" && s.Len > 0 {
		label += " length " + strconv.Itoa(s.Len)
	}
	if like == "" && hasLines(s) {
		w.paths[s] = cmp.Or(path, ".")
	}
	w.line(depth, label+notes)
	under := func(name string, inner *codec.Shape) {
		if inner != nil {
			w.shape(depth+1, name+": ", path+"."+name, inner, "")
		}
	}
	for i, key := range keys {
		under(keyLabel(i), key)
	}
	if like == "" {
		under("$keys", s.Key)
		under("$items", s.Elem)
		w.members(depth+1, path, s)
	}
}

func hasLines(s *codec.Shape) bool {
	return s.Elem != nil || len(s.Fields)+len(s.Removed)+len(s.Constants) > 0
}

// holdsItself reports whether a type such as "type Tree []Tree" leads back to itself with no struct on the way.
func holdsItself(s *codec.Shape) bool {
	seen := map[*codec.Shape]bool{}
	for inner := s.Elem; inner != nil && !seen[inner]; inner = inner.Elem {
		seen[inner] = true
	}
	return seen[s]
}

func keyLabel(i int) string { return "$key" + strconv.Itoa(i+1) }

// prefix spells a list, array, pointer or map as Go does. A key that needs lines of its own is added to keys.
func prefix(s *codec.Shape, keys *[]*codec.Shape) string {
	switch {
	case s.Kind == codec.KindPointer:
		return "*"
	case s.Kind == codec.KindList:
		return "[]"
	case s.Kind == codec.KindArray:
		return fmt.Sprintf("[%d]", s.Len)
	case hasLines(s.Key) || s.Key.Spelled || s.Key.Len > 0:
		*keys = append(*keys, s.Key)
		return "map[" + keyLabel(len(*keys)-1) + "]"
	}
	return "map[" + string(s.Key.Kind) + "]"
}

func (w *writer) members(depth int, path string, s *codec.Shape) {
	fields := slices.Clone(s.Fields)
	if s.Kind != codec.KindTuple {
		order.Stable(fields, func(a, b codec.Member) int { return cmp.Compare(a.Name, b.Name) })
	}
	for _, f := range fields {
		var notes string
		if f.Required {
			notes += " required"
		}
		if f.Quoted {
			notes += " quoted"
		}
		for _, former := range slices.Sorted(slices.Values(f.Was)) {
			notes += " was " + word(former)
		}
		w.shape(depth, word(f.Name)+": ", path+"."+word(f.Name), f.Shape, notes)
	}
	for _, name := range slices.Sorted(slices.Values(s.Removed)) {
		w.line(depth, "removed "+word(name))
	}
	for _, c := range order.Stable(slices.Clone(s.Constants), compareConstants) {
		switch text := cmp.Or(c.Name, "_") + " = " + c.Stored; {
		case c.Retired:
			w.line(depth, text+" retired")
		case !c.Unstored && c.Name != "_":
			w.line(depth, text)
		}
	}
}

// compareConstants puts numbers in their order, and then texts in theirs.
func compareConstants(a, b codec.Constant) int {
	rank := func(c codec.Constant) int {
		if isText(c.Stored) {
			return 1 << 10
		}
		return len(c.Stored)
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Stored, b.Stored), cmp.Compare(a.Name, b.Name))
}

func isText(literal string) bool { return strings.HasPrefix(literal, `"`) }
