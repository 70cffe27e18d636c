package outline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Summary spells a schema on one line, such as {at!: Place, tags: [string]}. A nil one is "".
func (s *Schema) Summary() string {
	switch {
	case s == nil:
		return ""
	case s.Ref != "":
		return s.Name()
	case s.AnyOf != nil:
		var alternatives []string
		for _, one := range s.AnyOf {
			if one != nil && one.Pattern != unnumbered.Pattern {
				alternatives = append(alternatives, one.Summary())
			}
		}
		return strings.Join(alternatives, " or ")
	case s.Type == "array":
		return "[" + s.Items.Summary() + "]"
	case s.Type == "object":
		return "{" + strings.Join(s.memberSummaries(), ", ") + "}"
	case s.Type == "string" && s.Format != "":
		return s.Format + " string"
	}
	return cmp.Or(s.Format, s.Type, "any")
}

func (s *Schema) memberSummaries() (members []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		mark := ""
		if slices.Contains(s.Required, name) && len(s.Properties) > 1 {
			mark = "!"
		}
		members = append(members, name+mark+": "+s.Properties[name].Summary())
	}
	if s.Rest != nil && s.Rest.Not == nil {
		members = append(members, "*: "+s.Rest.Summary())
	}
	return members
}
