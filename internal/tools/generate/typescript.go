package generate

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/outline"
)

//go:embed ts/*.js ts/*.d.ts ts/package.json
var tsRuntime embed.FS

// typeScript writes a package that needs no build: JavaScript, and declarations for it.
func typeScript(game Game) (files, error) {
	client := files{"index.js": marked(tsIndex(game)), "index.d.ts": marked(tsDeclarations(game))}
	runtime, err := fs.ReadDir(tsRuntime, "ts")
	for i := 0; err == nil && i < len(runtime); i++ {
		var source []byte
		name := runtime[i].Name()
		if source, err = tsRuntime.ReadFile("ts/" + name); name == "package.json" && err == nil {
			client[name], err = tsPackage(game, source)
		} else {
			client[name] = marked(source)
		}
	}
	return client, err
}

func tsPackage(game Game, template []byte) ([]byte, error) {
	var manifest map[string]json.RawMessage // in which the order of conditions is kept
	if err := json.Unmarshal(template, &manifest); err != nil {
		return nil, err
	}
	delete(manifest, "scripts")
	delete(manifest, "devDependencies")
	for member, text := range map[string]string{"name": packageName(game), "version": packageVersion(game), "description": packageDescription(game)} {
		manifest[member] = json.RawMessage(quoted(text))
	}
	text, err := json.MarshalIndent(manifest, "", "  ")
	return append(text, '\n'), err
}

func tsIndex(game Game) []byte {
	topics, types := map[string]any{}, map[string]any{}
	for _, t := range game.Topics {
		topics[t.Name] = orEmpty(nonEmpty(map[string]any{"payload": tsForm(t.Payload), "answer": tsForm(t.Answer)}))
	}
	for name, s := range game.Schemas {
		types[name] = tsForm(s)
	}
	return fmt.Appendf(nil, `import { Game } from "./game.js";

export { Refusal } from "./refusal.js";

const topics = %s;
const types = %s;

export const connect = (options) => Game.connect({ topics, types }, options);
`, quoted(topics), quoted(orEmpty(nonEmpty(types))))
}

func orEmpty(object any) any {
	if object == nil {
		return struct{}{}
	}
	return object
}

// nonEmpty returns an object without its nil members, or nil if it has no others.
func nonEmpty(object map[string]any) any {
	if maps.DeleteFunc(object, func(_ string, member any) bool { return member == nil }); len(object) == 0 {
		return nil
	}
	return object
}

// tsForm returns where a schema has numbers that plain JSON would not carry, as ts/values.js reads it, or nil.
func tsForm(s *outline.Schema) any {
	switch {
	case s == nil:
		return nil
	case s.Ref != "":
		return s.Name()
	case s.IsFloat():
		return "!float"
	case s.IsWide() && s.Type == "string":
		return "!quoted-big"
	case s.IsWide():
		return "!big"
	case len(s.AnyOf) > 0 && !s.Cases:
		return tsForm(s.Alternatives()[0])
	}
	members := map[string]any{}
	for _, object := range append(s.Alternatives(), s) { // the cases of an interface have a member each
		for name, member := range object.Properties {
			members[name] = tsForm(member)
		}
	}
	return nonEmpty(map[string]any{"items": tsForm(s.Items), "members": nonEmpty(members), "rest": tsForm(s.Rest)})
}

func tsDeclarations(game Game) []byte {
	var calls, events, types strings.Builder
	queries := []string{"never"}
	for _, t := range game.Topics {
		if t.Senders != outline.Game {
			answer := "unknown"
			if t.Answer != nil {
				answer, queries = tsType(t.Answer, "Got"), append(queries, quoted(t.Name))
			}
			fmt.Fprintf(&calls, "  %s: { payload: %s; answer: %s };\n", quoted(t.Name), tsType(t.Payload, "Sent"), answer)
		}
		if t.Kind == outline.Signal || t.Kind == bus.KindEvent.String() {
			fmt.Fprintf(&events, "  %s: %s;\n", quoted(t.Name), tsType(t.Payload, "Got"))
		}
	}
	for _, way := range []string{"Got", "Sent"} {
		fmt.Fprintf(&types, "\n/** %s */\nexport namespace %s {\n", map[string]string{
			"Got": "The game's types, as the game sends them.", "Sent": "The same, as they are sent to it. A member that is left out is zero.",
		}[way], way)
		for _, name := range slices.Sorted(maps.Keys(game.Schemas)) {
			fmt.Fprintf(&types, "  type %s = %s;\n", name, tsType(game.Schemas[name], way))
		}
		types.WriteString("}\n")
	}
	return fmt.Appendf(nil, `import type { Client, Options } from "./client.js";

export * from "./client.js";

export type Game = Client<Calls, Query, Events>;

/** Connects to the game. It fails at once if that does not work, and reconnects by itself from then on. */
export function connect(options: Options): Promise<Game>;

export interface Calls {
%s}

export type Query = %s;

export interface Events {
%s}
%s`, &calls, strings.Join(queries[min(1, len(queries)-1):], " | "), &events, &types)
}

// tsType spells a schema, for what is "Sent" to the game or "Got" from it.
func tsType(s *outline.Schema, way string) string {
	switch {
	case s.Ref != "":
		return way + "." + s.Name()
	case s.IsFloat():
		return "number"
	case s.IsWide():
		return map[string]string{"Got": "bigint", "Sent": "bigint | number"}[way]
	case s.AnyOf != nil:
		var alternatives []string
		for _, one := range s.AnyOf {
			alternatives = append(alternatives, tsType(one, way))
		}
		return strings.Join(alternatives, " | ")
	case s.Type == "array":
		return "(" + tsType(s.Items, way) + ")[]"
	case s.Type == "object":
		return tsObject(s, way)
	}
	return cmp.Or(map[string]string{"integer": "number"}[s.Type], s.Type, "unknown")
}

func tsObject(s *outline.Schema, way string) string {
	var members []string
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		mark := ""
		if slices.Contains(s.Omitted, name) || way == "Sent" && !slices.Contains(s.Required, name) {
			mark = "?"
		}
		members = append(members, quoted(name)+mark+": "+tsType(s.Properties[name], way))
	}
	switch {
	case s.Rest == nil:
		members = append(members, "[name: string]: unknown")
	case s.Rest.Not == nil:
		members = append(members, "[name: string]: "+tsType(s.Rest, way))
	case members == nil:
		members = append(members, "[name: string]: never")
	}
	return "{ " + strings.Join(members, "; ") + " }"
}
