package main

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bench/horde"
)

func TestSidesTakeTurnsAndTheMedianCounts(t *testing.T) {
	var order string
	scripted := func(name string, samples ...float64) side {
		return peer(name, func(*trial) (sample float64) {
			order, sample, samples = order+name, samples[0], samples[1:]
			return sample
		})
	}
	r := row{"r", "", milliseconds, 2, func(*trial) []side {
		return []side{scripted("a", 9, 1, 2, 3, 100), scripted("b", 12, 12, 1, 50, 60)}
	}}
	line, err := json.Marshal(r.measure(true)[0])
	require.NoError(t, err)
	require.Equal(t, "abbaabbaab", order)
	require.JSONEq(t, `{"name": "r", "ours": 3, "peer": 12, "ratio": 4, "unit": "ms", "target": 2}`, string(line))
}

func TestTheBestPeerCounts(t *testing.T) {
	always := func(figure float64) func(*trial) float64 { return func(*trial) float64 { return figure } }
	sides := func(*trial) []side {
		return []side{ours(always(10)), peer("a", always(20)), aside("least", always(1)), peer("b", always(5)), aside("most", always(99)), peer("c", always(30))}
	}
	for u, want := range map[unit]string{milliseconds: "b", perSecond: "c"} {
		res := row{"r", "", u, 1, sides}.measure(true)[0]
		require.Equal(t, want, res.sides[1])
		require.True(t, res.missed())
	}
}

func TestShortfallsAreSpelledOut(t *testing.T) {
	results := []result{
		{row{name: "rate", unit: perSecond, target: 2}, []string{"Reprise", "slow", "fast"}, []float64{1999, 1000, 3998}},
		{row{name: "time", unit: milliseconds, target: 2}, []string{"Reprise", "slow"}, []float64{1, 2}},
	}
	require.Equal(t, "- `rate` misses its target: 1.99× against 2×.\n- On `rate` a peer is 2× ahead: fast.\n", shortfalls(results, nil))
	require.NoError(t, xml.Unmarshal([]byte(chart(results)), new(struct{})))
}

func TestThePagesHaveAPlaceForEachFigure(t *testing.T) {
	for _, p := range slices.Concat(rowParts(nil, nil, ""), colonyParts(nil, "")) {
		page, err := os.ReadFile("../docs/" + p.page)
		require.NoError(t, err)
		text, err := replacePart(string(page), p.name, "new\n")
		require.NoError(t, err)
		require.Contains(t, text, "<!-- "+p.name+" -->\nnew\n<!-- /"+p.name+" -->")
	}
	_, err := replacePart("no marks", "table", "")
	require.Error(t, err)
}

func TestTheReadmeShowsTheWorstRowsBesideTheBest(t *testing.T) {
	var results []result
	for i, ratio := range []float64{3, 0.5, 300, 1.5, 9, 0.1} {
		name := []string{"a", "b", "seek", "d", "e", "f"}[i]
		results = append(results, result{row{name: name, unit: milliseconds, target: 2}, []string{"Reprise", "peer"}, []float64{1, ratio}})
	}
	var shown string
	for _, line := range extremesTable(results)[1:] {
		shown += line[0]
	}
	require.Equal(t, "`e``a``b``f`", shown)
	require.Equal(t, "Of 6 rows, 3 meet their targets. On 2 the peer is ahead.\n", tallyOf(results))
}

func TestTheColonysTwoSizesShareALine(t *testing.T) {
	require.Equal(t, []string{"A slot", "1.5 MB", "1 MB, **missed**", "small", "4 MB", "large"}, colonyTable([]finding{
		{Name: "colony", What: "A slot", Value: 1.5, Limit: 1, Unit: " MB", Detail: "small"},
		{Name: "colony-10x", What: "A slot", Value: 4, Unit: " MB", Detail: "large"},
	})[1])
}

func TestTheDataHasTheStatedSizes(t *testing.T) {
	orders = horde.Orders(distinct, monsters)
	require.InDelta(t, 100, len(slices.Concat(payloads()[:1000]...))/1000, 10)
	file, err := json.Marshal(horde.Monsters(1000))
	require.NoError(t, err)
	require.InDelta(t, 200, len(file)/1000, 20)
}

func TestThePeerOfTheWatchRowStillTakesAsManyBytes(t *testing.T) {
	if _, err := os.Stat("colyseus/node_modules"); err != nil {
		t.Skip("run npm ci in bench/colyseus")
	}
	data, err := json.Marshal(moments())
	require.NoError(t, err)
	script := exec.Command("node", "colyseus/measure.js")
	script.Stdin, script.Stderr = bytes.NewReader(data), os.Stderr
	out, err := script.Output()
	require.NoError(t, err)
	var sizes patchSizes
	require.NoError(t, json.Unmarshal(out, &sizes))
	require.Equal(t, colyseusBytes.Plain, sizes.Plain)
	require.InEpsilon(t, colyseusBytes.Deflated, sizes.Deflated, 0.01, "it depends on the build of zlib")
}
