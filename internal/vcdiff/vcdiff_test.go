package vcdiff

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type entity struct {
	Name string
	X, Y float64
}

func text(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

func crowd(r *rand.Rand, n int) (all []entity) {
	for range n {
		all = append(all, entity{fmt.Sprintf("%x", r.Uint64()) + strings.Repeat(",é", r.IntN(3)), 1000 * r.Float64(), 1000 * r.Float64()})
	}
	return all
}

// randomPair returns a list, and what it is after some items have moved, come, gone or changed places.
func randomPair(seed uint64) (was, now []byte) {
	r := rand.New(rand.NewPCG(seed, 0))
	all := crowd(r, 1+r.IntN(300))
	was = text(all)
	for range r.IntN(40) {
		switch i, j := r.IntN(len(all)), r.IntN(len(all)); r.IntN(6) {
		case 0:
			all = slices.Insert(all, i, crowd(r, 1+r.IntN(3))...)
		case 1:
			all = append(all[:i+1], all[min(i+3, len(all)):]...)
		case 2:
			all[i], all[j] = all[j], all[i]
		default:
			all[i].X, all[i].Y = all[i].X+r.Float64(), all[i].Y-r.Float64()
		}
	}
	return was, text(all)
}

func TestAPatchMakesTheVeryBytes(t *testing.T) {
	patched := 0
	for seed := range uint64(500) {
		was, now := randomPair(seed)
		if patch := Diff(was, now); patch != nil {
			got, err := Apply(was, patch, len(now))
			require.NoError(t, err, "seed %d", seed)
			require.Equal(t, now, got, "seed %d", seed)
			_, err = Apply(was, patch, len(now)-1)
			require.Error(t, err)
			patched++
		}
	}
	assert.Greater(t, patched, 490)
	assert.Nil(t, Diff([]byte("1"), []byte("2")))
}

func TestAnotherProgramAppliesEachPatch(t *testing.T) {
	xdelta, err := exec.LookPath("xdelta3")
	if err != nil {
		t.Skip("xdelta3 is not installed")
	}
	source := filepath.Join(t.TempDir(), "source")
	for seed := range uint64(30) {
		was, now := randomPair(seed)
		require.NoError(t, os.WriteFile(source, was, 0o600))
		decoder := exec.Command(xdelta, "-d", "-c", "-s", source)
		decoder.Stdin, decoder.Stderr = flate.NewReader(bytes.NewReader(Diff(was, now))), t.Output()
		got, err := decoder.Output()
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, now, got, "seed %d", seed)
	}
}

func TestAMoveCostsLittleMoreThanItsNewDigitsInAnyShape(t *testing.T) {
	const moves, bytesEach = 200, 23 // the digits take 14
	for shape, show := range map[string]func([]entity) any{
		"list": func(all []entity) any { return all },
		"map": func(all []entity) any {
			places := map[string]any{}
			for _, e := range all {
				places[e.Name] = map[string]any{"kind": "a creature of the forest", "at": []float64{e.X, e.Y}}
			}
			return places
		},
	} {
		r := rand.New(rand.NewPCG(1, 0))
		all := crowd(r, 10*moves)
		was := text(show(all))
		for _, i := range r.Perm(len(all))[:moves] {
			all[i].X, all[i].Y = all[i].X+10*r.Float64(), all[i].Y-10*r.Float64()
		}
		size := len(Diff(was, text(show(all))))
		assert.True(t, size > 0 && size < moves*bytesEach, "a %s takes %d bytes", shape, size)
	}
}

// Whatever a patch says, Apply returns, and keeps to its limit.
func FuzzApply(f *testing.F) {
	was, now := randomPair(3)
	plain, err := io.ReadAll(flate.NewReader(bytes.NewReader(Diff(was, now))))
	require.NoError(f, err)
	for i := range min(len(plain), 40) {
		f.Add(plain[:i])
		damaged := slices.Clone(plain)
		damaged[i] ^= 0x81
		damaged[len(plain)-1-i] ^= 0xff
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, plain []byte) {
		got, _ := Apply(was, deflate(plain), len(now))
		require.LessOrEqual(t, len(got), len(now))
	})
}
