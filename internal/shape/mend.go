package shape

import (
	"cmp"
	"fmt"
	gofmt "go/format"
	gotoken "go/token"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
)

// This file writes the Go that mends a problem.

func indent(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") }

// goName spells a type as the game's own code would.
func goName(t reflect.Type) string {
	qualifier := regexp.MustCompile(`[\w./-]+\.`)
	return qualifier.ReplaceAllStringFunc(t.String(), func(path string) string {
		if name := path[strings.LastIndexByte(path, '/')+1:]; slices.Contains([]string{"bus.", "state.", "lifecycle.", "time.", "big.", "rand."}, name) {
			return name
		}
		return ""
	})
}

// summary spells a shape on one line.
func summary(s *codec.Shape) string {
	var text string
	for steps := 0; s.Elem != nil && steps < 8; s, steps = s.Elem, steps+1 {
		if s.Key != nil {
			text += "map[" + string(s.Key.Kind) + "]"
		} else {
			text += prefix(s, nil)
		}
	}
	if s.Kind == codec.KindBytes && s.Len > 0 {
		return fmt.Sprintf("%s[%d]byte", text, s.Len)
	}
	return text + string(s.Kind)
}

func memberNoun(s *codec.Shape) string {
	if s.Kind == codec.KindCases {
		return "case"
	}
	return "field"
}

// options spells a reprise tag's options, such as "was=HP,was=Life".
func options(option string, names []string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = option + "=" + strings.Trim(name, "[]")
	}
	return strings.Join(spelled, ",")
}

func removedField(names ...string) string {
	return fmt.Sprintf("_ struct{} `reprise:%q`", options("removed", names))
}

// mendLost declares names that are stored, and that a struct or interface lacks. heir is what they have become, or nil.
func mendLost(in *codec.Shape, heir *codec.Member, names []string) string {
	if in.Kind == codec.KindCases {
		now := "NEW NAME"
		if heir != nil {
			now = heir.Name
		}
		var lines []string
		for _, name := range names {
			lines = append(lines, fmt.Sprintf("lifecycle.RenamedCase[%s](%q, %q),", goName(in.Go), name, now))
		}
		return "if it was renamed, add to Changes:\n" + indent(strings.Join(lines, "\n")) + "\nor list it in Cases again. A lifecycle.Migrate can take a case that is no longer used out of saves"
	}
	removal := fmt.Sprintf("if it is gone for good, add to %s:\n%s", goName(in.Go), indent(removedField(names...)))
	if heir == nil || heir.Go.Type == nil {
		return fmt.Sprintf("%s\nor if it was renamed, tag the field `reprise:%q`", removal, options("was", names))
	}
	tag, added := string(heir.Go.Tag), options("was", names)
	if given, has := heir.Go.Tag.Lookup("reprise"); has {
		tag = strings.Replace(tag, "reprise:"+strconv.Quote(given), "reprise:"+strconv.Quote(given+","+added), 1)
	} else {
		tag = strings.TrimSpace(tag + " reprise:" + strconv.Quote(added))
	}
	return fmt.Sprintf("if it is now %s, write:\n%s\nor %s", heir.Go.Name, indent(fmt.Sprintf("%s %s `%s`", heir.Go.Name, goName(heir.Go.Type), tag)), removal)
}

// declaration spells a change. now is the entry that it leads to, if this build has that.
func declaration(c Change, now *Entry) string {
	thing := capital(string(c.Thing))
	switch {
	case c.Now == "":
		return fmt.Sprintf("add to Changes:\n    lifecycle.Removed%s(%q),", thing, c.Former)
	case c.Thing == erased.ThingType:
		return fmt.Sprintf("add to the Define of %q:\n    lifecycle.Renamed(%q),", c.Now, c.Former)
	case c.Thing == erased.ThingTopic:
		return fmt.Sprintf("add to Changes:\n    lifecycle.RenamedTopic(%q, %s),", c.Former, topicValue(cmp.Or(now, &Entry{Class: Signal, Name: c.Now})))
	}
	return fmt.Sprintf("add to Changes:\n    lifecycle.Renamed%s(%q, %q),", thing, c.Former, c.Now)
}

// topicValue spells a topic of this build. The variable that the game has for it would do as well.
func topicValue(e *Entry) string {
	var types []string
	for _, role := range []string{Payload, Answer} {
		if s := e.Part(role); s != nil {
			types = append(types, goName(s.Go))
		}
	}
	name := capital(string(e.Class))
	if types != nil {
		name += "[" + strings.Join(types, ", ") + "]"
	}
	domain, verb, _ := strings.Cut(e.Name, ".")
	return fmt.Sprintf("bus.New%s(%q, %q)", name, domain, verb)
}

