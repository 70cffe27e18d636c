package report_test

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The vault is a game that puts secrets wherever a game can. Each of its commands takes a form.
type form struct {
	Text  string            `json:"text" reprise:"secret,was=word"`
	Bytes []byte            `json:"bytes" reprise:"secret"`
	PIN   int64             `json:"pin" reprise:"secret"`
	Book  map[string]string `json:"book" reprise:"secret"`
	Seats map[seat]int      `json:"seats"`
	Open  string            `json:"open"`
	Hours int               `json:"hours"` // until a timer is due; a task fails unless it is 0
}

type seat struct {
	Holder string `reprise:"secret"`
	Row    int
}

type card struct {
	Number int64 `reprise:"secret"`
	Uses   int
}

type link struct {
	Word string `reprise:"secret"`
	N    int
	Next *link
}

type (
	pass   interface{ isPass() }
	ticket struct {
		Code string `reprise:"secret"`
	}
)

func (ticket) isPass() {}

// Papers is secret as a whole, where it is embedded.
type Papers struct{ Passport string }

// sealed stores itself, so only its own code knows where its secret goes.
type sealed struct {
	Inside string `reprise:"secret"`
}

func (s sealed) MarshalText() ([]byte, error) { return []byte("<" + s.Inside + ">"), nil }
func (s *sealed) UnmarshalText(text []byte) error {
	s.Inside = strings.Trim(string(text), "<>")
	return nil
}

type vault struct {
	Papers  `reprise:"secret"`
	Token   string           `reprise:"secret"`
	Header  string           `json:",omitempty" reprise:"secret"`
	Key     []byte           `reprise:"secret"`
	Address netip.Addr       `reprise:"secret"`
	Friends map[string]*card `reprise:"secret"`
	Best    *card
	Alias   *string
	Name    *string `reprise:"secret"`
	Seats   map[seat]int
	Cards   []card
	Chain   *link
	Pass    pass
	Sealed  sealed
	Open    []string
}

type settings struct {
	Login string `reprise:"secret"`
}

type teller struct {
	Note string `reprise:"secret"`
	N    int
}

var (
	deposit = bus.NewCommand[form]("vault", "deposit")
	later   = bus.NewCommand[form]("vault", "later")
	fetch   = bus.NewCommand[form]("vault", "fetch")
	refuse  = bus.NewCommand[form]("vault", "refuse")
	weigh   = bus.NewCommand[form]("vault", "weigh")
	hang    = bus.NewCommand[form]("vault", "hang")
	logIn   = bus.NewCommand[form]("vault", "login", bus.ForPlayers)
	show    = bus.NewQuery[form, form]("vault", "show")
	stored  = bus.NewEvent[form]("vault", "stored")
	due     = bus.NewEvent[form]("vault", "due")
	recall  = bus.NewQuery[form, form]("teller", "recall")
	noted   = bus.NewEvent[teller]("teller", "noted")

	lookUp = lifecycle.NewTask("look-up", func(_ context.Context, in form) (form, error) {
		if in.Hours != 0 {
			return form{}, fmt.Errorf("cannot get /?token=%s", url.QueryEscape(in.Text))
		}
		return form{Text: reversed(in.Text), Book: in.Book}, nil
	})
)

