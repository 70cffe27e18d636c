package report_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/report"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

func TestASecretMayBePartOfOneOfTheGamesConstants(t *testing.T) {
	type hero struct {
		Name  string `reprise:"secret"`
		Foe   string
		Kills map[string]int
	}
	met := bus.NewEvent[[]string]("hero", "met")
	meeting := func(foe string, kills int) *lifecycle.Game {
		return namingGame("1", func(h *hero, ctx *lifecycle.Context, f naming) error {
			*h = hero{f.Name, foe, map[string]int{"Goblin": kills, "Werewolf": 2, "Hobbit": 3}}
			met.Raise(ctx, []string{f.Name + " meets " + foe})
			return nil
		}, lifecycle.Raises(met))
	}
	dir := t.TempDir()
	playIn(t, meeting("a Goblin", 1), dir, func(g *gametest.Game) { gametest.Send(g, christen, naming{"Goblin"}); g.Quit() })
	path, _ := write(t, dir, report.Options{})
	r := verifyAll(t, meeting("a Goblin", 1), path)
	assert.True(t, r.OK, "%v", r)
	for _, other := range []*lifecycle.Game{meeting("the Goblin", 1), meeting("a ", 1), meeting("a secret2", 1), meeting("a Goblin", 2)} {
		assert.False(t, verifyAll(t, other, path).OK)
	}
}

func TestASecretMapKeepsItsSaveIDsAndTimesApart(t *testing.T) {
	type book struct {
		Friends map[state.SaveID]bool `reprise:"secret"`
		Visits  map[time.Time]bool    `reprise:"secret"`
		Best    state.SaveID          `reprise:"secret"`
	}
	type hero struct {
		Book   book
		Counts []int
		Knows  bool
	}
	keep := bus.NewCommand[book]("hero", "keep")
	game := namingGame("1", func(h *hero, _ *lifecycle.Context, _ naming) error {
		h.Counts, h.Knows = append(h.Counts, len(h.Book.Friends), len(h.Book.Visits)), h.Book.Friends[h.Book.Best]
		return nil
	}, lifecycle.Handle(keep, func(h *hero, _ *lifecycle.Context, b book) error { h.Book = b; return nil }))
	ann, day := state.IDFor("ann"), time.Date(2020, 2, 3, 4, 5, 6, 0, time.UTC)
	dir := t.TempDir()
	playIn(t, game, dir, func(g *gametest.Game) {
		gametest.Send(g, keep, book{map[state.SaveID]bool{ann: false, state.IDFor("bob"): false}, map[time.Time]bool{day: false, day.Add(time.Hour): false}, ann})
		gametest.Send(g, christen, naming{})
		g.Quit()
	})
	playIn(t, game, dir, func(g *gametest.Game) { gametest.Send(g, christen, naming{}); g.Quit() })
	path, _ := write(t, dir, report.Options{})
	assert.Empty(t, unpackReport(t, path).placesOf(ann.String(), string(ann[:]), "2020-02-03"))
	r := verifyAll(t, game, path)
	assert.True(t, r.OK, "%v", r)
}

func TestTooManySecretNumbersAreAnError(t *testing.T) {
	numbers := make([]int, 250_001)
	for i := range numbers {
		numbers[i] = i + 1
	}
	data, err := json.Marshal(numbers)
	require.NoError(t, err)
	editor := secret.NewEditor(new(secret.Marks))
	editor.Unknown(secret.Thing{}, data)
	assert.ErrorContains(t, editor.Err(), "more secret numbers than the limit")
}