func capital(name string) string {
	letters := []rune(name)
	letters[0] = unicode.ToUpper(letters[0])
	return string(letters)
}

// identifier makes an exported Go name of any name.
func identifier(name string) string {
	var joined string
	for _, part := range strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		joined += capital(part)
	}
	if !gotoken.IsExported(joined) {
		return "X" + joined
	}
	return joined
}

// oldType declares a Go type that holds a stored shape. It uses this build's types for the parts that still fit them.
func oldType(name string, was, now *codec.Shape, json bool) string {
	d := declarer{json: json, names: map[*codec.Shape]string{}, root: name}
	d.declare(was, now)
	source := strings.Join(d.types, "\n")
	if formatted, err := gofmt.Source([]byte(source)); err == nil {
		source = string(formatted)
	}
	return strings.ReplaceAll(strings.TrimSpace(source), "\t", "    ")
}

type declarer struct {
	json  bool
	root  string
	names map[*codec.Shape]string
	types []string
}

var goKinds = map[codec.Kind]string{
	codec.KindID: "state.SaveID", codec.KindTime: "time.Time", codec.KindDuration: "time.Duration", codec.KindText: "string",
	codec.KindBytes: "[]byte", codec.KindBigInt: "big.Int", codec.KindPCG: "rand.PCG",
	codec.KindCustom: "TheTypeThatItWas", codec.KindCases: "TheInterfaceThatItWas",
}

// declare gives a shape a named type. now is what this build has in its place, or nil.
func (d *declarer) declare(was, now *codec.Shape) string {
	name, i := d.root, len(d.types)
	if i > 0 {
		name += "Part" + strconv.Itoa(i)
	}
	d.names[was], d.types = name, append(d.types, "")
	body := d.body(was, cmp.Or(now, new(codec.Shape)))
	d.types[i] = "type " + name + " " + body
	return name
}

func (d *declarer) refer(was, now *codec.Shape) string {
	switch {
	case d.names[was] != "":
		return d.names[was]
	case now != nil && (fits(was, now, d.json) || was.Kind == codec.KindCases && now.Kind == codec.KindCases):
		return goName(now.Go)
	case was.Kind == codec.KindStruct || was.Kind == codec.KindTuple || holdsItself(was):
		return d.declare(was, now)
	}
	return d.body(was, cmp.Or(now, new(codec.Shape)))
}

func (d *declarer) body(was, now *codec.Shape) string {
	switch {
	case was.Key != nil:
		return "map[" + d.refer(was.Key, now.Key) + "]" + d.refer(was.Elem, now.Elem)
	case was.Elem != nil:
		return prefix(was, nil) + d.refer(was.Elem, now.Elem)
	case was.Kind != codec.KindStruct && was.Kind != codec.KindTuple:
		return cmp.Or(goKinds[was.Kind], string(was.Kind))
	}
	lines := []string{"struct {"}
	if was.Kind == codec.KindTuple {
		lines = append(lines, "_ struct{} `cbor:\",toarray\"`")
	}
	for _, f := range was.Fields {
		var inner *codec.Shape
		if next := (&comparison{json: d.json}).find(now, f.Name); next != nil {
			inner = next.Shape
		}
		lines = append(lines, identifier(f.Name)+" "+d.refer(f.Shape, inner)+tagOf(f))
	}
	if len(was.Removed) > 0 {
		lines = append(lines, removedField(was.Removed...))
	}
	return strings.Join(append(lines, "}"), "\n")
}

func tagOf(f codec.Member) string {
	var tags []string
	switch {
	case strings.HasPrefix(f.Name, "["):
		tags = append(tags, fmt.Sprintf("cbor:%q", strings.Trim(f.Name, "[]")+",keyasint"))
	case f.Quoted:
		tags = append(tags, fmt.Sprintf("json:%q", f.Name+",string"))
	case identifier(f.Name) != f.Name:
		tags = append(tags, fmt.Sprintf("json:%q", f.Name))
	}
	if len(f.Was) > 0 {
		tags = append(tags, fmt.Sprintf("reprise:%q", options("was", f.Was)))
	}
	if tags == nil {
		return ""
	}
	return " `" + strings.Join(tags, " ") + "`"
}
