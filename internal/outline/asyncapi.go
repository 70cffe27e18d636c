package outline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
)

// Document is an AsyncAPI 3 document, with the game as its application.
type Document struct {
	AsyncAPI           string               `json:"asyncapi"`
	Info               info                 `json:"info"`
	DefaultContentType string               `json:"defaultContentType"`
	Channels           map[string]*channel  `json:"channels"`
	Operations         map[string]operation `json:"operations"`
	Components         struct {
		Schemas map[string]*Schema `json:"schemas,omitempty"`
	} `json:"components"`
}

type info struct {
	Title   string `json:"title"`
	Version string `json:"version"`
}

type channel struct {
	Address  string             `json:"address"`
	Messages map[string]message `json:"messages"`
	Kind     string             `json:"x-kind"`
	Senders  string             `json:"x-senders"`
	Public   bool               `json:"x-public,omitzero"`
	Private  bool               `json:"x-private,omitzero"`
	BuiltIn  bool               `json:"x-built-in,omitzero"`
}

type message struct {
	Payload *Schema `json:"payload"`
}

type operation struct {
	Action string `json:"action"`
	way
	Reply *way `json:"reply,omitempty"`
}

// way is a message on a channel.
type way struct {
	Channel  ref   `json:"channel"`
	Messages []ref `json:"messages"`
}

type ref struct {
	To string `json:"$ref"`
}

func wayOf(topic, message string) *way {
	return &way{ref{"#/channels/" + topic}, []ref{{"#/channels/" + topic + "/messages/" + message}}}
}

// Document returns the description for a game in a namespace.
func (d *Description) Document(game, version, namespace string) *Document {
	doc := &Document{
		AsyncAPI: "3.0.0", Info: info{game, cmp.Or(version, "unversioned")}, DefaultContentType: "application/json",
		Channels: map[string]*channel{}, Operations: map[string]operation{},
	}
	doc.Components.Schemas = d.Schemas
	for _, t := range d.Topics {
		c := &channel{cmp.Or(namespace, bus.DefaultNamespace) + "." + t.Name, map[string]message{"payload": {t.Payload}}, t.Kind, t.Senders, t.Public, t.Private, t.BuiltIn}
		op := operation{Action: "receive", way: *wayOf(t.Name, "payload")}
		if t.Kind == Signal || t.Kind == bus.KindEvent.String() || t.Senders == Game {
			op.Action = "send"
		}
		if t.Answer != nil {
			c.Messages["answer"], op.Reply = message{t.Answer}, wayOf(t.Name, "answer")
		}
		doc.Channels[t.Name], doc.Operations[t.Name] = c, op
	}
	return doc
}

// Description is the reverse of [Description.Document]. It also returns the namespace.
func (doc *Document) Description() (d *Description, namespace string) {
	d = &Description{Schemas: doc.Components.Schemas}
	for _, name := range slices.Sorted(maps.Keys(doc.Channels)) {
		if c := doc.Channels[name]; c != nil {
			namespace, _, _ = strings.Cut(c.Address, ".")
			d.Topics = append(d.Topics, Topic{name, c.Kind, c.Senders, c.Public, c.Private, c.BuiltIn, c.Messages["payload"].Payload, c.Messages["answer"].Payload})
		}
	}
	return d, namespace
}
