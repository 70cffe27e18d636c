package codec_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

func TestJSONForms(t *testing.T) {
	for want, value := range map[string]any{
		`{"X":1,"Y":-2}`:                   Point{1, -2},
		`[1.0,-0.0,0.1,1e+21]`:             []float64{1, math.Copysign(0, -1), 0.1, 1e21},
		`[null,[],true,"<é>"]`:             []any{nil, []int{}, true, "<é>"},
		`18446744073709551615`:             uint64(math.MaxUint64),
		`{"` + guid + `":"` + guid + `"}`:  map[state.SaveID]state.SaveID{state.MustID(guid): state.MustID(guid)},
		`{"$type":1}`:                      map[string]int{"$type": 1},
		`{"$float":"-Inf"}`:                math.Inf(-1),
		`{"$bytes":"AQID"}`:                []byte{1, 2, 3},
		`{"$text":"/w=="}`:                 "\xff",
		`{"$string":"` + guid + `"}`:       guid,
		`{"$map":[[{"X":1,"Y":2},"key"]]}`: map[Point]string{{1, 2}: "key"},
		`{"$map":[["$map",1]]}`:            map[string]int{"$map": 1},
		`{"$cbor":"1801"}`:                 cbor.RawMessage{0x18, 1},
		`{"$cbor":"a202000100"}`:           cbor.RawMessage{0xa2, 2, 0, 1, 0},
	} {
		assert.Equal(t, want, toJSON(t, encode(t, value)))
		assert.Equal(t, encode(t, value), fromJSON(t, want))
	}
}

func TestLayoutMakesNoDifference(t *testing.T) {
	assert.Equal(t,
		fromJSON(t, `{"a":"`+guid+`","bb":{"$map":[[1,2.5],[2,0]]}}`),
		fromJSON(t, "\r\n{ \"bb\": {\"$map\": [[2, 0], [1, 25e-1]]},\r\n\t\"\\u0061\": \""+strings.ToUpper(guid)+"\" }\r\n"))
}

func TestBadJSONIsRefusedWithItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		``:                               "found nothing",
		`{"a":[1,}`:                      "at /a",
		`{"a":[1`:                        "unexpected EOF",
		`1 2`:                            "more text follows",
		"\"\xe9\"":                       "UTF-8",
		`{"a":{"b":1,"b":2}}`:            `at /a: the key "b" appears twice`,
		`{"a":[0,18446744073709551616]}`: "at /a/1: the number 18446744073709551616 does not fit",
		`1e999`:                          "does not fit",
		`{"a":{"$bytes":"!"}}`:           "at /a/$bytes: want base64",
		`{"$bytes":1}`:                   "want a string",
		`{"$float":"big"}`:               `want "NaN"`,
		`{"$number":"1 "}`:               "want a number",
		`{"$cbor":"82"}`:                 "not valid CBOR",
		`{"$map":[[1]]}`:                 "want a pair",
		`{"$map":[[1,2,3]]}`:             "want a pair",
		`{"$map":{}}`:                    "want a list",
		`{"$map":[[[1],2],[[1],3]]}`:     "the key [1] appears twice",
		`{"a":1,"$text":""}`:             "only key",
		`{"$text":"","a":1}`:             "only key",
	} {
		_, err := codec.FromJSON([]byte(text))
		assert.ErrorContains(t, err, want, text)
		assert.ErrorAs(t, err, new(*codec.JSONError))
	}
}

