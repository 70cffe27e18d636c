package updatetest

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The shop's till is split off as a component of its own, and then merged into the safe.
// A sale is paid for by a timer, which belongs to whoever keeps the takings.
type (
	firstShop struct{ Stock, Takings int }
	shop      struct{ Stock int }
	till      struct{ Takings int }
	firstSafe struct{ Savings int }
	safe      struct{ Savings, Takings int }
)

var (
	sell    = bus.NewCommand[bus.None]("shop", "sell")
	charge  = bus.NewCommand[bus.None]("shop", "charge")
	paid    = bus.NewEvent[int]("shop", "paid")
	putAway = bus.NewCommand[bus.None]("safe", "fill")

	shopID, tillID, safeID = state.IDFor("shop"), state.IDFor("till"), state.IDFor("safe")
)

func (b Build) shop() []part {
	stock, savings := func(s *shop) *int { return &s.Stock }, func(s *firstSafe) *int { return &s.Savings }
	switch {
	case b.has(ComponentsMerged):
		return []part{
			shopWith(shop{10}, stock),
			safeWith(func(s *safe) *int { return &s.Savings }, keeps(func(s *safe) *int { return &s.Takings })...),
		}
	case b.has(ComponentSplit):
		return []part{
			shopWith(shop{10}, stock), safeWith(savings),
			define("till", "", till{}, func(t *till) int { return t.Takings }, keeps(func(t *till) *int { return &t.Takings })...),
		}
	}
	return []part{
		shopWith(firstShop{Stock: 10}, func(s *firstShop) *int { return &s.Stock }, keeps(func(s *firstShop) *int { return &s.Takings })...),
		safeWith(savings),
	}
}

func shopWith[T any](first T, stock func(*T) *int, more ...lifecycle.Option) part {
	return define("shop", "", first, func(s *T) int { return *stock(s) }, append(more, does(sell, func(s *T, _ *lifecycle.Context) { *stock(s)-- }))...)
}

func safeWith[T any](savings func(*T) *int, more ...lifecycle.Option) part {
	return define("safe", "", *new(T), func(s *T) int { return *savings(s) }, append(more, does(putAway, func(s *T, _ *lifecycle.Context) { *savings(s) += 4 }))...)
}

// keeps returns the handlers of the component that keeps the takings.
func keeps[T any](takings func(*T) *int) []lifecycle.Option {
	return []lifecycle.Option{
		does(charge, func(_ *T, ctx *lifecycle.Context) { lifecycle.Schedule(ctx, paid, 3, lifecycle.Timer{After: Term}) }),
		lifecycle.On(paid, func(c *T, _ *lifecycle.Context, price int) error { *takings(c) += price; return nil }),
		lifecycle.Answer(getter("takings"), func(c *T, _ *lifecycle.Context, _ bus.None) (int, error) { return *takings(c), nil }),
	}
}

func splitShop(slot *lifecycle.Slot) error {
	for _, old := range lifecycle.Take[firstShop](slot, "shop") {
		lifecycle.Put(slot, "shop", lifecycle.Saved[shop]{ID: shopID, State: &shop{old.State.Stock}})
		lifecycle.Put(slot, "till", lifecycle.Saved[till]{ID: tillID, State: &till{old.State.Takings}})
		slot.Reassign(shopID, tillID, paid.Topic())
	}
	return nil
}

func mergeTill(slot *lifecycle.Slot) error {
	var merged safe
	for _, old := range lifecycle.Take[firstSafe](slot, "safe") {
		merged.Savings = old.State.Savings
	}
	for _, old := range lifecycle.Take[till](slot, "till") {
		merged.Takings = old.State.Takings
	}
	lifecycle.Put(slot, "safe", lifecycle.Saved[safe]{ID: safeID, State: &merged})
	slot.Reassign(tillID, safeID)
	return nil
}
