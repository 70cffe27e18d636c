// Package nats prepares a NATS server of your own to carry games. docs/protocol.md
// lists the subjects and headers that a program with a NATS library needs.
//
// The server needs the [Subjects.Mappings]. Package embedded runs one that has
// them, with permissions and back-pressure.
package nats

import (
	"fmt"
	"strings"

	"github.com/reprise/reprise/internal/net/protocol"
)

// Subjects is the namespace of a game's subjects, such as "app".
type Subjects string

// Mapping is one subject mapping of a NATS server.
type Mapping struct{ From, To string }

// Mappings returns the two mappings that send a game's messages through its host.
// Without them, plain clients would reach each other directly and bypass the log.
func (s Subjects) Mappings() []Mapping {
	p := protocol.Subjects(s)
	return []Mapping{{p.Game() + ">", p.In() + ">"}, {p.Out() + ">", p.Game() + ">"}}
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
