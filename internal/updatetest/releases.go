// Package updatetest takes one game through many releases, each of which changes
// one kind of thing that is stored. Its tests hold the promises of docs/updating.md.
package updatetest

import (
	"strconv"

	"github.com/reprise/reprise/lifecycle"
)

// Release is one of the game's releases, named after what it changes.
type Release int

// The releases, oldest first.
const (
	First Release = iota
	FieldRenamed
	FieldReplaced // one is removed, and another is added
	TopicsRenamed
	TaskRenamed
	SignalRenamed
	SceneRenamed
	CaseRenamed
	MemberRenamed
	PayloadConverted
	ComponentSplit
	ComponentsMerged
	ComponentMoved

	Releases // how many there are
)

// Declaration is what a release adds to the game, so that what is stored goes on working.
type Declaration struct {
	Release Release
	Text    string            // as much of its source as tells it from the others
	change  *lifecycle.Change // nil for a tag
}

// The declarations that are tags.
const (
	wasHP       = "was=HP"
	removedMana = "removed=Mana"
	wasGold     = "was=gold"
)

// Declarations lists them all, oldest first.
var Declarations = []Declaration{
	{FieldRenamed, wasHP, nil},
	{FieldReplaced, removedMana, nil},
	{TopicsRenamed, `RenamedTopic("bank.invest"`, new(lifecycle.RenamedTopic("bank.invest", deposit))},
	{TopicsRenamed, `RenamedTopic("bank.due"`, new(lifecycle.RenamedTopic("bank.due", matured))},
	{TaskRenamed, `RenamedTask("survey"`, new(lifecycle.RenamedTask("survey", "explore"))},
	{SignalRenamed, `RenamedTopic("gate.opened"`, new(lifecycle.RenamedTopic("gate.opened", unlocked))},
	{SceneRenamed, `RenamedScene("room1"`, new(lifecycle.RenamedScene("room1", "bedroom"))},
	{CaseRenamed, `RenamedCase`, new(lifecycle.RenamedCase[weapon]("sword", "blade"))},
	{MemberRenamed, wasGold, nil},
	{PayloadConverted, "Converted", new(lifecycle.Converted(deposit, fromCoins))},
	{ComponentSplit, "MigrateSlot", new(lifecycle.MigrateSlot("split-shop", splitShop))},
	{ComponentsMerged, "MigrateSlot", new(lifecycle.MigrateSlot("merge-till", mergeTill))},
	{ComponentsMerged, `RemovedTopic("till.get"`, new(lifecycle.RemovedTopic("till.get"))},
	{ComponentMoved, "MigrateSlot", new(lifecycle.MigrateSlot("move-chest", moveChest))},
}

// Build is one build of the game.
type Build struct {
	Release Release
	// Without is a declaration that its author has forgotten, or nil.
	Without *Declaration
	// Ballast is how many bytes of further state a new game has.
	Ballast int
}

func (b Build) has(r Release) bool { return b.Release >= r }

func (b Build) forgets(tag string) bool { return b.Without != nil && b.Without.Text == tag }

// since returns one thing from a release on, and another before it.
func since[T any](b Build, r Release, now, before T) T {
	if b.has(r) {
		return now
	}
	return before
}

// part is one of the game's component types, and the registration of its one component.
type part struct {
	lifecycle.Type
	scene    string
	register func(*lifecycle.Context)
}

// Game returns the build's game.
func (b Build) Game() *lifecycle.Game {
	parts := append([]part{b.hero(), b.wizard(), b.armoury(), b.scout(), b.gate(), b.chest(), b.bank(), b.ballast()}, b.shop()...)
	builder := func(scene string) func(*lifecycle.Context) error {
		return func(ctx *lifecycle.Context) error {
			for _, p := range parts {
				if p.scene == scene {
					p.register(ctx)
				}
			}
			return nil
		}
	}
	game := &lifecycle.Game{
		Name: "inn", Version: strconv.Itoa(int(b.Release) + 1), Cases: b.cases(), Setup: builder(""), FirstScene: "hall",
		Scenes: lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"hall": builder("hall"), b.Bedroom(): builder(b.Bedroom()), "cellar": builder("cellar")}),
	}
	for _, p := range parts {
		game.Types = append(game.Types, p.Type)
	}
	for _, d := range Declarations {
		if b.has(d.Release) && d.change != nil && (b.Without == nil || *b.Without != d) {
			game.Changes = append(game.Changes, *d.change)
		}
	}
	return game
}
