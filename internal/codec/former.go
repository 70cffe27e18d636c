package codec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A field's reprise tag is a list of options. Two of them say what a struct once was:
//
//	Health int      `reprise:"was=HP,was=Life"`
//	_      struct{} `reprise:"removed=Mana"`

func (m *member) options() []string {
	return strings.FieldsFunc(m.Tag.Get("reprise"), func(r rune) bool { return r == ',' || r == ' ' })
}

func (m *member) tagged(option string) bool { return slices.Contains(m.options(), option) }

// names returns the values that the tag gives to "was" or "removed".
func (m *member) names(option string) (names []string) {
	for _, given := range m.options() {
		if name, ok := strings.CutPrefix(given, option+"="); ok {
			names = append(names, name)
		}
	}
	return names
}

// keys returns such names as they are stored.
func (m *member) keys(option string) (keys []string) {
	s := m.storage()
	for _, s.name = range m.names(option) {
		keys = append(keys, s.key(m))
	}
	return keys
}

// tagFault says what is wrong with a member's reprise tag, if anything.
func (m *member) tagFault() string {
	for _, given := range m.options() {
		switch option, name, _ := strings.Cut(given, "="); {
		case given == "transient", given == "required", given == "secret" && m.Name != "_", option == "removed" && name != "":
		case option == "was" && name != "" && m.Name != "_" && m.storage().embedded == nil:
		default:
			return "has the option " + given + ` in its reprise tag: want transient, required, secret, removed=NAME, or was=NAME on a field that has a name`
		}
	}
	return ""
}

// checkFormerKeys refuses a struct in which a stored key could mean two things.
func (p *Plan) checkFormerKeys() {
	taken := map[string]string{}
	for _, f := range p.fields {
		taken[f.key] = "the field " + f.goName
	}
	claim := func(key, field, as string) {
		if other, used := taken[key]; used {
			p.refuse(field, "says that "+strings.TrimPrefix(showPath([]byte(key)), ".")+" "+as+", and it is also "+other+": a name cannot be used again")
		}
		taken[key] = "a name that " + as
	}
	for _, f := range p.fields {
		for _, key := range f.former {
			claim(key, f.goName, "was renamed")
		}
	}
	for _, key := range p.removed {
		claim(key, "", "was removed")
	}
}

// findFormer returns the index of the field that once had a key, or -1.
func (p *Plan) findFormer(key []byte) int {
	return slices.IndexFunc(p.fields, func(f field) bool { return slices.Contains(f.former, string(key)) })
}

// RenamedCase says that the case now of the interface I once had another name.
func RenamedCase[I any](former, now string) Cases {
	c := CasesOf[I](nil)
	c.renamed = map[string]string{former: now}
	return c
}

func (c *Catalog) checkRenamed(lists []Cases) error {
	var errs []error
	for _, list := range lists {
		for former := range list.renamed {
			if known, now := c.cases[list.of], Latest(c.renamed[list.of], former); known[former] != nil || known[now] == nil {
				errs = append(errs, fmt.Errorf("the case %q of %v is renamed to %q: the game must list the second, and not the first", former, list.of, now))
			}
		}
	}
	return errors.Join(errs...)
}

// Latest follows a name through all its renamings. In a cycle of them, it returns a name that is itself renamed.
func Latest(renamed map[string]string, name string) string {
	for range len(renamed) {
		now, ok := renamed[name]
		if !ok {
			break
		}
		name = now
	}
	return name
}
