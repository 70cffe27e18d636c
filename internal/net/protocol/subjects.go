// Package protocol names the subjects, headers and users by which a host and its
// clients talk over NATS. docs/protocol.md describes what they say.
package protocol

import (
	"fmt"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
)

// root is the first token of every subject that is not a game's own.
const root = "_reprise"

// DefaultPatience is how long a client looks for a host that has gone.
const DefaultPatience = time.Minute

// Subjects is a game's namespace. Its methods name the subjects that belong to it.
// A result that ends in a dot is a prefix: add a topic, or ">", to make a subject.
type Subjects string

// SubjectsOf returns the subjects of a namespace, or an error if its name is not
// valid. The empty namespace stands for [bus.DefaultNamespace].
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

// Batch is where Go clients and guests send their numbered inputs.
func (s Subjects) Batch() string { return s.own("batch") }

// Feed is where Go clients and guests ask for the log's blocks.
func (s Subjects) Feed() string { return s.own("feed") }

// Status is where a client asks for the host's status, which comes as JSON.
func (s Subjects) Status() string { return s.own("status") }

// Started is where a host announces that it has begun to serve.
func (s Subjects) Started() string { return s.own("started") }

// Public is the prefix of the events that every player may see.
func (s Subjects) Public() string { return s.own("public.") }

// Players is the prefix of the subjects that each belong to one player.
func (s Subjects) Players() string { return s.own("player.") }

// PlayerIn is the prefix under which one player sends.
func (s Subjects) PlayerIn(name string) string { return s.Players() + name + ".in." }

// PlayerEvents is the prefix of the events addressed to one player.
func (s Subjects) PlayerEvents(name string) string { return s.Players() + name + ".events." }

// PlayerInbox is what a player gives its NATS library as the inbox prefix. Such
// libraries add the dot themselves.
func (s Subjects) PlayerInbox(name string) string { return s.Players() + name + ".inbox" }

// Presence is where the embedded server tells the host that a player has arrived or left.
// It lies among the players' inputs, under the one name that no player has.
func (s Subjects) Presence(name string, present bool) string {
	if present {
		return s.PlayerIn(Owner) + Arrived + "." + name
	}
	return s.PlayerIn(Owner) + "left." + name
}

// Arrived is the token for an arrival in a subject from [Subjects.Presence].
const Arrived = "arrived"

// PlayerSilence is how long a player may be silent before it counts as gone.
const PlayerSilence = 14 * time.Second

// Describe is the topic on which the owner or a player asks for the game's description. Nothing is logged.
const Describe = "lifecycle.describe"

// Here is the topic on which a sender says only that it is there. A reply names the host. Nothing is logged.
const Here = "lifecycle.here"

// GuestWatch is the topic on which a guest tells the host where to ask it watched queries, and answers those. Nothing is logged.
const GuestWatch = "lifecycle.guest-watch"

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

// ParseUser is the inverse of [Subjects.User]. It does not check that the names are valid.
func ParseUser(user string) (game Subjects, name string) {
	if namespace, name, found := strings.Cut(user, "."); found {
		return Subjects(namespace), name
	}
	return bus.DefaultNamespace, user
}

// Mapping is one subject mapping of a NATS server.
type Mapping struct{ From, To string }

// Mappings returns the two mappings that send a game's messages through its host.
// Without them, plain clients would reach each other directly and bypass the log.
func (s Subjects) Mappings() []Mapping {
	return []Mapping{{s.Game() + ">", s.In() + ">"}, {s.Out() + ">", s.Game() + ">"}}
}
