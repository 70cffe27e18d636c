package codec_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
)

func lines(changes []codec.Change) (text []string) {
	for _, c := range changes {
		text = append(text, fmt.Sprintf("%s %s>%s", c.Field, c.From, c.To))
	}
	return text
}

func TestDiffNamesTheSmallestValues(t *testing.T) {
	changes, err := codec.Diff(
		fromJSON(t, `{"At":{"X":1,"Y":2},"Bag":{"old key":1},"Items":[1,2],"Nil":null,"Tiles":{"$map":[[[1,2],"a"]]},"Zero":0.0}`),
		fromJSON(t, `{"At":{"X":3,"Y":2},"Bag":{"new":1},"Items":[1,2,3],"Nil":[],"Tiles":{"$map":[[[1,2],"b"]]},"Zero":-0.0}`))
	require.NoError(t, err)
	assert.Equal(t, []string{
		".At.X 1>3", ".Bag.new >1", `.Bag["old key"] 1>`, ".Nil null>[]", ".Zero 0.0>-0.0", ".Items[2] >3", `.Tiles[[1,2]] "a">"b"`,
	}, lines(changes))

	changes, err = codec.Diff(nil, fromJSON(t, `{"a":1}`))
	require.NoError(t, err)
	assert.Equal(t, []string{`. >{"a":1}`}, lines(changes))
	_, err = codec.Diff([]byte{0x82}, nil)
	assert.Error(t, err)
}

func TestEveryChangeCanBeLookedUpAndSet(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		from, to := encode(t, randomValue(rng, 3)), encode(t, randomValue(rng, 3))
		changes, err := codec.Diff(from, to)
		require.NoError(t, err)
		require.Equal(t, bytes.Equal(from, to), len(changes) == 0)
		edited := from
		for _, c := range changes {
			was, _, err := codec.Field(from, c.Field)
			require.NoError(t, err)
			require.Equal(t, c.From, was, c.Field)
			if c.To != nil {
				edited, err = codec.SetField(edited, c.Field, c.To)
				require.NoError(t, err)
				is, _, err := codec.Field(edited, c.Field)
				require.NoError(t, err)
				if !bytes.ContainsAny(c.From, `.e"`) { // a whole number over a float becomes a float
					require.Equal(t, c.To, is, c.Field)
				}
			}
		}
	}
}

func TestFieldPaths(t *testing.T) {
	data := fromJSON(t, `{"At":{"X":1},"Items":[5,6],"By":{"`+guid+`":7,"a]b":8}}`)
	for path, want := range map[string]string{
		"At.X": "1", ".At": `{"X":1}`, ".Items[1]": "6", ".By." + guid: "7", `.By["a]b"]`: "8", `["At"].X`: "1",
		".Items[2]": "", ".Items[-1]": "", ".At.X.Y": "", ".at": "",
	} {
		got, found, err := codec.Field(data, path)
		require.NoError(t, err, path)
		assert.Equal(t, want, string(got), path)
		assert.Equal(t, want != "", found, path)
	}
	for _, path := range []string{"..", ".At.", ".Items[", ".Items[x]", ".Items[1", ".Items[1]x"} {
		_, _, err := codec.Field(data, path)
		assert.ErrorContains(t, err, "is not a field path", path)
	}
}

func TestSetField(t *testing.T) {
	const before = `{"a":[1],"c":0.5}`
	data := fromJSON(t, before)
	for path, want := range map[string]string{
		".a[0]": `{"a":[2],"c":0.5}`, ".a[1]": `{"a":[1,2],"c":0.5}`, ".b": `{"a":[1],"b":2,"c":0.5}`, ".c": `{"a":[1],"c":2.0}`, ".": "2",
	} {
		changed, err := codec.SetField(data, path, []byte("2"))
		require.NoError(t, err)
		assert.Equal(t, want, toJSON(t, changed))
	}
	for path, missing := range map[string]string{".a[2]": ".a[2]", ".b.x": ".b", ".c.x": ".c.x"} {
		_, err := codec.SetField(data, path, []byte("2"))
		assert.EqualError(t, err, "the state has no "+missing)
	}
	assert.Equal(t, before, toJSON(t, data))
}

func TestMembers(t *testing.T) {
	var got []string
	for _, text := range []string{`{"a":[1],"b c":2}`, `[7]`, `3`} {
		for step, member := range codec.Value(fromJSON(t, text)).Members(0) {
			got = append(got, step+"="+toJSON(t, member))
		}
	}
	assert.Equal(t, []string{".a=[1]", `["b c"]=2`, "[0]=7"}, got)
}

func FuzzDiffAndPaths(f *testing.F) {
	f.Add(encode(f, awkward()), encode(f, Awkward{}), `.Tiles[{"X":1,"Y":2}]`)
	type cell struct {
		N  int8
		On bool
	}
	packed := func(cells []cell) []byte {
		data, err := (*codec.Catalog)(nil).Encode(cells)
		require.NoError(f, err)
		return data
	}
	f.Add(packed(make([]cell, 16)), packed(append(make([]cell, 16), cell{-1, true})), "[3].N")
	f.Fuzz(func(t *testing.T, from, to []byte, path string) {
		const packedList = "\xd9\xce\x43" // which may be the same list as other bytes
		if changes, err := codec.Diff(from, to); err == nil && !bytes.Contains(slices.Concat(from, to), []byte(packedList)) {
			require.Equal(t, bytes.Equal(from, to), len(changes) == 0)
		}
		if changed, err := codec.SetField(from, path, []byte(`"x"`)); err == nil {
			value, _, err := codec.Field(changed, path)
			require.NoError(t, err)
			require.Equal(t, `"x"`, string(value))
		}
	})
}