// randomValue makes any kind of value that state can hold.
func randomValue(rng *rand.Rand, depth int) any {
	texts := []string{"", "a", "b c", "$map", "$text", guid, "\xfe", "é.[0]", "\""}
	switch kind := rng.IntN(9 + 3*min(depth, 1)); kind {
	case 0:
		return []any{nil, true, false, math.NaN(), math.Inf(1)}[rng.IntN(5)]
	case 1:
		return rng.Uint64() >> rng.IntN(64)
	case 2:
		return -rng.Int64() >> rng.IntN(64)
	case 3:
		return math.Float64frombits(rng.Uint64() &^ (1<<rng.IntN(60) - 1))
	case 4:
		return float32(rng.IntN(4000)) / 8
	case 5:
		return []byte(texts[rng.IntN(len(texts))])
	case 6:
		return state.SaveID{byte(rng.IntN(256))}
	case 7, 8:
		return texts[rng.IntN(len(texts))]
	case 9:
		list := make([]any, rng.IntN(5))
		for i := range list {
			list[i] = randomValue(rng, depth-1)
		}
		return list
	default:
		pairs := map[any]any{}
		for range rng.IntN(5) {
			keys := []any{texts[rng.IntN(len(texts))], rng.IntN(3), Point{rng.IntN(2), 0}, state.SaveID{1}}
			pairs[keys[rng.IntN(len(keys))*(kind-10)]] = randomValue(rng, depth-1)
		}
		return pairs
	}
}

func requireLossless(t *testing.T, data []byte) {
	text := toJSON(t, data)
	require.True(t, json.Valid([]byte(text)), text)
	require.Equal(t, data, fromJSON(t, text), text)
}

func TestRandomValuesSurviveJSON(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		data := encode(t, randomValue(rng, 4))
		requireLossless(t, data)
		require.NotContains(t, toJSON(t, data), "$cbor", "what Encode writes has a readable form")
	}
}

func FuzzToJSON(f *testing.F) {
	f.Add(encode(f, awkward()))
	f.Add([]byte("\xd9\x01\x06\x441.50"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if codec.Valid(data) == nil {
			requireLossless(t, data)
		}
	})
}

func FuzzFromJSON(f *testing.F) {
	f.Add([]byte(toJSON(f, encode(f, awkward()))))
	f.Add([]byte(`{"id":"` + guid + `","type":"a","version":1,"flags":["spawned"],"state":[1.50,-0]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if data, err := codec.FromJSON(text); err == nil {
			requireLossless(t, data)
		}
		if _, err := codec.FromPlainJSON(text); err == nil {
			requireSurvivesPlain(t, text)
		}
		var r, back state.Record
		if r.UnmarshalJSON(text) == nil {
			again, err := r.MarshalJSON()
			require.NoError(t, err)
			require.NoError(t, back.UnmarshalJSON(again))
			require.Equal(t, r, back)
		}
	})
}

func requireSurvivesPlain(t *testing.T, text []byte) {
	t.Helper()
	parse := func(text []byte) (value any) {
		in := json.NewDecoder(bytes.NewReader(text))
		in.UseNumber()
		require.NoError(t, in.Decode(&value))
		return value
	}
	data, err := codec.FromPlainJSON(text)
	require.NoError(t, err, "%s", text)
	back, err := codec.ToPlainJSON(data)
	require.NoError(t, err)
	require.Equal(t, parse(text), parse(back))
	requireLossless(t, data)
}

func TestPlainJSONKeepsDigitsAndHasNoEscapes(t *testing.T) {
	requireSurvivesPlain(t, []byte(`[1, 1.0, 1.50, -0, -0.0, 1E400, 1e2, 0.1, 9007199254740993, -18446744073709551616, 123456789012345678901234567890]`))
	requireSurvivesPlain(t, []byte(`{"$bytes": "AQID", "a": 1, "a": 2, "`+guid+`": "`+strings.ToUpper(guid)+`", "`+strings.ToUpper(guid)+`": null}`))
	data, err := codec.FromPlainJSON([]byte(`{"hp":3,"at":0.5,"id":"` + guid + `"}`))
	require.NoError(t, err)
	assert.Equal(t, `{"at":0.5,"hp":3,"id":"`+guid+`"}`, toJSON(t, data), "tools show a client's state as the client wrote it")
}

func TestCorpusSurvivesPlainJSON(t *testing.T) {
	corpus := os.Getenv("REPRISE_CORPUS")
	if corpus == "" {
		t.Skip("REPRISE_CORPUS is not set")
	}
	paths, err := filepath.Glob(filepath.Join(corpus, "json", "*.json"))
	require.NoError(t, err)
	require.Len(t, paths, 95)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		requireSurvivesPlain(t, text)
	}
}
