package released

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
)

func TestEveryFolderContinues(t *testing.T) {
	forSamples(t, nil, func(t *testing.T, s sample) { continueFolder(t, s, s.sameBuild()) })
}

func TestASealedFolderContinuesUnderAChangedBuild(t *testing.T) {
	forSamples(t, func(s sample) bool { return s.sealed }, func(t *testing.T, s sample) { continueFolder(t, s, s.changedBuild()) })
}

func continueFolder(t *testing.T, s sample, b build) {
	dir := unpack(t, s.name)
	old := logsIn(t, dir)
	kept := map[string][]byte{}
	for _, path := range append(slices.Clone(old), filepath.Join(dir, "saves", "+day%201.db")) {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		kept[path] = data
	}

	continueGame(t, s, b, reprise.Options{Dir: dir})

	for path, before := range kept {
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.True(t, slices.Equal(before, after), "%s has changed", path)
	}
	added := logsIn(t, dir)[len(old):]
	require.NotEmpty(t, added)
	for _, path := range added {
		requireVerifies(t, orchard(b, nil), openLog(t, path), false)
	}
}

// continueGame starts from a sample, plays on and quits. The game must be the
// one that the release acknowledged, and go on as it did under the release.
func continueGame(t *testing.T, s sample, b build, o reprise.Options) {
	want := s.recorded(t)
	if want.Resumed == nil {
		want.Resumed = &want.Acknowledged
	}
	// A load is how state gets past a quit, or into another build.
	// A log that this build does not repeat is recovered as under another build.
	loaded := s.sealed || b != s.sameBuild() || s.name == "refused"
	requireSame := func(want, got view, when string) {
		t.Helper()
		assertBalanced(t, got)
		if s.name == "refused" { // the release kept what the refused command had changed
			want.Host.Haggles = 0
		}
		for _, v := range []*view{&want, &got} {
			if loaded { // no save holds these
				v.Host.Weather, v.Host.Paused = 0, false
			}
			if s.oldRule && s.name != "refused" { // the release took the guest's timers and generator back to the last save
				v.Guest.Clerk.Rung, v.Guest.Clerk.Stamps = nil, nil
			}
		}
		require.Equal(t, want, got, when)
	}

	game := start(t, b, o)
	requireSame(*want.Resumed, game.resumed(), "at the start")
	for _, r := range want.Requests {
		assert.Equal(t, r, game.request(r), "a resend gets its first reply")
	}
	for _, r := range want.Unanswered {
		got := game.request(r)
		if loaded { // nobody has been told its seq, so it may get another
			got.Seq = r.Seq
		}
		assert.Equal(t, r, got, "the job that was under way is done")
	}
	game.cart(3)
	requireSame(*want.Resumed, game.view(), "after the resends")

	later := game.playOn()
	requireSame(want.Later, later, "after playing on")
	assert.Equal(t, []string{"clerk-slow", "parked", "slow"}, game.errands.names(), "only pending tasks run")

	if s.name == "paused" && !loaded {
		call(game.player, serve, bus.None{})
		reply := game.request(request{ID: "order-2", Topic: order.Topic(), Payload: "{}"})
		assert.Equal(t, strconv.Itoa(len(later.Host.Weights)), reply.Answer, "the deferred reply is still owed")
	}
	if s.diedIn != "" {
		assert.Empty(t, game.request(request{ID: "dig", Topic: s.diedIn, Payload: "{}"}).Code)
		assert.Equal(t, 1, game.view().Host.Holes, "the input that never finished applies when it is resent")
	}
	game.quit()
}

// assertBalanced checks that the guest has heard of each fruit once, and the host of each count.
func assertBalanced(t *testing.T, v view) {
	t.Helper()
	numbers, grams := []int{}, 0
	for i, weight := range v.Host.Weights {
		numbers, grams = append(numbers, i+1), grams+weight
	}
	assert.Equal(t, v.Host.Weights, v.Guest.Clerk.Weights)
	assert.Equal(t, numbers, v.Host.Counted)
	assert.Equal(t, grams, v.Guest.Grams)
}
