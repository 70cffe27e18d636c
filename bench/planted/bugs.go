package main

// game is an example, and the package that has its rules.
type game struct{ name, rules string }

var (
	arena  = game{"arena", "examples/arena/game"}
	cards  = game{"cards", "examples/cards/briscola"}
	colony = game{"colony", "examples/colony"}
)

// bug is some edits to a game's rules.
type bug struct {
	name  string
	game  game
	shows string // in the words of a find that has this cause
	edits []edit
}

// edit replaces a text, which must stand in its file.
type edit struct{ file, from, to string }

var bugs = []bug{
	{"panic at the fourth strike in a row", arena, "index out of range [3] with length 3", []edit{
		{"hero.go", "Kills, Falls int", "Kills, Falls, Combo int"},
		{"hero.go", "h.Heading = direction.Resized(1)", "h.Heading, h.Combo = direction.Resized(1), 0"},
		{"hero.go", "damage := h.Inventory.damage(ctx)", "damage := h.Inventory.damage(ctx) + []int{0, 0, 1}[h.Combo]\n\th.Combo++"},
	}},
	{"a scene change duplicates a potion", arena, "wrong about a potion", []edit{
		{"hero.go", "h.Scene, h.At = scene, grounds.Entrance", `h.Scene, h.At = scene, grounds.Entrance
		h.Inventory.Potions = append(h.Inventory.Potions[:min(len(h.Inventory.Potions), 1):min(len(h.Inventory.Potions), 1)], h.Inventory.Potions...)`},
	}},
	{"a potion overflows health", arena, "with health -", []edit{
		{"hero.go", "min(h.Health+points, FullHealth)", "min(int(int8(h.Health+points)), FullHealth)"},
	}},
	{"the hero's guard is transient", arena, "state that is not saved", []edit{
		{"hero.go", "Guard    int", "Guard int\n\tguard int `reprise:\"transient\"`"},
		{"hero.go", "max(h.Guard-1, 0)\n", "max(h.Guard-1, 0)\n\th.guard = max(h.guard-1, 0)\n"},
		{"hero.go", "if h.Guard > 0 {", "if h.guard > 0 {"},
		{"hero.go", "h.Guard = guardTicks", "h.guard = guardTicks"},
	}},
	{"the house goes through its hand in map order", cards, "another game the second time", []edit{
		{"house.go", "return slices.MaxFunc(hand,", `held := map[Card]bool{}
	for _, c := range hand {
		held[c] = true
	}
	hand = nil
	for c := range held {
		hand = append(hand, c)
	}
	return slices.MaxFunc(hand,`},
	}},
	{"the second deal keeps a seat's points", cards, "no point is made or lost", []edit{
		{"table.go", "t.Seats[0].Points, t.Seats[1].Points = 0, 0", "t.Seats[0].Points = 0"},
	}},
	{"panic when a player holds a trump after the stock is gone", cards, "table.play: panic: runtime error: index out of range [-1]", []edit{
		{"table.go", "t.lay(ctx, move.Card)\n", `t.lay(ctx, move.Card)
	if hand := t.Seats[seat].Hand; len(hand) > 0 && hand[0].suit() == t.Trump.suit() {
		t.Trump = t.Stock[len(t.Stock)-1]
	}
`},
	}},
	{"the path cache outlives a dig", colony, "state that is not saved", []edit{
		{"land.go", "l.Rebuild() // there may be shorter ways now", ""},
	}},
	{"a load settles the colony again", colony, "a save and a load change the game", []edit{
		{"colony.go", "theLand.Peek(ctx); ctx.Fresh() {", "theLand.Peek(ctx); ctx.Fresh() || len(c.Jobs) == 0 {"},
	}},
	{"an order for a rock that is being dug drops its crew", colony, "has it in its crew", []edit{
		{"colony.go", `return fmt.Errorf("the rock at %d,%d is marked already", at.X, at.Y)`, `if ctx.Sender() == bus.SourceOwner {
			c.Jobs[slices.IndexFunc(c.Jobs, func(j *Job) bool { return j.At == at })] = &Job{At: at, Left: hardness}
		}
		return nil`},
	}},
}
