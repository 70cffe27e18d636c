package lifecycle_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

type (
	heroV1 struct{ HP int }
	heroV2 struct{ Health int }
	heroV3 struct{ Health, Max int }
)

var (
	toV2 = lifecycle.Migrate(func(old heroV1) (heroV2, error) { return heroV2{old.HP}, nil })
	toV3 = lifecycle.Migrate(func(old heroV2) (heroV3, error) { return heroV3{old.Health, 2 * old.Health}, nil })
)

func TestMigrationsChainFromEveryVersionAndName(t *testing.T) {
	v3 := newPuppet(func(c ctx) { lifecycle.Register(c, itID, &heroV3{}) }, lifecycle.Define[heroV3]("hero", lifecycle.Renamed("it"), toV2, toV3))
	for _, old := range []*puppet{one(heroV1{7}), one(heroV2{7}, toV2)} {
		g := gametest.Start(t, old.Game)
		g.Save("old")
		g.Restart(v3.Game)
		assert.Equal(t, heroV3{7, 14}, gametest.Only[heroV3](g))
		g.Save("new")
		record := recordsOf(g, "new")[itID]
		assert.Equal(t, []any{"hero", 3}, []any{record.Type, record.Version})

		upgraded, errs := machine.Upgrade(v3.Game, must(savestore.New(g.Dir()).Read("old")))
		assert.Empty(t, errs)
		assert.Contains(t, upgraded.Records, record)
	}
}

func TestNewerSaveIsRefusedAndNeverOverwritten(t *testing.T) {
	const want = `type "it" was saved at version 2, and this build has version 1`
	v1, v2 := one(heroV1{}), one(heroV2{7}, toV2)
	g := gametest.Start(t, v2.Game)
	g.Save("mine")
	v2.do(t, g, func(c ctx) { c.Destroy(itID) }) // the slot is newer even without a record of the type
	g.Quit()
	auto, mine := slotBytes(g, "auto"), slotBytes(g, "mine")

	g.Restart(v1.Game, gametest.MayStop())
	assert.ErrorContains(t, g.Err(), want)

	g.Restart(v1.Game, gametest.NewGame(), gametest.MayStop())
	assert.ErrorContains(t, gametest.Try(g, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "mine"}), want)
	assert.ErrorContains(t, gametest.Try(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "mine"}), "version 2 there, and at version 1 here")
	assert.Equal(t, mine, slotBytes(g, "mine"))
	g.Quit()
	assert.ErrorContains(t, g.Err(), "version 2 there, and at version 1 here")
	assert.Equal(t, auto, slotBytes(g, "auto"))
}

func TestFailedRestoreIsReportedAndKeptByteForByte(t *testing.T) {
	otherType := newPuppet(func(c ctx) { lifecycle.Register(c, itID, &crate{}) }, crateType)
	for want, broken := range map[string]*puppet{
		"HP":             one(heroV2{}), // renamed without a migration
		"cursed":         one(heroV2{}, lifecycle.Migrate(func(heroV1) (heroV2, error) { return heroV2{}, errors.New("cursed") })),
		"panic: oh no":   one(heroV2{}, lifecycle.Migrate(func(heroV1) (heroV2, error) { panic("oh no") })),
		"saved as a it,": otherType,
	} {
		t.Run(want, func(t *testing.T) {
			v1 := one(heroV1{7})
			g := gametest.Start(t, v1.Game)
			v1.do(t, g, func(c ctx) { lifecycle.Spawn(c, &heroV1{8}) })
			ids := gametest.IDs[heroV1](g)
			g.Save("before")

			g.Restart(broken.Game, gametest.Lenient())
			failures := gametest.Heard(g, lifecycle.Failed)
			require.NotEmpty(t, failures)
			for _, failure := range failures {
				assert.Equal(t, "Restore", failure.Hook)
				assert.Contains(t, failure.Cause, want)
			}
			g.Quit()
			for _, id := range ids {
				assert.Equal(t, recordsOf(g, "before")[id], recordsOf(g, "auto")[id])
			}
			checkKeyframes(t, g, []*lifecycle.Game{v1.Game, broken.Game}, 1)
		})
	}
}

type (
	bagV1 struct {
		Items map[string]int
		Gold  int
	}
	bagV2 struct {
		Items       map[string]int
		Gold, Slots int
		Owner       string
		index       string `reprise:"transient"`
	}
)

func (b *bagV2) Rebuild() { b.index = strings.Repeat("#", len(b.Items)) }

func TestRestoreStartsFromZeroAndDefaultsFillOnlyAbsentFields(t *testing.T) {
	g := gametest.Start(t, one(bagV1{Items: map[string]int{"rope": 1}}).Game)
	g.Restart(newPuppet(
		func(c ctx) {
			lifecycle.Register(c, itID, &bagV2{Items: map[string]int{"a": 1, "b": 1}, Gold: 5, Slots: 5, Owner: "live"})
		},
		lifecycle.Define[bagV2]("it", lifecycle.Defaults(bagV2{Items: map[string]int{"default": 1}, Gold: 9, Slots: 9})),
	).Game)
	g.View(func(c ctx) {
		assert.Equal(t, bagV2{Items: map[string]int{"rope": 1}, Slots: 9, index: "#"}, *it[bagV2](c))
	})
}
