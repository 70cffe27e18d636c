package bus_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/state"
)

type loot struct {
	Owner state.SaveID   `json:"owner"`
	Items map[string]int `json:"items"`
	Seed  uint64         `json:"seed"`
	Lasts time.Duration  `json:"lasts"`
	Note  string         `json:"note"`
}

func TestPayloadIsTheSameBytesEveryTime(t *testing.T) {
	want := loot{state.MustID("6f1c2a9e-0b7d-4c3e-9a55-1d2e3f405162"), map[string]int{"c": 3, "a": 1, "b": 2}, math.MaxUint64, time.Second, "<é>"}
	for range 50 {
		data, err := bus.Encode(want)
		require.NoError(t, err)
		require.Equal(t, `{"owner":"6f1c2a9e-0b7d-4c3e-9a55-1d2e3f405162","items":{"a":1,"b":2,"c":3},"seed":18446744073709551615,"lasts":1000000000,"note":"<é>"}`, string(data))
		var got loot
		require.NoError(t, bus.Decode(data, &got))
		require.Equal(t, want, got)
	}
}

func TestDecodedValueSharesNoMemoryWithItsPayload(t *testing.T) {
	data := []byte(`{"Note": "kept", "items": {"key": 1}}`)
	var got loot
	require.NoError(t, bus.Decode(data, &got))
	clear(data)
	assert.Equal(t, loot{Note: "kept", Items: map[string]int{"key": 1}}, got)
}

func TestBadPayloads(t *testing.T) {
	require.NoError(t, bus.Decode(nil, new(loot)), "an empty payload is {}")
	for payload, want := range map[string]string{
		`{"nite": ""}`: "nite", `{"seed": -1}`: "seed", `{"owner": "me"}`: "SaveID", "{\"note\": \"\xff\"}": "UTF-8", `{} {}`: "", `[`: "",
	} {
		err := bus.Decode([]byte(payload), new(loot))
		require.ErrorIs(t, err, bus.ErrBadPayload, payload)
		assert.ErrorContains(t, err, want)
	}
	_, err := bus.Encode[any](math.NaN())
	assert.ErrorIs(t, err, bus.ErrBadPayload)
}

func TestPayloadLimit(t *testing.T) {
	largest, err := bus.Encode(strings.Repeat("x", bus.MaxPayload-2))
	require.NoError(t, err)
	assert.NoError(t, valid.Payload(largest))
	assert.ErrorIs(t, valid.Payload(append(largest, ' ')), bus.ErrTooLarge)
	assert.NoError(t, bus.Decode(append(largest, ' '), new(string)), "it may be an answer")
	_, err = bus.Encode(strings.Repeat("x", bus.MaxPayload-1))
	assert.ErrorIs(t, err, bus.ErrTooLarge)
	assert.ErrorIs(t, valid.Payload([]byte(strings.Repeat("[", bus.MaxPayload))), bus.ErrBadPayload)
}

func TestParams(t *testing.T) {
	const lives, name = bus.Key[int]("lives"), bus.Key[string]("name")
	params := bus.Params{}
	require.NoError(t, lives.Set(params, 3))

	n, err := lives.Get(params)
	require.NoError(t, err)
	assert.Equal(t, 3, n)
	_, err = name.Get(params)
	assert.ErrorContains(t, err, `"name" is missing`)
	_, err = bus.Key[string]("lives").Get(params)
	assert.ErrorIs(t, err, bus.ErrBadPayload)
}

// Tools embed payloads in their JSON output, so a payload must be JSON to every reader.
func FuzzValidPayloadAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,null,true,"\u00e9"]}`, `{"a":1,"a":2}`, `"\ud800"`, `1e999`, " 1\n", " ", "01", "1.", "-", "+1", ".5", "1e", "[1,]", `{"a":1,}`,
		`"\x"`, `"\u12"`, "\"\n\"", "\"\x00\"", "1\x00", "nul", "truefalse", "{}{}", "{}]", "\ufeff{}", "\"\xff\"", "{\"a\":[\"\xff\"]}", "{\"\xff\":1}", `{"seed":1,"items":{"a":2}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		isJSON := len(data) == 0 || json.Valid(data) && utf8.Valid(data)
		require.Equal(t, isJSON, valid.Payload(data) == nil, "%q", data)
		if bus.Decode(data, new(loot)) == nil || bus.Decode(data, new(json.RawMessage)) == nil || bus.Decode(data, new(bus.Params)) == nil {
			require.True(t, isJSON, "%q", data)
		}
	})
}

// shout has its methods on the pointer, as big.Int does.
type shout struct{ text string }

func (s *shout) MarshalText() ([]byte, error) { return []byte(strings.ToUpper(s.text)), nil }

func (s *shout) UnmarshalText(text []byte) error {
	s.text = strings.ToLower(string(text))
	return nil
}

func TestPayloadPassedByValueKeepsItsPointerMethods(t *testing.T) {
	type call struct{ Words shout }
	for want, encode := range map[string]func() ([]byte, error){
		`"HO"`:           func() ([]byte, error) { return bus.Encode(shout{"ho"}) },
		`{"Words":"HO"}`: func() ([]byte, error) { return bus.Encode(call{shout{"ho"}}) },
		`["HO"]`:         func() ([]byte, error) { return bus.Encode[any]([1]shout{{"ho"}}) },
	} {
		data, err := encode()
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
}

func TestInvalidTextIsRefusedWhereverItLies(t *testing.T) {
	type parts struct {
		Any   any
		Text  shout
		Raw   json.RawMessage
		Keys  map[shout]int
		Bytes []byte
	}
	for _, payload := range []string{`{"Any":["?"]}`, `{"any":{"?":1}}`, `{"Text":"?"}`, `{"Raw":{"a":"?"}}`, `{"Keys":{"?":1}}`, `{"Bytes":"?AAA"}`} {
		require.NoError(t, bus.Decode([]byte(strings.ReplaceAll(payload, "?", "A")), new(parts)))
		assert.ErrorIs(t, bus.Decode([]byte(strings.ReplaceAll(payload, "?", "\xff")), new(parts)), bus.ErrBadPayload, payload)
	}
}

func TestFirstTryAtDecodingLeavesNoTrace(t *testing.T) {
	type late struct {
		Items map[string]int
		List  []int
		Note  string
	}
	got := late{Items: map[string]int{"had": 1}, List: make([]int, 0, 4)}
	require.NoError(t, bus.Decode([]byte(`{"Items": {"new": 2}, "List": [1, 2], "note": "n"}`), &got))
	assert.Equal(t, late{map[string]int{"had": 1, "new": 2}, []int{1, 2}, "n"}, got)
	assert.ErrorIs(t, bus.Decode([]byte(`{"Note": "a", "note": "b"}`), new(late)), bus.ErrBadPayload)
}
