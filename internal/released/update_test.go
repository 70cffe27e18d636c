package released

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise"
)

func TestACrashedFolderContinuesUnderAChangedBuild(t *testing.T) {
	forSamples(t, func(s sample) bool { return !s.sealed }, func(t *testing.T, s sample) { continueFolder(t, s, s.changedBuild()) })
}

func TestAChangedBuildTakesOverTheCluster(t *testing.T) { takeOver(t, clusterSample.changedBuild()) }

func TestAGameThatFailedUnderStrictOutlivesAFailureWithoutIt(t *testing.T) {
	dir := unpack(t, "strict")
	game := start(t, build{}, reprise.Options{Dir: dir})
	assert.Equal(t, "500", game.request(request{ID: "trip-again", Topic: trip.Topic(), Payload: "{}"}).Code)
	if assert.NoError(t, pick.Call(game.ctx, game.node, "hill-apple"), "the game goes on") {
		game.quit()
		requireVerifies(t, game.game, openLog(t, dir), false)
	}
}
