package generate

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/outline"
)

//go:embed csharp/*.cs
var csRuntime embed.FS

// cSharp writes a Unity package. Godot and Mono take its sources as they are.
func cSharp(game Game) (files, error) {
	w := &csWriter{Game: game, taken: names{}, classes: map[*outline.Schema]string{}}
	for _, reserved := range csReserved {
		w.taken.free(reserved)
	}
	space := w.taken.free(identifier(game.Name) + "Client")
	client := files{"Runtime/Game.cs": marked(w.source(space))}
	runtime, err := fs.ReadDir(csRuntime, "csharp")
	for i := 0; err == nil && i < len(runtime); i++ {
		var source []byte
		source, err = csRuntime.ReadFile("csharp/" + runtime[i].Name())
		client["Runtime/"+runtime[i].Name()] = marked(source)
	}
	var errPackage, errAssembly error
	client["package.json"], errPackage = json.MarshalIndent(map[string]any{
		"name": "com.reprise." + packageName(game), "version": packageVersion(game), "displayName": space, "description": packageDescription(game),
		"unity": "2021.3", "dependencies": map[string]string{"com.unity.nuget.newtonsoft-json": "3.2.1"},
	}, "", "  ")
	client["Runtime/"+space+".asmdef"], errAssembly = json.MarshalIndent(map[string]any{"name": space, "noEngineReferences": true, "note": mark}, "", "  ")

	// Unity passes over a file of a package that has no file of this kind beside it.
	for _, path := range append(slices.Collect(maps.Keys(client)), "Runtime") {
		id := uuid.NewSHA1(uuid.NameSpaceURL, []byte(space+"/"+path))
		client[path+".meta"] = fmt.Appendf(nil, "fileFormatVersion: 2\nguid: %x\n# %s\n", id[:], mark)
	}
	return client, errors.Join(err, errPackage, errAssembly)
}

// csReserved are the names that the generated source needs for something else.
var csReserved = []string{
	"Topics", "Client", "Options", "State", "Node", "Barrier", "Refusal", "None", "Topic", "Command", "Query", "Event",
	"Reprise", "System", "Newtonsoft", "List", "Dictionary", "JToken", "JsonProperty", "NullValueHandling", "Task",
}

var wordPattern = regexp.MustCompile(`[\pL\p{Nd}]+`)

// identifier makes a name such as HasFocus of any text.
func identifier(text string) (name string) {
	for _, word := range wordPattern.FindAllString(text, -1) {
		letters := []rune(word)
		name += strings.ToUpper(string(letters[0])) + string(letters[1:])
	}
	if name == "" || name[0] <= '9' {
		return "X" + name
	}
	return name
}

// names has those that are in use in one scope.
type names map[string]bool

// free takes a name, with a number after it if it is in use.
func (taken names) free(plain string) string {
	name := plain
	for n := 2; taken[name]; n++ {
		name = plain + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}

type csWriter struct {
	Game
	taken   names
	classes map[*outline.Schema]string
	open    []*outline.Schema // named lists and maps that are being spelled
	types   []string
}

func (w *csWriter) source(space string) []byte {
	var topics strings.Builder
	fields := names{"Topics": true}
	for _, t := range w.Topics {
		name := identifier(t.Name)
		var typ string
		switch {
		case t.Kind == outline.Signal || t.Kind == bus.KindEvent.String():
			typ = "Event<" + w.typeOf(t.Payload, name) + ">"
		case t.Senders == outline.Game:
			continue
		case t.Kind == bus.KindQuery.String():
			typ = "Query<" + w.typeOf(t.Payload, name) + ", " + w.typeOf(cmp.Or(t.Answer, new(outline.Schema)), name+"Answer") + ">"
		default:
			typ = "Command<" + w.typeOf(t.Payload, name) + ">"
		}
		fmt.Fprintf(&topics, "        public static readonly %s %s = new %[1]s(%[3]s);\n", typ, fields.free(name), quoted(t.Name))
	}
	return fmt.Appendf(nil, `using System.Collections.Generic;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;
using Reprise;

namespace %s
{
    public static class Topics
    {
%s    }
%s}
`, space, &topics, strings.Join(w.types, ""))
}

var csNumbers = map[string]string{
	"int8": "sbyte", "int16": "short", "int32": "int", "int64": "long", "int": "long",
	"uint8": "byte", "uint16": "ushort", "uint32": "uint", "uint64": "ulong", "uint": "ulong",
	"float": "float", "double": "double", "bigint": "System.Numerics.BigInteger",
}

// typeOf spells a schema. A struct that has no name gets the given one.
func (w *csWriter) typeOf(s *outline.Schema, name string) string {
	switch alternatives := s.Alternatives(); {
	case s.Ref != "":
		named := w.Schemas[s.Name()]
		if w.classes[named] == "" && slices.Contains(w.open, named) { // such as a list of itself
			return "JToken"
		}
		w.open = append(w.open, named)
		defer func() { w.open = w.open[:len(w.open)-1] }()
		return w.typeOf(named, identifier(s.Name()))
	case s.IsFloat():
		return csNumbers[s.AnyOf[0].Format]
	case s.Cases:
		return w.class(s, name, alternatives)
	case len(alternatives) > 0:
		inner := w.typeOf(alternatives[0], name)
		if inner == "bool" || slices.Contains(slices.Collect(maps.Values(csNumbers)), inner) {
			return inner + "?"
		}
		return inner
	case s.Type == "array":
		return "List<" + w.typeOf(s.Items, name+"Item") + ">"
	case s.Type == "object" && s.Rest != nil && s.Rest.Not == nil:
		return "Dictionary<string, " + w.typeOf(s.Rest, name+"Item") + ">"
	case s.Type == "object" && len(s.Properties) == 0:
		return "None"
	case s.Type == "object":
		return w.class(s, name, []*outline.Schema{s})
	case s.Type == "integer":
		return csNumbers[s.Format]
	case s.Format == "byte":
		return "byte[]"
	}
	return cmp.Or(map[string]string{"boolean": "bool", "string": "string"}[s.Type], "JToken")
}

// class declares one with the members of some objects, once. Those of an interface's cases are null, all but one.
func (w *csWriter) class(s *outline.Schema, name string, objects []*outline.Schema) string {
	if w.classes[s] != "" {
		return w.classes[s]
	}
	name = w.taken.free(name)
	w.classes[s] = name
	var members strings.Builder
	fields := names{name: true, "Equals": true, "GetHashCode": true, "GetType": true, "ToString": true}
	for _, object := range objects {
		for _, member := range slices.Sorted(maps.Keys(object.Properties)) {
			schema, attribute := object.Properties[member], quoted(member)
			if object != s {
				schema = &outline.Schema{AnyOf: []*outline.Schema{schema}}
			} else if slices.Contains(s.Required, member) {
				attribute += ", NullValueHandling = NullValueHandling.Include"
			}
			field := fields.free(identifier(member))
			fmt.Fprintf(&members, "        [JsonProperty(%s)] public %s %s;\n", attribute, w.typeOf(schema, name+field), field)
		}
	}
	w.types = append(w.types, fmt.Sprintf("\n    public sealed class %s\n    {\n%s    }\n", name, &members))
	return name
}
