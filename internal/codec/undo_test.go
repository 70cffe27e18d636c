package codec_test

import (
	"math"
	"math/big"
	mathrand "math/rand"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"
	"testing/quick"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
)

// undone changes a value, puts it back, and returns what Restore reported.
func undone[T any](value *T, change func()) bool {
	var u codec.Undo
	u.Keep(planOf(value), value)
	change()
	return u.Restore()
}

func randomNested(t *testing.T, seed int64) *Nested {
	value, ok := quick.Value(reflect.TypeFor[Nested](), mathrand.New(mathrand.NewSource(seed)))
	require.True(t, ok)
	return new(value.Interface().(Nested))
}

func TestUndoPutsBackAllThatAValueLeadsTo(t *testing.T) {
	var u codec.Undo
	for seed := range int64(20) {
		value := randomNested(t, seed)
		want := encode(t, value)
		u.Keep(planOf(value), value)
		require.False(t, u.Restore())
		wipe(reflect.ValueOf(value))
		require.True(t, u.Restore())
		require.Equal(t, want, encode(t, value))
		u.Forget()
	}
}

func TestUndoAllocatesNothingOnceItHasHeldAsMuch(t *testing.T) {
	var u codec.Undo
	value := randomNested(t, 1)
	plan := planOf(value)
	keep := func() { u.Keep(plan, value); u.Forget() }
	for range 10 {
		keep()
	}
	assert.Zero(t, testing.AllocsPerRun(10, keep))
}

func TestUndoCoversWhatCopyCannot(t *testing.T) {
	type exotic struct {
		*Pouch
		When time.Time
		Sums map[string]*big.Int
		Dice *rand.PCG
		Odd  map[float64]int
	}
	value := &exotic{&Pouch{Coins: []int{1}}, time.Now(), map[string]*big.Int{"a": big.NewInt(7)}, rand.NewPCG(1, 2), map[float64]int{math.NaN(): 1}}
	want := encode(t, value)
	assert.True(t, undone(value, func() {
		value.Coins[0]++
		value.When = value.When.Add(time.Hour)
		value.Sums["a"].SetBit(value.Sums["a"], 1, 0)
		value.Dice.Uint64()
		value.Odd[math.NaN()] = 2
	}))
	assert.Equal(t, want, encode(t, value))
	assert.Zero(t, planOf(value).Reach())
}

func TestUndoEndsOnValuesThatReferToThemselves(t *testing.T) {
	type ring struct {
		N     int
		Next  *ring
		Pair  *[2]ring
		Kids  []ring
		Named map[string]ring
	}
	r := &ring{Pair: &[2]ring{}, Kids: make([]ring, 1), Named: map[string]ring{}}
	r.Next, r.Pair[0], r.Kids[0], r.Named["self"] = r, *r, *r, *r
	assert.True(t, undone(r, func() { r.Pair[1].N, r.Kids[0].N, r.Next = 1, 1, nil }))
	assert.Same(t, r, r.Next)
	assert.Zero(t, r.Pair[1].N+r.Kids[0].N)
}

func TestUndoKeepsSharedMemoryShared(t *testing.T) {
	type shelf struct {
		Pouches []Pouch
		byName  map[string]*Pouch `reprise:"transient"`
	}
	s := &shelf{Pouches: []Pouch{{Coins: []int{1}}}}
	s.byName = map[string]*Pouch{"a": &s.Pouches[0]}
	other := &Pouch{Coins: s.Pouches[0].Coins}

	var u codec.Undo
	u.Keep(planOf(s), s)
	s.byName["a"].Coins[0] = 2
	u.Keep(planOf(other), other) // it sees the change
	s.Pouches = append(s.Pouches, Pouch{})
	s.byName["a"], s.byName["b"] = &s.Pouches[0], &s.Pouches[1]
	u.Restore()

	assert.Len(t, s.byName, 1)
	assert.Same(t, &s.Pouches[0], s.byName["a"])
	assert.Same(t, &other.Coins[0], &s.Pouches[0].Coins[0])
	assert.Equal(t, []int{1}, other.Coins)
}

func TestUndoLeavesAloneWhatLiesBehindAHandle(t *testing.T) {
	type guarded struct {
		mu     sync.Mutex
		frames []int
	}
	type sprite struct {
		cache   []int   `reprise:"transient"`
		texture *int    `reprise:"transient"`
		shared  guarded `reprise:"transient"`
	}
	texture := new(int)
	s := &sprite{cache: []int{0}, texture: texture, shared: guarded{frames: []int{0}}}
	undone(s, func() {
		s.shared.mu.Lock()
		defer s.shared.mu.Unlock()
		s.cache[0], *texture, s.shared.frames[0], s.texture = 1, 1, 1, nil
	})
	assert.Same(t, texture, s.texture)
	assert.Equal(t, []int{0, 1, 1}, []int{s.cache[0], *texture, s.shared.frames[0]})
	assert.Equal(t, codec.Reach{TransientHandles: true}, planOf(s).Reach())
}

func TestRefillClearsEveryTransientFieldAndGivesBackTheUnfilled(t *testing.T) {
	type twig struct {
		Twigs  []twig
		Named  map[string]*twig
		leaves int `reprise:"transient"`
	}
	root := &twig{Twigs: []twig{{leaves: 2}}, Named: map[string]*twig{"low": {leaves: 3}}, leaves: 1}
	root.Named["root"] = root
	leaves := func() []int { return []int{root.leaves, root.Twigs[0].leaves, root.Named["low"].leaves} }
	planOf(root).Refill(root, func() {
		assert.Equal(t, []int{0, 0, 0}, leaves())
		root.Twigs[0].leaves += 5
	})
	assert.Equal(t, []int{1, 5, 3}, leaves())
}

func TestAKeyThatTurnsFromZeroToMinusZeroIsNoticed(t *testing.T) {
	value := &struct{ By map[float64]int }{map[float64]int{0: 1}}
	flip := func() { value.By[math.Copysign(0, -1)] = 1 }
	before := encode(t, value)
	undone(value, flip)
	assert.Equal(t, before, encode(t, value))

	var still codec.Still
	require.NoError(t, still.Take(planOf(value), value))
	still.Encode()
	flip()
	require.NotEqual(t, before, encode(t, value))
	require.NoError(t, still.Take(planOf(value), value))
	assert.Equal(t, encode(t, value), still.Encode())
}
