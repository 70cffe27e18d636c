package lifecycle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
)

func TestARefThatIsResolvedAgainInOneCallSeesWhatHasHappenedSince(t *testing.T) {
	game := newPuppet(nil, lifecycle.Define[wallet]("wallet"), lifecycle.Define[captain]("captain"))
	g := gametest.Start(t, game.Game, gametest.Lenient())
	ref := lifecycle.RefTo[wallet](itID)
	game.do(t, g, func(c ctx) { lifecycle.Register(c, itID, &wallet{Gold: 5}) })
	game.do(t, g, func(c ctx) {
		ref.Peek(c)
		w, _ := ref.Get(c)
		w.Gold++ // the replay finds this only if the Get has counted
		_, found := lifecycle.RefTo[captain](itID).Get(c)
		assert.False(t, found, "as another type")
	})
	assert.Equal(t, 6, gametest.Only[wallet](g).Gold)
	game.do(t, g, func(c ctx) {
		ref.Get(c)
		c.Destroy(itID)
		_, found := ref.Get(c)
		assert.False(t, found, "once it is destroyed")
	})
}
