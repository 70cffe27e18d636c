package watch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var oddNames = []string{"a", "b", "a/b", "~0", "~", "", "é\"\\", "-", "0", "<"}

func randomValue(r *rand.Rand, depth int) any {
	switch n := r.IntN(7); {
	case n == 0:
		return []any{nil, true, "some longer text"}[r.IntN(3)]
	case n < 3 || depth == 0:
		return r.Uint64() >> (r.IntN(2) * 61)
	case n < 5:
		list := make([]any, r.IntN(20))
		for i := range list {
			list[i] = randomValue(r, depth-1)
		}
		return list
	}
	object := map[string]any{}
	for range r.IntN(6) {
		object[oddNames[r.IntN(len(oddNames))]] = randomValue(r, depth-1)
	}
	return object
}

func changed(r *rand.Rand, value any) any {
	switch value := value.(type) {
	case []any:
		list := []any{}
		for _, item := range value {
			if r.IntN(15) == 0 {
				list = append(list, randomValue(r, 1))
			}
			if r.IntN(15) > 0 {
				list = append(list, changed(r, item))
			}
		}
		return list
	case map[string]any:
		object := map[string]any{}
		for _, name := range oddNames {
			if member, has := value[name]; has && r.IntN(15) > 0 {
				object[name] = changed(r, member)
			} else if r.IntN(40) == 0 {
				object[name] = randomValue(r, 1)
			}
		}
		return object
	}
	if r.IntN(20) == 0 {
		return randomValue(r, 1)
	}
	return value
}

func text(t *testing.T, value any) []byte {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return data
}

func TestAnotherLibraryAppliesEachPatch(t *testing.T) {
	patched := 0
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		value := randomValue(r, 3)
		was, now := text(t, value), text(t, changed(r, value))
		diff := Diff(was, now)
		if diff == nil {
			continue
		}
		patched++
		require.LessOrEqual(t, len(diff), len(now))
		patch, err := jsonpatch.DecodePatch(diff)
		require.NoError(t, err, "seed %d", seed)
		got, err := patch.Apply(was)
		require.NoError(t, err, "seed %d", seed)
		in := json.NewDecoder(bytes.NewReader(got))
		in.UseNumber()
		require.NoError(t, in.Decode(&value))
		require.Equal(t, string(now), string(text(t, value)), "seed %d", seed)
	}
	assert.Greater(t, patched, 500)
}

func TestAPatchIsAboutAsLongAsItsNews(t *testing.T) {
	var lines []string
	for i := range 100 {
		lines = append(lines, fmt.Sprint("line number ", i))
	}
	for want, now := range map[string][]string{
		`[{"op":"remove","path":"/0"},{"op":"add","path":"/99","value":"new"}]`: append(slices.Clone(lines[1:]), "new"),
		`[{"op":"add","path":"/50","value":"new"}]`:                             slices.Insert(slices.Clone(lines), 50, "new"),
		`[{"op":"replace","path":"/7","value":"new"}]`:                          slices.Replace(slices.Clone(lines), 7, 8, "new"),
		`[]`: lines,
	} {
		assert.Equal(t, want, string(Diff(text(t, lines), text(t, now))))
	}
}
