// Package secret finds the values that a game has marked with reprise:"secret", in its
// states and payloads, and puts stand-ins in their place. It needs none of the game's code:
// the [Marks] travel as text in logs and slots. docs/reports.md describes the rules.
package secret

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/codec"
)

// MaxText is the most bytes that one build's marks may take as text.
const MaxText = 256 << 10

// Class is a kind of stored thing.
type Class string

// The classes. Payloads and answers are JSON, and belong to no process. The others are states.
const (
	Type    Class = "type"
	Payload Class = "payload"
	Answer  Class = "answer"
	Input   Class = "task-input"
	Result  Class = "task-result"
	Scene   Class = "scene-data"
)

// Thing names what has a shape: the state of a type, the payload of a topic and so on.
type Thing struct {
	Class   Class
	Process string // the guest, or "" for the host
	Name    string
}

func (t Thing) String() string {
	if t.Process != "" && !t.isJSON() {
		t.Name = t.Process + "/" + t.Name
	}
	return strings.TrimSpace(string(t.Class) + " " + t.Name)
}

func (t Thing) isJSON() bool { return t.Class == Payload || t.Class == Answer }

// Marks says where secrets lie, for any number of builds of a game. A value is secret
// if any of them has marked its place. The zero value marks nothing.
type Marks struct {
	trees map[string][]tree // by Thing
	words map[string]bool   // the names of the game's own fields, types, topics and scenes
}

// tree is as much of one shape as leads to a secret, or lies inside one. Its root is first.
type tree []*node

type node struct {
	Kind   codec.Kind `json:"kind"`
	Secret bool       `json:"secret,omitempty"`
	// Zero is the stand-in for a type that only takes certain values: its zero value, as it is stored.
	Zero []byte `json:"zero,omitempty"`
	// Few says that the type has few values, or that they name components. One of them elsewhere is no copy.
	Few bool `json:"few,omitempty"`

	// The links count from 1. 0 stands for a part with no secret.
	Key    int     `json:"key,omitempty"`
	Elem   int     `json:"elem,omitempty"`
	Fields []field `json:"fields,omitempty"`

	tree tree
}

type field struct {
	Names []string `json:"names"` // the present one first
	Node  int      `json:"node,omitempty"`
}

// written is the text's schema.
type written struct {
	Things map[string][]tree `json:"things"`
	Words  []string          `json:"words"`
}

// Empty reports whether nothing is marked.
func (m *Marks) Empty() bool { return len(m.trees) == 0 }

// Has reports whether a thing may hold a secret.
func (m *Marks) Has(t Thing) bool { return len(m.trees[t.String()]) > 0 }

// Text returns the marks as logs and slots carry them. It is empty if they are.
func (m *Marks) Text() string {
	if m.Empty() {
		return ""
	}
	text, _ := json.Marshal(written{m.trees, slices.Sorted(maps.Keys(m.words))}) // it has only texts, numbers and bytes
	return string(text)
}

// Read adds the marks in a text, which may be empty.
func (m *Marks) Read(text string) error {
	if text == "" {
		return nil
	}
	var w written
	if err := json.Unmarshal([]byte(text), &w); err != nil {
		return fmt.Errorf("its marks of secrets are malformed: %w", err)
	}
	for thing, trees := range w.Things {
		for _, t := range trees {
			if !t.isSound() {
				return errors.New("its marks of secrets are malformed")
			}
			m.addTree(thing, t)
		}
	}
	m.AddWords(w.Words...)
	return nil
}

func (t tree) isSound() bool {
	stray := func(link int) bool { return link < 0 || link > len(t) }
	return len(t) > 0 && !slices.ContainsFunc(t, func(n *node) bool {
		return n == nil || stray(n.Key) || stray(n.Elem) || n.Zero != nil && codec.Valid(n.Zero) != nil ||
			slices.ContainsFunc(n.Fields, func(f field) bool { return stray(f.Node) || len(f.Names) == 0 })
	})
}

func (m *Marks) addTree(thing string, t tree) {
	if slices.ContainsFunc(m.trees[thing], t.equals) {
		return
	}
	for _, n := range t {
		n.tree = t
	}
	if m.trees == nil {
		m.trees = map[string][]tree{}
	}
	m.trees[thing] = append(m.trees[thing], t)
}

func (t tree) equals(other tree) bool {
	return slices.EqualFunc(t, other, func(a, b *node) bool {
		return a.Kind == b.Kind && a.Secret == b.Secret && a.Few == b.Few && a.Key == b.Key && a.Elem == b.Elem && slices.Equal(a.Zero, b.Zero) &&
			slices.EqualFunc(a.Fields, b.Fields, func(a, b field) bool { return a.Node == b.Node && slices.Equal(a.Names, b.Names) })
	})
}

// AddWords notes names that the game's code has. A secret that happens to be one of
// them is not looked for outside its own place, since it gives nothing away there.
func (m *Marks) AddWords(words ...string) {
	if m.words == nil {
		m.words = map[string]bool{}
	}
	for _, word := range words {
		m.words[word] = true
	}
}
