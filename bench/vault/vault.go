// Package vault is a game whose one component holds state of each awkward kind, at any size.
package vault

import (
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Each command takes a number n.
var (
	// Polish changes the vault's nth thing. With a negative n it changes the first, and is then refused.
	Polish = bus.NewCommand[int]("vault", "polish")
	// List asks for the shine of every thing.
	List = bus.NewQuery[bus.None, []Line]("vault", "list")
)

// Line is what [List] says of a thing.
type Line struct {
	Name  string `json:"name"`
	Shine int    `json:"shine"`
}

// Thing is what an interface in the vault holds.
type Thing interface{ line() *Line }

type coin struct{ Line }

// link is one of a ring.
type link struct {
	Line
	Next *link
}

func (l *Line) line() *Line { return l }

// Vault holds its things in one of its fields.
type Vault struct {
	Plain  []Line
	Boxed  []Thing
	ByName map[string]Line
	Ring   []*link
}

// Kind is a way to hold things.
type Kind func(v *Vault, lines []Line)

// Plain holds them in a slice of structs.
func Plain(v *Vault, lines []Line) { v.Plain = lines }

// Boxed holds them in a slice of interfaces.
func Boxed(v *Vault, lines []Line) {
	for _, l := range lines {
		v.Boxed = append(v.Boxed, &coin{l})
	}
}

// ByName holds them in a map.
func ByName(v *Vault, lines []Line) {
	v.ByName = map[string]Line{}
	for _, l := range lines {
		v.ByName[l.Name] = l
	}
}

// Ring holds them as shared pointers, of which each leads to the next.
func Ring(v *Vault, lines []Line) {
	for _, l := range lines {
		v.Ring = append(v.Ring, &link{Line: l})
	}
	for i, l := range v.Ring {
		l.Next = v.Ring[(i+1)%len(v.Ring)]
	}
}

func name(i int) string { return fmt.Sprint("thing-", i) }

func (v *Vault) polish(_ *lifecycle.Context, n int) error {
	switch i := max(n, 0); {
	case v.Plain != nil:
		v.Plain[i].Shine++
	case v.Boxed != nil:
		v.Boxed[i].line().Shine++
	case v.Ring != nil:
		v.Ring[i].Shine++
	default:
		v.ByName[name(i)] = Line{name(i), v.ByName[name(i)].Shine + 1}
	}
	if n < 0 {
		return bus.ErrRefused.Withf("there is no thing %d", n)
	}
	return nil
}

// Game returns the game with n things. Only a [Plain] vault lists them.
func Game(kind Kind, n int) *lifecycle.Game {
	return &lifecycle.Game{
		Name:  "vault",
		Cases: []state.Cases{state.CasesOf(map[string]Thing{"coin": &coin{}})},
		Types: []lifecycle.Type{lifecycle.Define[Vault]("vault",
			lifecycle.Handle(Polish, (*Vault).polish),
			lifecycle.Answer(List, func(v *Vault, _ *lifecycle.Context, _ bus.None) ([]Line, error) { return v.Plain, nil }),
		)},
		Setup: func(ctx *lifecycle.Context) error {
			v, lines := new(Vault), make([]Line, n)
			for i := range lines {
				lines[i].Name = name(i)
			}
			kind(v, lines)
			lifecycle.Register(ctx, state.IDFor("vault"), v)
			return nil
		},
	}
}
