package shape

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/state"
)

// Read reads what [Release.Text] writes. The error for a later format wraps [state.ErrNewer].
func Read(text string) (r Release, err error) {
	defer catch(&err)
	lines := readLines(text)
	if len(lines) == 0 || !lines[0].take("shapes") {
		return nil, errors.New(`it is no file of shapes, which starts with a line such as "shapes 1"`)
	}
	if n := lines[0].count(lines[0].next()); n > format {
		lines[0].fail("%w: it has format %d, and this build reads up to format %d", state.ErrNewer, n, format)
	}
	last := lines[len(lines)-1]
	if len(lines) < 3 || !last.take(lastLine) {
		last.fail("the file is cut short: its last line should be %q", lastLine)
	}
	for i, l := range lines[1 : len(lines)-1] {
		switch {
		case i == 0:
			l.expect("game")
			fallthrough
		case l.take("guest"):
			r = append(r, &Process{Name: l.name()})
		default:
			r[len(r)-1].read(l)
		}
		l.end()
	}
	lines[0].end()
	last.end()
	return r, nil
}

func (p *Process) read(l *line) {
	first := l.next()
	switch first {
	case "globals":
		p.readAuthored(l, "")
		return
	case "components":
		p.readAuthored(l, l.name())
		return
	case "renamed", "removed":
		c := Change{Thing: erased.Thing(l.next()), Former: l.name()}
		if !slices.Contains([]erased.Thing{erased.ThingType, erased.ThingTopic, erased.ThingTask, erased.ThingScene}, c.Thing) {
			l.fail("want a type, topic, task or scene, found %.60q", c.Thing)
		}
		if first == "renamed" {
			l.expect("to")
			c.Now = l.name()
		}
		p.Changes = append(p.Changes, c)
		return
	}
	if !slices.Contains(classes, Class(first)) {
		l.fail("no line starts with %.60q", first)
	}
	e := &Entry{Class: Class(first), Name: l.name()}
	for _, scope := range []string{Profile, Unsaved} {
		if l.take(scope) {
			e.Scope = scope
		}
	}
	for _, part := range l.children() {
		role := part.name()
		if !part.take(":") {
			e.readFact(role, part)
			continue
		}
		e.Parts = append(e.Parts, Part{Role: role, Shape: reader{}.shape(part, "", new(codec.Member))})
	}
	p.Entries = append(p.Entries, e)
}

// ReadShape reads what [Text] writes.
func ReadShape(text string) (s *codec.Shape, err error) {
	defer catch(&err)
	lines := readLines(text)
	if len(lines) != 1 {
		return nil, errors.New("want one shape")
	}
	return reader{}.shape(lines[0], "", new(codec.Member)), nil
}

// reader reads one shape. It has those of its parts that have been read, by their paths.
type reader map[string]*codec.Shape

// A pattern is compiled when it is first used. A variable would link package regexp into every game.
type pattern struct {
	text     string
	once     sync.Once
	compiled *regexp.Regexp
}

func (p *pattern) match(text string) []string {
	p.once.Do(func() { p.compiled = regexp.MustCompile(p.text) })
	return p.compiled.FindStringSubmatch(text)
}

var (
	prefixPattern = pattern{text: `^(?:\*|\[(\d*)\]|map\[([^\]]+)\])`}
	kindPattern   = pattern{text: `^(u?int(8|16|32|64)|float(32|64)|bool|string|id|time|duration|list|array|map|pointer|struct|tuple|cases|text|bytes|any|bigint|pcg|custom)$`}
)

// shape reads the rest of a line, and the lines under it. The line's notes go into f.
func (r reader) shape(l *line, path string, f *codec.Member) (whole *codec.Shape) {
	at, text := &whole, l.next()
	pending := map[string]**codec.Shape{} // the parts that have lines of their own
	for match := prefixPattern.match(text); match != nil; match = prefixPattern.match(text) {
		s := &codec.Shape{Kind: codec.KindList}
		switch length, key := match[1], match[2]; {
		case match[0] == "*":
			s.Kind = codec.KindPointer
		case length != "":
			s.Kind, s.Len = codec.KindArray, l.count(length)
		case strings.HasPrefix(key, "$"):
			s.Kind, pending[key] = codec.KindMap, &s.Key
		case key != "":
			s.Kind, s.Key = codec.KindMap, newShape(l, key)
		}
		*at, at, text = s, &s.Elem, text[len(match[0]):]
	}
	var own *codec.Shape
	if text == "like" {
		if *at = r[l.name()]; *at == nil {
			l.fail("it is like something that does not come before it")
		}
	} else {
		own = &codec.Shape{Kind: kindOf(l, text), Spelled: l.take("spelled") || text == string(codec.KindText)}
		if *at, r[cmp.Or(path, ".")] = own, own; l.take("length") {
			own.Len = l.count(l.next())
		}
		if hasItems(own.Kind) {
			pending["$items"] = &own.Elem
		}
		if own.Kind == codec.KindMap {
			pending["$keys"] = &own.Key
		}
	}
	f.Required, f.Quoted = l.take("required"), l.take("quoted")
	for l.take("was") {
		f.Was = append(f.Was, l.name())
	}
	for _, inner := range l.children() {
		switch first := inner.next(); {
		case pending[first] != nil:
			inner.expect(":")
			*pending[first] = r.shape(inner, path+"."+first, new(codec.Member))
			delete(pending, first)
		case own != nil:
			r.member(inner, first, path, own)
		default:
			inner.fail("it is indented too far")
		}
	}
	if l.end(); len(pending) > 0 {
		l.fail("a line for its keys or items is missing")
	}
	return whole
}

func hasItems(k codec.Kind) bool {
	return k == codec.KindList || k == codec.KindArray || k == codec.KindMap || k == codec.KindPointer
}

func kindOf(l *line, text string) codec.Kind {
	if kindPattern.match(text) == nil {
		l.fail("%.60q is no kind of value", text)
	}
	return codec.Kind(text)
}

// newShape returns the shape of a key that has no line of its own.
func newShape(l *line, kind string) *codec.Shape {
	if hasItems(codec.Kind(kind)) {
		l.fail("a key that is a %s needs a line of its own", kind)
	}
	return &codec.Shape{Kind: kindOf(l, kind)}
}

// member reads a field, a case, a constant or a removed name.
func (r reader) member(l *line, first, path string, of *codec.Shape) {
	switch {
	case l.take(":"):
		f := codec.Member{Name: l.unquote(first)}
		f.Shape = r.shape(l, path+"."+word(f.Name), &f)
		of.Fields = append(of.Fields, f)
	case l.take("="):
		c := codec.Constant{Stored: l.next(), Retired: l.take("retired")}
		if l.unquote(c.Stored); first != "_" {
			c.Name = first
		}
		of.Constants = append(of.Constants, c)
	case first == "removed":
		of.Removed = append(of.Removed, l.name())
	default:
		l.fail("want a field, a constant or a removed name, found %.60q", first)
	}
	l.end()
}
