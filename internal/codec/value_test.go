package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type soil uint8

func (s soil) MarshalText() ([]byte, error) { return fmt.Append(nil, "soil", uint8(s)), nil }

func (s *soil) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "soil%d", (*uint8)(s))
	return err
}

type plot struct {
	Soil  soil
	Depth int32
	Wet   bool
	Heat  float32
	Age   uint64
	Tag   [2]byte
}

type farm struct {
	Plots []plot
	Fog   []byte
}

func stateOf(t *testing.T, v any) Value {
	t.Helper()
	data, err := common.Encode(v)
	require.NoError(t, err)
	return data
}

func differenceLines(from, to Value) (lines []string) {
	for _, d := range slices.Collect(Differences(from, to)) { // collected first, so that none may borrow from a later one
		lines = append(lines, fmt.Sprintf("%s %s>%s", d.Field, d.From.JSON(), d.To.JSON()))
	}
	return lines
}

func randomPlot(rng *rand.Rand, spread int) plot {
	return plot{
		soil(rng.IntN(spread)), int32(rng.IntN(spread) - spread/2), rng.IntN(2) == 0, float32(rng.IntN(spread)) / 4,
		uint64(rng.IntN(spread)), [2]byte{byte(rng.IntN(spread))},
	}
}

func randomFarm(rng *rand.Rand) *farm {
	f := &farm{Plots: make([]plot, 1+rng.IntN(1<<rng.IntN(11)))}
	for i := range f.Plots {
		f.Plots[i] = randomPlot(rng, 3)
	}
	return f
}

func TestPackingMakesNoDifferenceToTheTools(t *testing.T) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 1))
		f := randomFarm(rng)
		from := stateOf(t, f)
		for range rng.IntN(4) {
			f.Plots[rng.IntN(len(f.Plots))] = randomPlot(rng, 1<<rng.IntN(20))
		}
		if rng.IntN(2) == 0 {
			f.Plots = append(f.Plots[:len(f.Plots)-rng.IntN(min(len(f.Plots), 5))], make([]plot, rng.IntN(5))...)
		}
		to := stateOf(t, f)
		want := differenceLines(unpackAll(from), unpackAll(to))
		require.Equal(t, want, differenceLines(from, to), "seed %d", seed)
		require.Equal(t, want, differenceLines(unpackAll(from), to), "seed %d", seed)
		require.Empty(t, differenceLines(to, unpackAll(to)), "seed %d", seed)

		text, streamed := Value(unpackAll(to)).JSON(), new(bytes.Buffer)
		require.NoError(t, to.WriteJSON(streamed))
		require.Equal(t, string(text), streamed.String())
		limit := rng.IntN(len(text))
		require.Equal(t, string(text[:limit])+"…", string(to.Brief(limit)))
		require.Equal(t, text, to.Brief(len(text)))
	}
}

func TestSettingAnItemKeepsAListPacked(t *testing.T) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 2))
		f := randomFarm(rng)
		data := stateOf(t, f)
		packed := bytes.Contains(data, []byte(tablePrefix))
		for range 4 {
			i, item := rng.IntN(len(f.Plots)+1), randomPlot(rng, 1<<rng.IntN(30))
			if i == len(f.Plots) {
				f.Plots = append(f.Plots, item)
			}
			f.Plots[i] = item
			var err error
			data, err = SetField(data, fmt.Sprintf(".Plots[%d]", i), stateOf(t, item).JSON())
			require.NoError(t, err)
			require.Equal(t, packed, bytes.Contains(data, []byte(tablePrefix)), "seed %d", seed)
			var got farm
			require.NoError(t, Decode(data, &got))
			require.Equal(t, *f, got, "seed %d", seed)
		}
	}
}

func TestAnItemThatFitsNoColumnIsSetAllTheSame(t *testing.T) {
	data := stateOf(t, &farm{Plots: make([]plot, 100)})
	for path, text := range map[string]string{".Plots[7].Age": `"old"`, ".Plots[7].New": "1", ".Plots[7]": "null", ".Plots[7].Heat": "1e+300", ".Plots[7].Soil": "[1]"} {
		changed, err := SetField(data, path, []byte(text))
		require.NoError(t, err)
		lines := differenceLines(data, changed)
		require.Len(t, lines, 1)
		assert.True(t, strings.HasPrefix(lines[0], path+" ") && strings.HasSuffix(lines[0], ">"+text), lines[0])
	}
	_, err := SetField(data, ".Plots[101]", []byte("1"))
	assert.EqualError(t, err, "the state has no .Plots[101]")
}

