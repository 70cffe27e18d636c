package machine

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/state"
)

func TestTimersComeDueByTimeAndThenByAge(t *testing.T) {
	for seed := range uint64(50) {
		var ts timers
		random, model := rand.New(rand.NewPCG(seed, 0)), map[string]image.Timer{}
		for serial := range uint64(200) {
			owner, name := fmt.Sprint(random.IntN(4)), fmt.Sprint(random.IntN(4))
			switch random.IntN(8) {
			case 0:
				_, set := model[owner+name]
				require.Equal(t, set, ts.cancel(state.IDFor(owner), name))
				delete(model, owner+name)
			case 1:
				ts.cancelAll(state.IDFor(owner))
				maps.DeleteFunc(model, func(key string, _ image.Timer) bool { return strings.HasPrefix(key, owner) })
			default:
				model[owner+name] = image.Timer{Name: name, At: time.Duration(random.IntN(5)), Serial: serial}
				ts.set(state.IDFor(owner), model[owner+name])
			}
			require.Equal(t, len(model), ts.count())
		}
		for _, want := range slices.SortedFunc(maps.Values(model), func(a, b image.Timer) int {
			return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Serial, b.Serial))
		}) {
			require.Equal(t, want, ts.game[0].Timer, "seed %d", seed)
			ts.fire(ts.game[0], want.At)
		}
		require.Empty(t, ts.byOwner)
	}
}

func TestARepeatingTimerDropsTheRaisingsThatItMissed(t *testing.T) {
	var ts timers
	ts.set(nobody, image.Timer{At: 10, Every: 10, Real: true})
	ts.fire(ts.real[0], 47)
	assert.EqualValues(t, 50, ts.real[0].At)
	assert.Empty(t, ts.game)
}

func TestAnInputFindsOnlyTheRaisingThatItCameFrom(t *testing.T) {
	var ts timers
	owner := state.IDFor("oven")
	ts.set(owner, image.Timer{Name: "bake", Topic: "oven.baked", At: 5, Serial: 1})
	in := ts.game[0].input()
	assert.Same(t, ts.game[0], ts.behind(&in))

	ts.set(owner, image.Timer{Name: "bake", Topic: "oven.baked", At: 5, Serial: 2})
	assert.Nil(t, ts.behind(&in))
	assert.Same(t, ts.game[0], ts.named(&in))
	in.Blob = in.Blob[:3]
	assert.Nil(t, ts.named(&in))
}
