// Package nats names a game's subjects and headers on a NATS server, for programs
// that use a NATS library and not the Go client. docs/protocol.md describes the wire.
//
// The server needs the [Subjects.Mappings]. Package embedded runs one that has
// them, with permissions and back-pressure.
package nats

import (
	"fmt"
	"strings"

	"github.com/reprise/reprise/bus"
)

// root is the first token of every subject that is not a game's own.
const root = "_reprise"

// Subjects is a namespace, and names the subjects that belong to it. A method
// whose result ends in a dot returns a prefix, which a topic or ">" completes.
type Subjects string

// SubjectsOf checks a namespace. The empty one is [bus.DefaultNamespace].
func SubjectsOf(namespace string) (Subjects, error) {
	if namespace == "" {
		return bus.DefaultNamespace, nil
	}
	if strings.HasPrefix(namespace, "_") {
		return "", fmt.Errorf("namespace %.80q starts with '_', which is kept for the bus's own subjects", namespace)
	}
	return Subjects(namespace), bus.CheckName("namespace", namespace)
}

func (s Subjects) own(rest string) string { return root + "." + string(s) + "." + rest }

// Game is the prefix that plain clients publish and subscribe under.
func (s Subjects) Game() string { return string(s) + "." }

// In is the prefix under which the host hears what is published under Game.
func (s Subjects) In() string { return s.own("in.") }

// Out is the prefix under which the host publishes what subscribers hear under Game.
func (s Subjects) Out() string { return s.own("out.") }

// Batch takes numbered inputs from Go clients and guests.
func (s Subjects) Batch() string { return s.own("batch") }

// Feed answers polls for the log's blocks.
func (s Subjects) Feed() string { return s.own("feed") }

// Status answers with the host's status as JSON.
func (s Subjects) Status() string { return s.own("status") }

// Started is where a host announces that it has begun to serve.
func (s Subjects) Started() string { return s.own("started") }

// Public is the prefix of the events that every player may see.
func (s Subjects) Public() string { return s.own("public.") }

// Players is the prefix of all that belongs to single players.
func (s Subjects) Players() string { return s.own("player.") }

// PlayerIn is the prefix under which one player sends.
func (s Subjects) PlayerIn(name string) string { return s.Players() + name + ".in." }

// PlayerEvents is the prefix of the events addressed to one player.
func (s Subjects) PlayerEvents(name string) string { return s.Players() + name + ".events." }

// PlayerInbox is what a player gives its NATS library as the inbox prefix. Such
// libraries add the dot themselves.
func (s Subjects) PlayerInbox(name string) string { return s.Players() + name + ".inbox" }

// Mapping is one subject mapping of a NATS server.
type Mapping struct{ From, To string }

// Mappings returns the two mappings without which plain clients would reach
// each other and bypass the log.
func (s Subjects) Mappings() []Mapping {
	return []Mapping{{s.Game() + ">", s.In() + ">"}, {s.Out() + ">", s.Game() + ">"}}
}

// MappingsConfig returns the block for a stock nats-server's configuration file
// that lets it carry the given games.
func MappingsConfig(games ...Subjects) string {
	var config strings.Builder
	config.WriteString("mappings {\n")
	for _, game := range games {
		for _, m := range game.Mappings() {
			fmt.Fprintf(&config, "  %q: %q\n", m.From, m.To)
		}
	}
	config.WriteString("}\n")
	return config.String()
}

// Owner is the name in the owner's credential. No player can have it.
const Owner = "owner"

// User returns the NATS user name under which name joins this game:
// "NAMESPACE.NAME", or the name alone in the default namespace.
func (s Subjects) User(name string) string {
	if s == bus.DefaultNamespace {
		return name
	}
	return s.Game() + name
}

// ParseUser is the inverse of [Subjects.User]. It checks neither part.
func ParseUser(user string) (game Subjects, name string) {
	if namespace, name, found := strings.Cut(user, "."); found {
		return Subjects(namespace), name
	}
	return bus.DefaultNamespace, user
}