func TestALongRunOfBytesIsAList(t *testing.T) {
	data := stateOf(t, &farm{Fog: make([]byte, 1000)})
	changed, err := SetField(data, ".Fog[700]", []byte("9"))
	require.NoError(t, err)
	changed, err = SetField(changed, ".Fog[1000]", []byte("1"))
	require.NoError(t, err)
	assert.Equal(t, []string{".Fog[700] 0>9", ".Fog[1000] >1"}, differenceLines(data, changed))
	_, err = SetField(data, ".Fog[700]", []byte("256"))
	assert.EqualError(t, err, ".Fog[700] is a byte: give a whole number from 0 to 255")

	assert.Equal(t, []string{`.Fog {"$bytes":"AQ=="}>{"$bytes":"Ag=="}`}, differenceLines(stateOf(t, &farm{Fog: []byte{1}}), stateOf(t, &farm{Fog: []byte{2}})))
}

func TestALookIntoAMillionItemsAllocatesLittle(t *testing.T) {
	f := &farm{Plots: make([]plot, 1<<20), Fog: make([]byte, 1<<20)}
	from := stateOf(t, f)
	f.Plots[700_000].Depth, f.Plots[900_000].Soil, f.Fog[5] = -300, 2, 1
	to := stateOf(t, f)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	assert.Equal(t, []string{".Fog[5] 0>1", ".Plots[700000].Depth 0>-300", `.Plots[900000].Soil "soil0">"soil2"`}, differenceLines(from, to))
	plots, err := to.At(".Plots")
	require.NoError(t, err)
	assert.Equal(t, 1<<20, plots.Len())
	for step, item := range plots.Members(700_000) {
		assert.Equal(t, "[700000]", step)
		assert.Contains(t, string(item.JSON()), `"Depth":-300`)
		break
	}
	assert.Len(t, to.Brief(100), 100+len("…"))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(256<<10))

	var longest longestWrite
	require.NoError(t, to.WriteJSON(&longest))
	assert.Less(t, int(longest), 128<<10)
}

func TestASpoiledListIsShownOrRefused(t *testing.T) {
	whole := stateOf(t, &farm{Plots: make([]plot, minPacked), Fog: []byte{1}})
	opened, seeds := 0, 20_000
	if testing.Short() {
		seeds = 2000
	}
	for seed := range uint64(seeds) {
		rng, data := rand.New(rand.NewPCG(seed, 3)), bytes.Clone(whole)
		for range 1 + rng.IntN(2) {
			data[rng.IntN(len(data))] ^= byte(rng.Uint32())
		}
		v, err := Open(data)
		if err != nil {
			continue
		}
		opened++
		for d := range Differences(whole, v) {
			at, err := v.At(d.Field)
			require.NoError(t, err, "seed %d", seed)
			require.True(t, json.Valid(at.JSON()) || len(at) == 0, "seed %d", seed)
		}
		path := fmt.Sprintf(".Plots[%d].%s", rng.IntN(minPacked+1), []string{"Soil", "Depth", "Wet", "Heat", "Tag", "Tag[1]"}[rng.IntN(6)])
		if changed, err := SetField(v, path, []byte([]string{"1", "-70000", "0.5", `"x"`, "[]"}[rng.IntN(5)])); err == nil {
			require.True(t, json.Valid(Value(changed).JSON()), "seed %d", seed)
		}
	}
	assert.Greater(t, opened, seeds/20)
}

type longestWrite int

func (l *longestWrite) Write(text []byte) (int, error) {
	*l = max(*l, longestWrite(len(text)))
	return io.Discard.Write(text)
}

func TestAPathGoesOnThroughASharedPointer(t *testing.T) {
	type task struct{ Left int }
	type gang struct {
		Tasks []*task
		Chief struct{ Task *task }
	}
	g := &gang{Tasks: []*task{{1}, {2}}}
	g.Chief.Task = g.Tasks[1]
	data := stateOf(t, g)
	home, other := ".Tasks[1]", ".Chief.Task"
	if ref, _ := data.At(home); hasPrefix(ref, refPrefix) {
		home, other = other, home
	}

	left, err := data.At(other + ".Left")
	require.NoError(t, err)
	assert.Equal(t, "2", string(left.JSON()))
	changed, err := SetField(data, other+".Left", []byte("7"))
	require.NoError(t, err)
	assert.Equal(t, []string{home + ".Left 2>7"}, differenceLines(data, changed))

	for path, text := range map[string]string{home[:len(".Tasks")]: "{}", other: `{"$ref": ".Nowhere"}`} {
		_, err = SetField(data, path, []byte(text))
		assert.ErrorContains(t, err, "a shared pointer leads to", path)
	}
}

func TestAnotherCaseIsOneDifference(t *testing.T) {
	parse := func(text string) Value { return must(FromJSON([]byte(text))) }
	assert.Equal(t, []string{`.Items[0] {"pick":{"Wear":1}}>{"bread":{}}`, ".Items[1].pick.Wear 1>2"},
		differenceLines(parse(`{"Items":[{"pick":{"Wear":1}},{"pick":{"Wear":1}}]}`), parse(`{"Items":[{"bread":{}},{"pick":{"Wear":2}}]}`)))
}
