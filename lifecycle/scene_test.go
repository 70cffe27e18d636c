package lifecycle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
)

type stowaway struct{ Gold int }

func (*stowaway) Destroy(c ctx) error {
	_ = c.Move(c.Self(), "")
	return nil
}

func TestAComponentThatIsDestroyedWithItsSceneCannotLeaveIt(t *testing.T) {
	game := newPuppet(nil, lifecycle.Define[stowaway]("stowaway"))
	game.FirstScene, game.Scenes = "ship", lifecycle.NamedScenes(map[string]func(ctx) error{
		"ship": func(c ctx) error { lifecycle.Register(c, itID, &stowaway{}); return nil },
		"port": func(ctx) error { return nil },
	})
	g := gametest.Start(t, game.Game)
	game.do(t, g, func(c ctx) { it[stowaway](c).Gold = 5 })
	g.LoadScene("port")
	g.LoadScene("ship")
	assert.Equal(t, 5, gametest.Only[stowaway](g).Gold)
}

type captain struct{}

func (*captain) Destroy(c ctx) error { return c.Move(itID, "") }

func TestAComponentThatADestroyHookMovesOutOfTheSceneLivesOn(t *testing.T) {
	game := newPuppet(nil, lifecycle.Define[wallet]("wallet"), lifecycle.Define[captain]("captain"))
	game.FirstScene, game.Scenes = "ship", lifecycle.NamedScenes(map[string]func(ctx) error{
		"ship": func(c ctx) error {
			lifecycle.Register(c, itID, &wallet{Gold: 5})
			lifecycle.Register(c, idOf("captain"), &captain{})
			return nil
		},
		"port": func(ctx) error { return nil },
	})
	g := gametest.Start(t, game.Game)
	g.LoadScene("port")
	assert.Equal(t, 5, gametest.Only[wallet](g).Gold)
}