func reversed(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

func (v *vault) deposit(ctx *lifecycle.Context, f form) error {
	v.Token, v.Header, v.Key, v.Passport, v.Seats = f.Text, "Bearer "+reversed(f.Text), f.Bytes, f.Text, f.Seats
	v.Name = &f.Text
	v.Alias, v.Pass, v.Sealed, v.Open = v.Name, ticket{f.Text}, sealed{f.Text}, append(v.Open, f.Open)
	v.Address, v.Friends = netip.AddrFrom4([4]byte{10, 77, 77, 77}), map[string]*card{}
	for _, name := range slices.Sorted(maps.Keys(f.Book)) {
		v.Best = &card{f.PIN, 1}
		v.Friends[name] = v.Best
	}
	for range 9 { // two deposits make a list that is packed, and a chain with a far end
		v.Cards, v.Chain = append(v.Cards, card{f.PIN, len(v.Cards)}), &link{reversed(f.Text), len(v.Cards), v.Chain}
	}
	f.Text = v.Header
	stored.Raise(ctx, f)
	return nil
}

func schedule[T any](_ *T, ctx *lifecycle.Context, f form) error {
	lifecycle.Schedule(ctx, due, f, lifecycle.Timer{Name: f.Open, After: time.Duration(f.Hours)*time.Hour + time.Millisecond, Real: true})
	return nil
}

// vaultGame returns the host, which does not list its guest. hung is called inside the command "hang".
func vaultGame(hung func()) *lifecycle.Game {
	return &lifecycle.Game{
		Name: "vault", FirstScene: "hall", BarrierDeadline: time.Minute,
		Cases: []state.Cases{state.CasesOf(map[string]pass{"ticket": ticket{}})},
		Types: []lifecycle.Type{
			lifecycle.Define[settings]("settings", lifecycle.Profile(),
				lifecycle.Handle(logIn, func(s *settings, _ *lifecycle.Context, f form) error { s.Login = f.Text; return nil })),
			lifecycle.Define[vault]("vault",
				lifecycle.Raises(stored), lifecycle.Handle(deposit, (*vault).deposit), lifecycle.Handle(later, schedule[vault]),
				lifecycle.On(due, func(v *vault, _ *lifecycle.Context, f form) error { v.Token = f.Text; return nil }),
				lifecycle.Handle(fetch, func(_ *vault, ctx *lifecycle.Context, f form) error { lookUp.Start(ctx, f); return nil }),
				lifecycle.OnDone(lookUp, func(v *vault, _ *lifecycle.Context, f form, _ error) error { v.Token = f.Text; return nil }),
				lifecycle.Handle(refuse, func(_ *vault, _ *lifecycle.Context, f form) error {
					return fmt.Errorf("%q with the PIN %d is no good: %s", f.Text, f.PIN, strings.Repeat(f.Text, 200))
				}),
				lifecycle.Handle(weigh, func(v *vault, _ *lifecycle.Context, f form) error {
					v.Open = append(v.Open, fmt.Sprint(len(f.Text)))
					return nil
				}),
				lifecycle.Handle(hang, func(*vault, *lifecycle.Context, form) error { hung(); return nil }),
				lifecycle.Answer(show, func(v *vault, _ *lifecycle.Context, _ form) (form, error) {
					return form{Text: v.Header, Bytes: v.Key}, nil
				})),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("vault"), &vault{})
			lifecycle.Register(ctx, state.IDFor("settings"), &settings{})
			return nil
		},
		Scenes: lifecycle.LoadedScenes(
			func(context.Context, string) (ticket, error) { return ticket{doorCode}, nil },
			func(*lifecycle.Context, string, ticket) error { return nil }).Remembered(),
	}
}

const doorCode = "the-code-of-the-door"

// tellerGame is the guest. Its secrets are its own: the host has never had them in a marked place.
func tellerGame() *lifecycle.Game {
	return &lifecycle.Game{
		Name: "teller",
		Types: []lifecycle.Type{lifecycle.Define[teller]("teller", lifecycle.Raises(noted, due),
			lifecycle.Answer(recall, func(t *teller, _ *lifecycle.Context, f form) (form, error) {
				return form{Text: t.Note, Book: f.Book}, nil
			}),
			lifecycle.On(stored, func(t *teller, ctx *lifecycle.Context, f form) error {
				t.Note, t.N = "noted "+reversed(f.Text), t.N+1
				noted.Raise(ctx, *t)
				f.Hours = 1
				return schedule(t, ctx, f)
			}))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("teller"), &teller{})
			return nil
		},
	}
}
