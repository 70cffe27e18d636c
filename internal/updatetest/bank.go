package updatetest

import (
	"fmt"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// The bank takes a command, and pays twice as much by a timer. Both topics are
// renamed, and so is a member of the timer's payload. The command's is converted.
type (
	bank struct{ Balance int }

	coins struct {
		Coins int `json:"coins"`
	}
	purse struct {
		Crowns  int `json:"crowns"` // of ten pennies each
		Pennies int `json:"pennies"`
	}

	firstPayout struct {
		Gold int `json:"gold"`
	}
	payout struct {
		Amount int `json:"amount" reprise:"was=gold"`
	}
	untaggedPayout struct {
		Amount int `json:"amount"`
	}
)

// Term is how long the game's timers run.
const Term = 200 * time.Millisecond

var (
	deposit = bus.NewCommand[purse]("bank", "deposit", bus.ForPlayers)
	matured = bus.NewEvent[payout]("bank", "matured")
)

func fromCoins(old coins) (purse, error) { return purse{old.Coins / 10, old.Coins % 10}, nil }

func (b Build) depositVerb() string { return since(b, TopicsRenamed, "deposit", "invest") }

// Deposit returns the command for 25 coins, as the build's own clients send it.
func (b Build) Deposit() bus.Message {
	return bus.Message{Topic: "bank." + b.depositVerb(), Data: fmt.Append(nil, since(b, PayloadConverted, `{"crowns":2,"pennies":5}`, `{"coins":25}`))}
}

func (b Build) bank() part {
	switch {
	case !b.has(MemberRenamed):
		return bankWith(b, func(p *firstPayout) *int { return &p.Gold })
	case b.forgets(wasGold):
		return bankWith(b, func(p *untaggedPayout) *int { return &p.Amount })
	}
	return bankWith(b, func(p *payout) *int { return &p.Amount })
}

func bankWith[P any](b Build, amount func(*P) *int) part {
	due := bus.NewEvent[P]("bank", since(b, TopicsRenamed, "matured", "due"))
	invest := func(ctx *lifecycle.Context, coins int) error {
		var p P
		*amount(&p) = 2 * coins
		lifecycle.Schedule(ctx, due, p, lifecycle.Timer{After: Term})
		return nil
	}
	return define("bank", "", bank{}, func(b *bank) int { return b.Balance },
		lifecycle.On(due, func(b *bank, _ *lifecycle.Context, p P) error { b.Balance += *amount(&p); return nil }),
		since(b, PayloadConverted,
			lifecycle.Handle(deposit, func(_ *bank, ctx *lifecycle.Context, p purse) error { return invest(ctx, 10*p.Crowns+p.Pennies) }),
			lifecycle.Handle(bus.NewCommand[coins]("bank", b.depositVerb(), bus.ForPlayers), func(_ *bank, ctx *lifecycle.Context, p coins) error { return invest(ctx, p.Coins) })))
}
